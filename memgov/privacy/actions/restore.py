"""Applies the ledger to a restored database before it serves."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.contrib.sessions.models import Session

from audit.actions import record
from corrections.actions.consent import withdraw
from corrections.actions.restore import quarantine_again, tighten_again, tighten_tenant_again, withhold_rolled_back
from memgov.core.errors import Conflict
from memgov.core.tenant import in_tenant
from memgov.privacy.actions.erase import commit, take_locks
from memgov.privacy.models import Erasure, Hold
from memgov.privacy.plan import ErasurePlan, add_memory_of
from memgov.privacy.sweep import sweep
from memgov.store import models as store
from memgov.store.subjects import in_force
from memgov.tenancy.actions.restore import narrow_again, stop_again
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Tenant

Lines = list[dict[str, Any]]
HELD_AGAIN = "It was placed after the backup was made, so its reason is not known here."


def apply_again(lines: Lines | None, *, made_at: str) -> Counter[str]:
    """Applies the ledger's lines, if there is one, and counts what that changed."""
    steps = {"stops": stop_again, "withdrawal": _withdraw_again, "hold": _hold_again, "erasure": _erase_again}
    # These follow only the lines that are later than the backup, which is itself the last word on what came before.
    later_steps = {
        "stops": narrow_again,
        "tenant": tighten_tenant_again,
        "policy": tighten_again,
        "quarantine": quarantine_again,
        "rollback": withhold_rolled_back,
    }
    made = datetime.fromisoformat(made_at)
    if any(line.get("type") not in steps | later_steps for line in lines or ()):
        raise Conflict("no_ledger", "The ledger was written by a later memgov. Restore with that one.")
    done = Counter[str]()
    Session.objects.all().delete()  # some have been signed out since
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        with in_tenant(tenant_id):
            actor, ours = Actor.process(), [line for line in lines or () if line["tenant"] == tenant_id]
            record("tenant.restored", None, actor=actor, made_at=made_at, ledger=lines is not None)
            for name, step in steps.items():
                done += step([line for line in ours if line["type"] == name], actor=actor)
            for name, step in later_steps.items():
                named = (line for line in ours if line["type"] == name)
                done += step([line for line in named if datetime.fromisoformat(line["at"]) >= made], actor=actor)
            unfinished = list(Erasure.objects.filter(state=Erasure.State.UNREADABLE).values_list("id", flat=True))
        for erasure_id in unfinished:
            sweep(tenant_id, erasure_id)
    return done


def _named(line: dict[str, Any]) -> dict[str, Any]:
    """Returns the line's subject and principal. Either is None if it was made after the backup."""
    return {
        "subject": store.Subject.objects.filter(id=line["subject"]).first(),
        "principal": Principal.objects.filter(id=line["principal"]).first(),
    }


def _withdraw_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    done = Counter[str]()
    for line in lines:
        for consent in in_force().filter(subject=line["subject"], purpose=line["purpose"], created_at__lte=line["at"]):
            withdraw(consent, actor=actor)
            done["bases withdrawn"] += 1
    return done


def _hold_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    done = Counter[str]()
    for line in {each["id"]: each for each in lines}.values():
        if line["lifted"]:
            Hold.objects.filter(id=line["id"], lifted_at=None).update(lifted_at=line["lifted"])
        elif any((named := _named(line)).values()):
            fields = {**named, "reason": HELD_AGAIN, "placed_by": actor.principal}
            done["legal holds placed"] += Hold.objects.get_or_create(id=line["id"], defaults=fields)[1]
    return done


def _erase_again(lines: Lines, *, actor: Actor) -> Counter[str]:
    """Repeats the erasures made since the backup. No hold stops them, since none did at the time."""
    done = Counter[str]()
    for line in lines:
        if Erasure.objects.filter(id=line["id"]).exists():
            continue
        at = datetime.fromisoformat(line["at"])
        erasure = Erasure(id=line["id"], created_at=at, of=line["of"], found=line["found"], **_named(line))
        erasure.requested_by, plan = actor.principal, ErasurePlan.of(erasure)
        plan["scopes"].clear()  # some are younger than the backup, and the others are found again
        # One that had ended by the time of the erasure could not be searched for mentions.
        plan.add("sessions", store.Session.objects.filter(subject=None, ended_at=None))
        if plan.principal:
            add_memory_of(plan, plan.principal)
        commit(erasure, plan, take_locks(erasure, plan), actor=actor)
        done["erasures made"] += 1
    return done
