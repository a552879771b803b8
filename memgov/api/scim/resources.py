"""Users and groups as SCIM has them, with only the attributes that memgov keeps, and how each is read and saved."""

from typing import Annotated, Any
from uuid import UUID

import scim2_models as scim
from django.conf import settings
from django.db.models import Prefetch, QuerySet

from memgov.core.errors import Invalid
from memgov.core.inputs import parse
from memgov.tenancy.actions.provisioning import ProviderNames, provision_person, provision_team, provisioned
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

Kind = Principal.Kind


class Name(scim.ComplexAttribute):
    formatted: str | None = None
    given_name: str | None = None
    family_name: str | None = None


class Email(scim.ComplexAttribute):
    value: str | None = None  # the library's own type would refuse a company's internal domains
    type: str | None = None
    primary: bool | None = None


class Member(scim.ComplexAttribute):
    value: Annotated[str | None, scim.Mutability.immutable] = None


class User(scim.Resource[Any]):
    """A person."""

    __schema__ = scim.User.__schema__

    user_name: Annotated[str | None, scim.Required.true, scim.Uniqueness.server] = None
    display_name: str | None = None
    name: Name | None = None
    emails: list[Email] | None = None
    active: bool | None = None

    @staticmethod
    def rows(*, with_members: bool = True) -> QuerySet[Principal]:
        return provisioned(Kind.PERSON)

    @classmethod
    def of(cls, person: Principal, *, with_members: bool = True) -> "User":
        names = _names_of(person)
        name = Name(formatted=names.formatted, given_name=names.given_name, family_name=names.family_name)
        return cls(
            **_common(person, "User"),
            user_name=names.unique,
            display_name=names.display,
            name=name if names.formatted or names.given_name or names.family_name else None,
            emails=[Email(value=person.email, type="work", primary=True)] if person.email else None,
            active=person.is_active,
        )

    def save(self, person: Principal | None, *, actor: Actor) -> Principal:
        name = self.name or Name()
        names = {"unique": self.user_name, "external_id": self.external_id, "display": self.display_name}
        names |= {"formatted": name.formatted, "given_name": name.given_name, "family_name": name.family_name}
        ranked = sorted(self.emails or [], key=lambda each: (not each.primary, each.type != "work"))
        login = self.user_name or ""
        email = next((each.value for each in ranked if each.value), login if "@" in login else "")
        active = self.active
        if active is None:
            active = not person or person.provisioned == Principal.Provisioned.ACTIVE
        return provision_person(person, _parsed(names, "userName"), email=email, active=active, actor=actor)


class Group(scim.Resource[Any]):
    """A team."""

    __schema__ = scim.Group.__schema__

    display_name: Annotated[str | None, scim.Required.true, scim.Uniqueness.server] = None
    members: list[Member] | None = None

    @staticmethod
    def rows(*, with_members: bool = True) -> QuerySet[Principal]:
        people = Prefetch("members", provisioned(Kind.PERSON).only("id").order_by("id"))
        return provisioned(Kind.TEAM).prefetch_related(*[people] * with_members)

    @classmethod
    def of(cls, team: Principal, *, with_members: bool = True) -> "Group":
        """Takes a team from `rows`, whose members are only the people that SCIM knows."""
        members = [Member(value=str(each.id)) for each in team.members.all()] if with_members else None
        return cls(**_common(team, "Group"), display_name=_names_of(team).unique, members=members)

    def save(self, team: Principal | None, *, actor: Actor) -> Principal:
        names = _parsed({"unique": self.display_name, "external_id": self.external_id}, "displayName")
        try:
            members = {UUID(each.value or "") for each in self.members or []}
        except ValueError:
            raise Invalid.field("members", "Each must have the id of a user as its value.") from None
        return provision_team(team, names, members=members, actor=actor)


def _parsed(names: dict[str, str | None], unique: str) -> ProviderNames:
    try:
        return parse(ProviderNames, names)
    except Invalid:
        raise Invalid("invalid", f"Give a {unique}, and keep each name and externalId to 256 characters.") from None


def _names_of(principal: Principal) -> ProviderNames:
    return ProviderNames.model_construct(**{"unique": principal.handle, **principal.provider_names})  # empty if erased


def _common(principal: Principal, resource: str) -> dict[str, Any]:
    location = f"{settings.MEMGOV_URL.rstrip('/')}/scim/v2/{resource}s/{principal.id}"
    meta = scim.Meta(resource_type=resource, created=principal.created_at, location=location)
    return {"id": str(principal.id), "external_id": _names_of(principal).external_id, "meta": meta}
