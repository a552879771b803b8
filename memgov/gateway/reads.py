"""Reading entries by scope or id. Each read by an agent leaves a manifest."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from memgov.core.errors import NotFound
from memgov.core.pages import Page, page
from memgov.gateway.manifests import leave_manifest
from memgov.gateway.visibility import access_entry, access_scope
from memgov.store.models import Entry
from memgov.store.queries import readable_scopes
from memgov.tenancy.actor import Actor


def _noted(served: Sequence[Any], actor: Actor) -> UUID | None:
    return leave_manifest(served, actor=actor).id if actor.is_agent else None


def list_entries(
    address: str | None, *, key: str | None, limit: int, cursor: str | None, actor: Actor
) -> tuple[Page[Entry], UUID | None]:
    entries = Entry.objects.live().select_related("scope", "writer")
    if address is None:
        entries = entries.filter(scope__in=readable_scopes(actor))
    else:
        entries = entries.filter(scope=access_scope(address, actor=actor, browsing=True))
    if key is not None:
        entries = entries.filter(live_key=key)
    found = page(entries, limit=limit, cursor=cursor)
    return found, _noted(found.items, actor)


def read_entry(entry_id: str, *, actor: Actor) -> tuple[Entry, UUID | None]:
    entry = access_entry(entry_id, actor=actor, browsing=True)
    if entry.retired or entry.is_expired:
        raise NotFound("live entry")
    return entry, _noted([entry], actor)


def list_versions(entry_id: str, *, limit: int, cursor: str | None, actor: Actor) -> tuple[Page[Any], UUID | None]:
    entry = access_entry(entry_id, actor=actor, browsing=True)
    found = page(entry.history.select_related("scope", "writer"), limit=limit, cursor=cursor, by="version")
    return found, _noted(found.items, actor)
