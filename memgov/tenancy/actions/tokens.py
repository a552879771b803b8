import re
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, TextField
from django.utils import timezone

from audit.actions import record
from memgov.core.errors import Conflict, Forbidden, Invalid
from memgov.core.locks import lock
from memgov.core.prepared import Given, Prepared
from memgov.tenancy import credentials
from memgov.tenancy.access import Of, State, ask_second_person, needs_second_person, note_wider_access, requests
from memgov.tenancy.actions.principals import ensure_external
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import HANDLE_PATTERN, Mode, Principal, Token
from memgov.tenancy.models.principal import Delegation, Membership
from memgov.tenancy.specs import HANDLE_RULE, handle_for
from memgov.tenancy.stops import record_stops


def may_make_token(principal: Principal, *, actor: Actor) -> bool:
    return actor.is_system or principal.id == actor.id or (actor.is_admin and principal.kind == Principal.Kind.AGENT)


def awaits_second_person(principal: Principal, *, actor: Actor) -> bool:
    """Says whether an admin must ask before making an agent's token, since it would open other people's memory."""
    if principal.kind != Principal.Kind.AGENT or not needs_second_person(actor):
        return False
    opens_others = principal.acts_for_anyone or principal.acts_for.exclude(id=actor.id).exists()
    return opens_others and not requests(State.AGREED).filter(by=actor.id, principal=principal).exists()


@transaction.atomic
def ask_for_token(agent: Principal, *, actor: Actor) -> None:
    actor.require_admin()
    ask_second_person(Of.TOKEN, agent, actor=actor)


@transaction.atomic
def make_token(principal: Principal, mode: str = Mode.MAIN, *, actor: Actor) -> str:
    """Creates a token and returns its secret, which is not stored."""
    if not may_make_token(principal, actor=actor):
        raise Forbidden("not_your_token", "A person's token is made by that person, and an agent's by an admin.")
    if principal.kind not in (Principal.Kind.PERSON, Principal.Kind.AGENT):
        raise Invalid("no_tokens", f"{principal.handle} is {principal.a_kind}, and only people and agents have tokens.")
    if mode not in Mode.values:
        raise Invalid.field("mode", f"Must be one of {', '.join(Mode.values)}.")
    if not principal.is_active:
        raise Conflict("deactivated", f"{principal.handle} is deactivated: reactivate them first.")
    lock(Principal.objects.all(), [principal.id])  # so that one agreement makes one token
    if awaits_second_person(principal, actor=actor):
        raise Forbidden("needs_second_person", "Another admin or a compliance officer must agree to this token first.")
    requests(State.AGREED).filter(by=actor.id, principal=principal).delete()
    secret = credentials.make("mg")
    token = Token.objects.create(
        principal=principal,
        digest=credentials.digest(secret),
        last_four=secret[-4:],
        mode=mode,
        created_by=actor.principal,
    )
    record("token.created", principal, actor=actor, token=token.id, mode=mode)
    if principal.id != actor.id:
        note_wider_access(Of.TOKEN, principal, actor=actor)
    return secret


@transaction.atomic
def revoke_token(token: Token, *, actor: Actor) -> None:
    if actor.id not in (token.principal_id, token.principal.owner_id):
        actor.require_admin()
    if Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now()):
        record("token.revoked", token.principal, actor=actor, token=token.id)
        record_stops(token.principal)


_token_with = Prepared(lambda: Token.objects.filter(digest=Given("digest", TextField())), "principal")
_user_of = Prepared(
    lambda: Principal.objects.filter(handle=Given("handle", TextField()), is_active=True).annotate(
        is_listed=Exists(
            Delegation.objects.filter(agent=Given("agent")).filter(
                Q(person=OuterRef("id"))
                | Q(
                    person__in=Membership.objects.filter(member=OuterRef(OuterRef("id")), team__is_active=True).values(
                        "team"
                    )
                )
            )
        )
    )
)


def find_token(secret: str) -> Token | None:
    return next(iter(_token_with(digest=credentials.digest(secret))), None)


def actor_for(token: Token, on_behalf_of: str) -> Actor:
    principal = token.principal
    if principal.paused_at:
        raise Forbidden("agent_paused", f"{principal.handle} is paused. Its owner or an admin can resume it.")
    if not on_behalf_of or (principal.kind == Principal.Kind.PERSON and on_behalf_of == principal.handle):
        return Actor(principal, mode=token.mode)
    found: list[Any] = _user_of(handle=on_behalf_of, agent=principal.id)
    user: Principal | None = next(
        (
            p
            for p in found
            if (p.is_listed and p.kind == Principal.Kind.PERSON) or (p.is_external and principal.acts_for_anyone)
        ),
        None,
    )
    if user is None and principal.acts_for_anyone:
        if not re.fullmatch(HANDLE_PATTERN, on_behalf_of):
            raise Invalid.field("On-Behalf-Of", f"{HANDLE_RULE}. For this id, use {handle_for(on_behalf_of)}.")
        user = ensure_external(on_behalf_of, actor=Actor(principal))
    if user is None:
        raise Forbidden(
            "not_acting_for",
            f"{principal.handle} may not act for the person in On-Behalf-Of. An agent's acts_for lists its users, "
            'and "*" there never covers staff.',
        )
    return Actor(principal, user, token.mode)


def in_project(actor: Actor, project: str) -> Actor:
    if project and not re.fullmatch(HANDLE_PATTERN, project):
        raise Invalid.field("Project", f"{HANDLE_RULE}.")
    return Actor(actor.principal, actor.user, actor.mode, project) if project else actor


def narrowed(actor: Actor, mode: str) -> Actor:
    """Lets a main token make one call as a scheduled or a subagent token. It never widens what a token may do."""
    if mode and mode not in Mode.values:
        raise Invalid.field("Token-Mode", f"Must be one of {', '.join(Mode.values)}.")
    return Actor(actor.principal, actor.user, mode) if mode and actor.mode == Mode.MAIN else actor
