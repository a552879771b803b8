"""Follows what the identity provider says of people and teams. Each change is made by the actions in `principals`."""

import logging
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import slugify
from pydantic import Field

from audit.actions import record
from memgov.core.errors import Conflict, Forbidden, Invalid, Refusal
from memgov.core.inputs import Input, parse
from memgov.tenancy.actions.principals import save_person, save_team, set_active
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import PROVIDER, Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of
from memgov.tenancy.specs import PersonSpec, TeamSpec
from memgov.tenancy.stops import record_stops

logger = logging.getLogger(__name__)

Kind, Provisioned = Principal.Kind, Principal.Provisioned


class ProviderNames(Input):
    unique: str = Field(min_length=1, max_length=256)  # a user's userName, or a group's displayName
    external_id: str | None = Field(None, max_length=256)
    display: str | None = Field(None, max_length=256)
    formatted: str | None = Field(None, max_length=256)
    given_name: str | None = Field(None, max_length=256)
    family_name: str | None = Field(None, max_length=256)

    @property
    def full_name(self) -> str:
        return (self.display or self.formatted or " ".join(filter(None, [self.given_name, self.family_name])))[:200]


def provider_actor() -> Actor:
    defaults = {"kind": Kind.PROCESS, "name": "The identity provider", "password": make_password(None)}
    return Actor(Principal.objects.get_or_create(handle=PROVIDER, defaults=defaults)[0])


def provisioned(kind: str) -> QuerySet[Principal]:
    """Returns the people or teams that SCIM has added and not deleted."""
    return Principal.objects.filter(kind=kind, provisioned__in=[Provisioned.ACTIVE, Provisioned.INACTIVE])


def follow_groups_claim(person: Principal, claims: dict[str, Any]) -> None:
    """Puts a person who is signing in into the teams that their groups fill, and takes them out of the others."""
    policy = sign_in_of(current_tenant())
    if not policy.groups_claim:
        return
    claim = claims.get(policy.groups_claim)
    if claim is None:  # which is how some providers say "none", so it must not keep anyone's access
        logger.warning("The identity provider sent no groups claim, which counts as no groups.")
    groups = claim if isinstance(claim, list) else [claim]
    teams = Principal.objects.filter(kind=Kind.TEAM, handle__in=policy.teams)
    joined = set(person.teams.all())
    for team in teams.exclude(id__in=provisioned(Kind.TEAM)) if policy.scim else teams:
        if (policy.teams[team.handle] in groups) != (team in joined):
            members = set(team.members.values_list("handle", flat=True)) ^ {person.handle}
            save_team(TeamSpec(handle=team.handle, name=team.name, members=sorted(members)), actor=provider_actor())


@transaction.atomic
def provision_person(
    person: Principal | None, names: ProviderNames, *, email: str, active: bool, actor: Actor
) -> Principal:
    """Updates a person, or adds one. Somebody who is here already with that email is linked instead of added."""
    lock_tenant()
    state = Provisioned.ACTIVE if active else Provisioned.INACTIVE
    if person and not active:
        set_active(person, False, actor=actor)
        _note(person, state, person.provider_names, actor)
        with suppress(Refusal), transaction.atomic():  # a name or email that is refused must not keep a leaver in
            return _save_profile(person, names, email, state, actor)
        return person
    # Only a change at the provider brings someone back, so that its routine updates do not overrule an admin.
    returns = bool(person and person.provisioned == Provisioned.INACTIVE and not person.is_active)
    person = _save_profile(person or _unlinked_with(email), names, email, state, actor, keeps_roles=not returns)
    if returns or not active:
        set_active(person, active, actor=actor)
    return person


def _unlinked_with(email: str) -> Principal | None:
    people = Principal.objects.filter(kind=Kind.PERSON, provisioned="", email__iexact=email).exclude(email="")
    return people.order_by("-is_active", "created_at").first()


def _save_profile(
    person: Principal | None, names: ProviderNames, email: str, state: str, actor: Actor, *, keeps_roles: bool = True
) -> Principal:
    _require_unique(Kind.PERSON, names, person)
    if person and person.email.lower() == email.lower():
        email = person.email
    elif person and person.roles and not person.identity and sign_in_of(current_tenant()).oidc:
        detail = "They have a role, and single sign-on will find them by their email. It can change once they use it."
        raise Forbidden("email_gives_role", detail)
    if email and not (person and person.provisioned and person.email == email):
        others = Principal.objects.filter(kind=Kind.PERSON, is_active=True, email__iexact=email)
        if others.exclude(id__in=[person.id] if person else []).exists():
            raise Conflict("email_taken", "Somebody else has that email, and single sign-on finds people by it.")
    fields = {
        "handle": person.handle if person else _free_handle(names.unique.partition("@")[0], "person"),
        "name": names.full_name or (person.name if person else ""),
        "email": email,
        "roles": person.roles if person and keeps_roles else [],
    }
    person = save_person(parse(PersonSpec, fields), actor=actor).principal
    _note(person, state, names.model_dump(exclude_none=True), actor)
    return person


@transaction.atomic
def provision_team(
    team: Principal | None, names: ProviderNames, *, members: Collection[UUID], actor: Actor
) -> Principal:
    """Sets a group's people. A new group fills the team that the fleet file gives it, or else makes one."""
    mapped = sign_in_of(lock_tenant()).teams
    _require_unique(Kind.TEAM, names, team)
    people = list(Principal.objects.filter(kind=Kind.PERSON, id__in=members).exclude(provisioned=""))
    if len(people) < len(set(members)):
        raise Invalid.field("members", "Each must be the id of a user. A group cannot hold another group.")
    if team is None:
        handles = [handle for handle, group in mapped.items() if group in (names.unique, names.external_id)]
        team = Principal.objects.filter(kind=Kind.TEAM, handle__in=handles).order_by("handle").first()
        if team and team.provisioned == Provisioned.ACTIVE:
            raise Conflict("name_taken", f"Another group fills the team {team.handle} already.")
    handle = team.handle if team else _free_handle(names.unique, "team")
    name = team.name if team and handle in mapped else names.unique[:200]
    people = [each for each in people if each.provisioned != Provisioned.DELETED]
    team = _set_people(handle, name, people, actor)
    _note(team, Provisioned.ACTIVE, names.model_dump(exclude_none=True), actor)
    return team


def _set_people(handle: str, name: str, people: Iterable[Principal], actor: Actor) -> Principal:
    agents = Principal.objects.filter(teams__handle=handle, kind=Kind.AGENT)
    members = [each.handle for each in (*people, *agents)]
    return save_team(TeamSpec(handle=handle, name=name, members=members), actor=actor).principal


@transaction.atomic
def deprovision(principal: Principal, *, actor: Actor) -> None:
    """Deactivates a person or a team and hides it from SCIM. A team that the fleet file maps only loses its people."""
    mapped = sign_in_of(lock_tenant()).teams
    if principal.kind == Kind.TEAM:
        _set_people(principal.handle, principal.name, [], actor)
    if principal.handle in mapped:
        _note(principal, "", {}, actor)
        return
    set_active(principal, False, actor=actor)
    _note(principal, Provisioned.DELETED, {}, actor)
    # If they are ever added again it is as somebody new, whom single sign-on must be able to find.
    if Principal.objects.filter(id=principal.id).exclude(identity="").update(identity=""):
        record_stops(principal)


def _require_unique(kind: str, names: ProviderNames, own: Principal | None) -> None:
    same = provisioned(kind).filter(provider_names__unique__iexact=names.unique)
    if same.exclude(id__in=[own.id] if own else []).exists():
        what = "user has that userName" if kind == Kind.PERSON else "group has that displayName"
        raise Conflict("name_taken", f"Another {what}.")


def _free_handle(name: str, fallback: str) -> str:
    handle = stem = slugify(name.replace(".", " "))[:56] or fallback
    while Principal.objects.filter(handle=handle).exists():
        handle = f"{stem}-{secrets.token_hex(3)}"
    return handle


def _note(principal: Principal, state: str, names: dict[str, str], actor: Actor) -> None:
    names = {} if principal.erased_at else names
    if (principal.provisioned, principal.provider_names) != (state, names):
        principal.provisioned, principal.provider_names = state, names
        principal.save(update_fields=["provisioned", "provider_names"])
        record("principal.provisioned", principal, actor=actor, state=state)
