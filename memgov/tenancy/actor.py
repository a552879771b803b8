from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast
from uuid import UUID

from django.utils import timezone

from memgov.core.errors import Forbidden
from memgov.tenancy.models import PROVIDER, SYSTEM, Mode, Principal, Role

T = TypeVar("T")


@dataclass(frozen=True)
class Actor:
    """An actor is whoever a credential shows to be acting. Make one for each request, as it caches their teams."""

    principal: Principal
    user: Principal | None = None  # the person whom an agent acts for
    mode: str = Mode.MAIN
    project: str = ""  # the checkout that it works in, which shuts out the memory of every other
    _memo: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def process(cls, handle: str = SYSTEM) -> "Actor":
        return cls(Principal.objects.get(handle=handle, kind=Principal.Kind.PROCESS))

    @property
    def id(self) -> UUID:
        return self.principal.id

    @property
    def user_id(self) -> UUID | None:
        return self.user.id if self.user else None

    @property
    def is_person(self) -> bool:
        return self.principal.kind == Principal.Kind.PERSON

    @property
    def is_agent(self) -> bool:
        return self.principal.kind == Principal.Kind.AGENT

    @property
    def is_system(self) -> bool:
        return self.principal.kind == Principal.Kind.PROCESS and self.principal.handle == SYSTEM

    @property
    def is_provider(self) -> bool:
        return self.principal.kind == Principal.Kind.PROCESS and self.principal.handle == PROVIDER

    @property
    def is_admin(self) -> bool:
        return self.is_system or self.is_provider or self.has_role(Role.ADMIN)

    @property
    def oversees(self) -> bool:
        return self.has_role(Role.ADMIN, Role.COMPLIANCE, Role.AUDITOR)

    @cached_property
    def _names(self) -> dict[UUID, str]:
        teams = self.principal.teams.filter(is_active=True).values_list("id", "handle")
        return {self.id: self.principal.handle, **dict(teams)}

    @property
    def identities(self) -> frozenset[UUID]:
        """Returns the ids by which a scope may name the actor: its own and its teams', but not its user's."""
        return frozenset(self._names)

    @cached_property
    def duties(self) -> frozenset[UUID]:
        """Returns the ids by which a scope may give the actor a duty: its own, and theirs whom it stands in for."""
        away = Principal.objects.filter(stand_in=self.id, away_until__gt=timezone.now(), is_active=True)
        rows = away.values_list("id", "teams", "teams__is_active") if self.is_person else ()
        return self.identities | {each for own, team, is_active in rows for each in (own, team if is_active else own)}

    @property
    def handles(self) -> frozenset[str]:
        return frozenset(self._names.values())

    def remembered(self, name: str, work_out: Callable[[], T]) -> T:
        """Caches `work_out()` under a name for this request, so that it is not repeated for each row of a reply."""
        if name not in self._memo:
            self._memo[name] = work_out()
        return cast(T, self._memo[name])

    def has_role(self, *roles: Role) -> bool:
        return any(role in self.principal.roles for role in roles)

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("admins_only", "This needs the admin role. Ask an admin.")

    @property
    def is_compliance(self) -> bool:
        return self.has_role(Role.COMPLIANCE) and self.mode == Mode.MAIN

    def require_compliance(self) -> None:
        if not self.is_compliance:
            raise Forbidden("compliance_only", "This needs the compliance role, and a main token. Ask an admin.")

    def require_auditor(self) -> None:
        if not self.has_role(Role.AUDITOR):
            raise Forbidden("auditors_only", "This needs the auditor role. Ask an admin.")
