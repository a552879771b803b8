"""Reads entries as they were at an earlier moment, under today's permissions."""

from datetime import datetime

from django.db.models import Q

from memgov.store.models import Entry, Scope
from memgov.store.models.entry import MARKS


def entries_as_of(scope: Scope, moment: datetime, which: Q) -> list[Entry]:
    """Returns the versions that held then. `which` picks among the entries as they are now."""
    served = scope.entries.filter(which, Q(cold_at=None) | Q(cold_at__gt=moment), quarantined_at=None)
    now = served.only("scope", "version", "review_at", "main_only", *MARKS).in_bulk()
    history = Entry.history.filter(id__in=served.values("id"), updated_at__lte=moment).select_related("writer")
    entries = []
    for row in (each for each in history.order_by("id", "-version").distinct("id") if not each.retired):
        if (present := now.get(row.id)) is None:
            continue
        entry = Entry(**{field.attname: getattr(row, field.attname) for field in row.tracked_fields})
        entry.scope, entry.writer = scope, row.writer
        for name in ("review_at", *MARKS) if row.version == present.version else ():  # the history does not hold them
            setattr(entry, name, getattr(present, name))
        entry.main_only |= present.main_only  # it is hidden from those who could not see it then, or cannot now
        entries.append(entry)
    return entries
