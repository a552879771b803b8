"""Decides which items of a scope's index one read may be served. It runs before the best are chosen."""

from collections import Counter
from datetime import datetime, time

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from memgov.gateway import filters
from memgov.gateway.index import ScopeIndex
from memgov.gateway.search import Search
from memgov.store.content import without_fields
from memgov.store.models import Entry
from memgov.store.queries import hidden_fields, may_see
from memgov.store.subjects import SubjectAccess, about_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_zone

HIDDEN = "hidden"  # a reason that is never reported: a count would reveal that the entry exists


class ResultFilter:
    def __init__(self, search: Search, subject_access: SubjectAccess, actor: Actor | None) -> None:
        self.subject_access = subject_access
        self.search, self.actor, self.now = search, actor, search.as_of or timezone.now()
        self.zone = tenant_zone() if search.since or search.until else None

    def mask(self, scope_index: ScopeIndex, omitted: Counter[str]) -> NDArray[np.bool_]:
        """Returns a mask of the items that pass, and counts the entries left out in `omitted`."""
        search, passing = self.search, scope_index.open_to(None)
        named = self.subject_access.about | {about for about in [about_of(search)] if about}
        passing[[position for about in named for position in scope_index.positions_about(about)]] = True
        is_filtered = search.kinds or search.tags or search.filter or self.zone
        doubtful = (
            scope_index.column("limited")
            | scope_index.column("personal")
            | (scope_index.column("expires") <= self.now.timestamp())
        )
        reasons = {}
        for position in np.flatnonzero(passing if is_filtered else passing & doubtful).tolist():
            entry = scope_index[position].entry
            if reason := self.why_left_out(entry):
                passing[position], reasons[entry.id] = False, reason
        omitted.update(reason for reason in reasons.values() if reason != HIDDEN)
        return passing

    def why_left_out(self, entry: Entry) -> str | None:
        search, actor = self.search, self.actor
        if not may_see(entry, actor, self.subject_access):
            was_asked_for = entry.subject and about_of(entry) == about_of(search) and not self.subject_access.about
            return "no_basis" if was_asked_for else HIDDEN
        if entry.expires_at and entry.expires_at <= self.now:
            return "expired"
        if search.kinds and entry.kind not in search.kinds:
            return "other_kind"
        if search.tags and not set(search.tags) <= set(entry.tags):
            return "other_tags"
        if self.zone and not self._is_in_range(entry):
            return "out_of_range"
        if search.filter:  # match only the fields that the reader sees, or a filter could probe the others
            data = without_fields(entry.data, hidden_fields(entry.scope, actor) if actor else ())
            return None if filters.matches(data, search.filter) else "filtered"
        return None

    def _is_in_range(self, entry: Entry) -> bool:
        """Says whether the last write is in the search's range. A late-written episode counts from its day's start."""
        at = entry.updated_at
        if entry.day and entry.day != at.astimezone(self.zone).date():
            at = datetime.combine(entry.day, time(), self.zone)
        return (self.search.since or at) <= at and (self.search.until is None or at < self.search.until)
