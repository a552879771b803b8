"""Reads entries by scope or id. Each read by an agent leaves a manifest."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memgov.core.errors import NotFound
from memgov.core.pages import Page, cursor_at, page, position_of
from memgov.gateway.manifests import record_manifest
from memgov.gateway.visibility import access_entry, access_scope
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.models.entry import unexpired
from memgov.store.queries import may_see, scopes_read_by, visible_to
from memgov.store.subjects import NO_SUBJECT, SubjectAccess
from memgov.tenancy.actor import Actor


def record_agent_read(served: Sequence[Any], actor: Actor) -> UUID | None:
    return record_manifest(served, actor=actor).id if actor.is_agent else None


def entries_in(
    where: Scope | str | None, *, subject_access: SubjectAccess = NO_SUBJECT, actor: Actor, cold: bool = False
) -> QuerySet[Entry]:
    """Returns the live entries of one scope or of all that the actor reads; given a subject, only those about it.

    Pass what is served to `record_agent_read`.
    """
    named = access_scope(where, actor=actor, browsing=True) if isinstance(where, str) else where
    scopes = [named] if named else scopes_read_by(actor)
    entries = Entry.objects.filter(unexpired(), retired=False, quarantined_at=None) if cold else Entry.objects.live()
    wanted = visible_to(actor, subject_access) & Q(subject__isnull=subject_access == NO_SUBJECT)
    return entries.filter(wanted, scope__in=scopes).select_related("scope", "writer")


def served_page(
    entries: QuerySet[Entry], *, limit: int, cursor: str | None, actor: Actor
) -> tuple[Page[Entry], UUID | None]:
    found = page(entries, limit=limit, cursor=cursor)
    return found, record_agent_read(found.items, actor)


def list_entries(
    address: str | None,
    *,
    key: str | None,
    prefix: str | None,
    subject_access: SubjectAccess,
    limit: int,
    cursor: str | None,
    actor: Actor,
) -> tuple[Page[Entry], UUID | None]:
    entries = entries_in(address, subject_access=subject_access, actor=actor)
    entries = entries.filter(key__startswith=prefix) if prefix else entries
    return served_page(
        entries if key is None else entries.filter(live_key=key), limit=limit, cursor=cursor, actor=actor
    )


def read_by_key(scope: Scope, key: str, kind: Kind, *, actor: Actor) -> tuple[Entry, UUID | None]:
    entry = scope.entries.live().filter(visible_to(actor), live_key=key, kind=kind).select_related("writer").first()
    if entry is None:
        raise NotFound(f"{kind} in {scope}")
    return entry, record_agent_read([entry], actor)


def list_changes(board: Scope, *, limit: int, cursor: str | None, actor: Actor) -> tuple[list[Any], str, UUID | None]:
    """Returns a board's versions after the cursor, and the next cursor. The board's lock keeps them in commit order."""
    (after,) = position_of(cursor, int) if cursor else (0,)
    served = board.entries.filter(visible_to(actor), quarantined_at=None, cold_at=None).values("id")
    rows = Entry.history.filter(unexpired() | Q(retired=True), scope=board, id__in=served, history_id__gt=after)
    found = list(rows.select_related("scope", "writer").order_by("history_id")[:limit])
    return found, cursor_at(found[-1].history_id if found else after), record_agent_read(found, actor)


def _named_entry(entry_id: str, subject_access: SubjectAccess, actor: Actor) -> Entry:
    entry = access_entry(entry_id, actor=actor, browsing=True)
    if entry.subject and not may_see(entry, actor, subject_access):
        raise NotFound("entry")
    return entry


def read_entry(entry_id: str, *, subject_access: SubjectAccess, actor: Actor) -> tuple[Entry, UUID | None]:
    entry = _named_entry(entry_id, subject_access, actor)
    if entry.retired or entry.is_expired:
        raise NotFound("live entry")
    return entry, record_agent_read([entry], actor)


def list_versions(
    entry_id: str, *, subject_access: SubjectAccess, limit: int, cursor: str | None, actor: Actor
) -> tuple[Page[Any], UUID | None]:
    entry = _named_entry(entry_id, subject_access, actor)
    found = page(entry.history.select_related("scope", "writer"), limit=limit, cursor=cursor, by="version")
    return found, record_agent_read(found.items, actor)
