"""Reapplies to a restored tenant what the ledger says that its principals have lost."""

from collections import Counter
from typing import Any

from allauth.mfa.models import Authenticator

from audit.actions import record
from memgov.core import jobs
from memgov.tenancy.actions.agents import Why, set_paused
from memgov.tenancy.actions.principals import RECHECK_CARDS, set_active
from memgov.tenancy.actions.tokens import revoke_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal, SignInLink, Token
from memgov.tenancy.stops import password_digest

PAUSED_AGAIN = Why(reason="It was paused after the backup was made.")


def stop_again(lines: list[dict[str, Any]], *, actor: Actor) -> Counter[str]:
    SignInLink.objects.all().delete()  # some have been used since
    AccessChange.objects.exclude(state=AccessChange.State.MADE).delete()  # and some refused or used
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


def narrow_again(lines: list[dict[str, Any]], *, actor: Actor) -> Counter[str]:
    """Takes away what each principal's latest line no longer has. The lines must be later than the backup."""
    done, latest = Counter[str](), {line["principal"]: line["holds"] for line in lines if "holds" in line}
    for principal in Principal.objects.filter(id__in=latest):
        holds = latest[str(principal.id)]
        if changed := [*_narrow_fields(principal, holds), *_narrow_lists(principal, holds)]:
            record("principal.changed", principal, actor=actor, changed=changed, roles=principal.roles)
            jobs.enqueue(RECHECK_CARDS, principal.id)
            done["old passwords cleared"] += "password" in changed
            done["people, teams and agents with rights taken away"] += changed != ["password"]
    return done


def _narrow_fields(principal: Principal, holds: dict[str, Any]) -> list[str]:
    kept: dict[str, Any] = {
        name: [each for each in getattr(principal, name) if each in holds[name]] for name in ("roles", "capabilities")
    }
    if holds["purposes"] is not None:
        allowed = holds["purposes"] if principal.purposes is None else principal.purposes
        kept["purposes"] = [each for each in allowed if each in holds["purposes"]]
    kept["acts_for_anyone"] = principal.acts_for_anyone and holds["acts_for_anyone"]
    kept["writes_reviewed"] = principal.writes_reviewed or holds.get("writes_reviewed", False)
    kept["is_staging"] = principal.is_staging and holds.get("is_staging", False)
    if str(principal.stand_in_id) != holds.get("stand_in"):
        kept["stand_in"] = kept["away_until"] = None
    kept["identity"] = principal.identity and holds["identity"]
    kept["owner"] = Principal.objects.filter(id=holds["owner"]).first() or principal.owner
    changed = [name for name, value in kept.items() if getattr(principal, name) != value]
    for name in changed:
        setattr(principal, name, kept[name])
    if principal.has_usable_password() and password_digest(principal) != holds["password"]:
        principal.set_unusable_password()
        changed.append("password")
    principal.save(update_fields=changed)
    return changed


def _narrow_lists(principal: Principal, holds: dict[str, Any]) -> list[str]:
    changed = []
    for name in ("members", "acts_for"):
        if gone := list(getattr(principal, name).exclude(id__in=holds[name])):
            getattr(principal, name).remove(*gone)
            changed.append(name)
    replaced = Authenticator.objects.filter(user=principal).exclude(id__in=holds["authenticators"])
    return changed + ["authenticator"] * bool(replaced.delete()[0])
