"""Serves the reads made with a replay's token, which sees only its scopes, perhaps with changes laid over one."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.core.pages import Page, slice_of
from memgov.gateway.index import Overlay, ScopeIndex, indexes_of
from memgov.gateway.visibility import unreadable
from memgov.store.models import Entry, Scope
from memgov.store.queries import may_see
from memgov.store.subjects import NO_SUBJECT, About, SubjectAccess, subject_access_for
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class ReplayView:
    scopes: list[Scope]
    overlay: Overlay | None = None
    about: frozenset[About] = frozenset()  # what its cases are about

    def subject_access_for(self, read: Any, *, actor: Actor) -> SubjectAccess:
        asked = subject_access_for(read, actor=actor)
        return asked if asked.about <= self.about else SubjectAccess(notice="This replay is not about that subject.")

    def indexes(self, addresses: list[str] | None) -> list[ScopeIndex]:
        if not set(addresses or []) <= {scope.address for scope in self.scopes}:
            raise unreadable()
        chosen = (scope for scope in self.scopes if addresses is None or scope.address in addresses)
        return indexes_of(chosen, [self.overlay] if self.overlay else [])

    def _entries(self, address: str | None, subject_access: SubjectAccess, which: Q) -> list[Entry]:
        which &= Q(subject=None) | Q(subject__in=[about.subject for about in subject_access.about])
        live = (
            entry for index in self.indexes(None if address is None else [address]) for entry in index.entries(which)
        )
        seen = (entry for entry in live if may_see(entry, None, subject_access))
        return sorted(seen, key=lambda entry: (entry.created_at, entry.id))

    def page(
        self,
        address: str | None,
        *,
        key: str | None,
        prefix: str | None,
        subject_access: SubjectAccess,
        limit: int,
        cursor: str | None,
    ) -> Page[Entry]:
        which = Q(live_key=key) if key is not None else Q(key__startswith=prefix) if prefix else Q()
        entries = [entry for entry in self._entries(address, subject_access, which) if key in (None, entry.key)]
        entries = [entry for entry in entries if entry.subject or subject_access == NO_SUBJECT]
        entries = [entry for entry in entries if not prefix or (entry.key or "").startswith(prefix)]
        return slice_of(entries, limit=limit, cursor=cursor)

    def entry(self, entry_id: str, subject_access: SubjectAccess) -> Entry:
        wanted = parse_id(entry_id, "entry")
        for entry in self._entries(None, subject_access, Q(id=wanted)):
            if entry.id == wanted:
                return entry
        raise NotFound("live entry")
