"""What is done to a restored database before it serves."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.contrib.sessions.models import Session

from audit.actions import record
from memgov.core.errors import Conflict
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.agents import Why, set_paused
from memgov.tenancy.actions.principals import set_active
from memgov.tenancy.actions.tokens import revoke_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, SignInLink, Tenant, Token

PAUSED_AGAIN = Why(reason="It was paused after the backup was made.")


def stop_again(lines: Sequence[dict[str, Any]] | None, *, made_at: str) -> Counter[str]:
    """Applies the ledger's lines, if there is one, and counts what that changed. It only takes access away."""
    if any(line.get("type") != "stops" for line in lines or ()):
        raise Conflict("no_ledger", "The ledger was written by a later memgov. Restore with that one.")
    done = Counter[str]()
    Session.objects.all().delete()  # some have been signed out since
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        with in_tenant(tenant_id):
            actor = Actor.process()
            record("tenant.restored", None, actor=actor, made_at=made_at, ledger=lines is not None)
            SignInLink.objects.all().delete()  # some have been used since
            done += _stopped([line for line in lines or () if line["tenant"] == tenant_id], actor)
    return done


def _stopped(lines: list[dict[str, Any]], actor: Actor) -> Counter[str]:
    done, latest = Counter[str](), {line["principal"]: line for line in lines}
    revoked = {token for line in lines for token in line["revoked"]}
    for token in Token.objects.filter(id__in=revoked, revoked_at=None).select_related("principal"):
        revoke_token(token, actor=actor)
        done["tokens revoked"] += 1
    for principal in Principal.objects.filter(id__in=latest):
        line = latest[str(principal.id)]
        if line["paused"] and not principal.paused_at:
            set_paused(principal, True, PAUSED_AGAIN, actor=actor)
            done["agents paused"] += 1
        if principal.is_active and not line["active"]:
            set_active(principal, False, actor=actor)
            done["people, teams and agents deactivated"] += 1
    return done
