"""Reads made with a replay's token: some scopes, perhaps with changes laid over one, and nothing else."""

from dataclasses import dataclass
from typing import Any

from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.core.pages import Page, slice_of
from memgov.gateway.shelves import Overlay, Shelf, shelf_of
from memgov.gateway.visibility import unreadable
from memgov.store import embedder
from memgov.store.models import Entry, Scope
from memgov.store.subjects import NOBODY, About, Admission, admission_for
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class Lens:
    scopes: list[Scope]
    overlay: Overlay | None = None
    about: frozenset[About] = frozenset()  # what its cases are about

    def admission_for(self, read: Any, *, actor: Actor) -> Admission:
        asked = admission_for(read, actor=actor)
        return asked if asked.about <= self.about else Admission(notice="This replay is not about that subject.")

    def shelves(self, addresses: list[str] | None) -> list[Shelf]:
        if not set(addresses or []) <= {scope.address for scope in self.scopes}:
            raise unreadable()
        chosen = (scope for scope in self.scopes if addresses is None or scope.address in addresses)
        shelves = (shelf_of(scope, embedder.current()) for scope in chosen)
        overlay = self.overlay
        return [each.under(overlay) if overlay and overlay.scope_id == each.scope.id else each for each in shelves]

    def _entries(self, address: str | None, admission: Admission) -> list[Entry]:
        shelves = self.shelves(None if address is None else [address])
        live = (
            entry for shelf in shelves for entry in shelf.entries if not entry.is_expired and admission.admits(entry)
        )
        return sorted(live, key=lambda entry: (entry.created_at, entry.id))

    def page(
        self,
        address: str | None,
        *,
        key: str | None,
        prefix: str | None,
        admission: Admission,
        limit: int,
        cursor: str | None,
    ) -> Page[Entry]:
        entries = [entry for entry in self._entries(address, admission) if key in (None, entry.key)]
        entries = [entry for entry in entries if entry.subject or admission == NOBODY]
        entries = [entry for entry in entries if not prefix or (entry.key or "").startswith(prefix)]
        return slice_of(entries, limit=limit, cursor=cursor)

    def entry(self, entry_id: str, admission: Admission) -> Entry:
        wanted = parse_id(entry_id, "entry")
        for entry in self._entries(None, admission):
            if entry.id == wanted:
                return entry
        raise NotFound("live entry")
