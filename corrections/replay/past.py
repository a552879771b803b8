"""Lays a scope's earlier state over its present one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from memgov.gateway.index import Overlay
from memgov.store.models import Entry, Scope


def as_entry(version: Any, scope: Scope) -> Entry:
    """Returns a row of an entry's history as an unsaved entry."""
    entry = Entry(**{field.attname: getattr(version, field.attname) for field in version.tracked_fields})
    entry.scope, entry.writer = scope, version.writer
    return entry


def overlay_with(scope: Scope, entries: Iterable[Entry], versions: Iterable[Any]) -> Overlay:
    """Puts each entry back to its row among `versions`. One with none, or in quarantine now, is left out."""
    earlier, laid = {row.id: row for row in versions}, []
    for entry in entries:
        is_served = entry.id in earlier and not (entry.quarantined_at or entry.erased_at)
        laid.append(as_entry(earlier[entry.id], scope) if is_served else Entry(id=entry.id, retired=True))
    return Overlay(scope.id, laid)


def overlay_as_of(scope: Scope, moment: datetime) -> Overlay:
    """Undoes every write after a moment. An entry that has lapsed since then is live in it."""
    later = Entry.with_erased.filter(scope=scope, updated_at__gt=moment).only("quarantined_at", "erased_at")
    rows = Entry.history.filter(id__in=later.values("id"), updated_at__lte=moment).select_related("writer")
    overlay = overlay_with(scope, later, rows.order_by("id", "-version").distinct("id"))
    for entry in overlay.entries:
        entry.expires_at = None if entry.expires_at and entry.expires_at > moment else entry.expires_at
    return overlay
