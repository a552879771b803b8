"""Places and lifts legal holds, and finds what they keep from being erased."""

from typing import Self
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import model_validator

from audit.actions import record
from corrections.cards.proposals import Reason
from corrections.models import Case
from memgov.core import jobs, ledger
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import parse_id
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.privacy.held import SAID, cards_under, entries_under, said_under, standing_holds
from memgov.privacy.models import Hold
from memgov.privacy.plan import ErasurePlan
from memgov.privacy.queries import person_named, subject_named
from memgov.store.content import SubjectRef
from memgov.store.models import Entry, Flag, Session
from memgov.store.screening import screened
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import Handle

NOTE = "ledger.hold"


class NewHold(Reason):
    subject: SubjectRef | None = None
    principal: Handle | None = None

    @model_validator(mode="after")
    def _is_on_one(self) -> Self:
        if bool(self.subject) == bool(self.principal):
            raise ValueError("Give a subject or a principal")
        return self


@transaction.atomic
def place_hold(new: NewHold, *, actor: Actor) -> Hold:
    actor.require_compliance()
    lock_tenant()  # as an erasure does
    subject = subject_named(new.subject) if new.subject else None
    if subject and subject.erased_at:
        raise Conflict("erased", "That subject has already been erased.")
    hold = Hold.objects.create(
        subject=subject,
        principal=person_named(new.principal) if new.principal else None,
        reason=screened(Reason(reason=new.reason), None).reason,
        placed_by=actor.principal,
    )
    return _record_change("hold.placed", hold, actor)


@transaction.atomic
def lift_hold(hold_id: str | UUID, *, actor: Actor) -> Hold:
    actor.require_compliance()
    lock_tenant()
    hold = Hold.objects.filter(id=parse_id(hold_id, "hold")).first()
    if hold is None:
        raise NotFound("hold")
    if hold.lifted_at:
        return hold
    hold.lifted_at = timezone.now()
    hold.save()
    return _record_change("hold.lifted", hold, actor)


def _record_change(action: str, hold: Hold, actor: Actor) -> Hold:
    record(action, hold.subject or hold.principal, actor=actor, hold=hold.id)
    jobs.run_after_commit(NOTE, hold.id)
    return hold


def write_note(hold_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        hold = lock(Hold.objects.all(), [hold_id])[hold_id]  # so that the last line is the latest
        on = {"subject": hold.subject_id, "principal": hold.principal_id}
        ledger.append(type="hold", tenant=hold.tenant_id, id=hold.id, lifted=hold.lifted_at, **on)


def hold_on(found: ErasurePlan) -> Hold | None:
    """Returns the first hold on any part of the plan. A card about two subjects is under a hold on either."""
    for hold in standing_holds():
        one = Hold.objects.filter(id=hold.id)
        session = Q(subject=hold.subject) if hold.subject else Q(user=hold.principal)
        if (
            (hold.subject, hold.principal) == (found.subject, found.principal)
            or hold.id in found["holds"]
            or Entry.objects.filter(entries_under(one), id__in=found["entries"]).exists()
            or Flag.objects.filter(id__in=found["flags"], entry__in=Entry.objects.filter(entries_under(one))).exists()
            or cards_under(one).filter(_cards_of(found)).exists()
            or Session.objects.filter(session, id__in=found["sessions"]).exists()
            or any(
                SAID[sort].objects.filter(held, id__in=found[sort]).exists() for sort, held in said_under(one).items()
            )
            or (hold.subject and hold.subject.consents.filter(id__in=found["consents"]).exists())
        ):
            return hold
    return None


def _cards_of(plan: ErasurePlan) -> Q:
    """Matches the cards that the plan erases, wholly or in part."""
    parts = {"id": "cards", "comments": "comments", "repeats": "repeats", "revisions__replays": "replays"}
    cased = Case.objects.filter(id__in=plan["cases"]).values("receipt__card")
    return Q(*((f"{path}__in", plan[sort]) for path, sort in parts.items()), Q(id__in=cased), _connector=Q.OR)
