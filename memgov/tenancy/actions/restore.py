"""Reapplies to a restored tenant the revocations, pauses and deactivations that the ledger records."""

from collections import Counter
from typing import Any

from memgov.tenancy.actions.agents import Why, set_paused
from memgov.tenancy.actions.principals import set_active
from memgov.tenancy.actions.tokens import revoke_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, SignInLink, Token

PAUSED_AGAIN = Why(reason="It was paused after the backup was made.")


def stop_again(lines: list[dict[str, Any]], *, actor: Actor) -> Counter[str]:
    SignInLink.objects.all().delete()  # some have been used since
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
