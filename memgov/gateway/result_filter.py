"""Decides which entries one read may be served. It runs before the best are chosen, so no filter starves a result."""

from collections.abc import Collection, Iterator
from datetime import datetime, time
from typing import Any
from uuid import UUID

from django.utils import timezone

from memgov.core.prepared import Values
from memgov.gateway import filters
from memgov.gateway.search import Search
from memgov.store.conditions import rules_out
from memgov.store.content import without_fields
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import hidden_fields, may_see
from memgov.store.subjects import SubjectAccess, about_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode
from memgov.tenancy.queries import tenant_zone

HIDDEN = "hidden"  # a reason that is never reported: a count would reveal that the entry exists


class ResultFilter:
    """`why_left_out` judges every entry that is served. `sql` is the same rule, for a stored index to search by."""

    def __init__(
        self,
        search: Search,
        subject_access: SubjectAccess,
        actor: Actor | None,
        *,
        typed_facts: bool = True,
        overridden: Collection[UUID] = (),
    ) -> None:
        self.overridden = overridden
        self.subject_access, self.typed_facts = subject_access, typed_facts
        self.search, self.actor, self.now = search, actor, search.as_of or timezone.now()
        self.zone = tenant_zone() if search.since or search.until else None
        self.subjects = subject_access.about | {about for about in [about_of(search)] if about}
        self.is_narrow = bool(
            search.kinds or search.tags or search.filter or search.where or self.zone or not typed_facts
        )
        self.judged: dict[Any, Any] = {}  # its answers for whole tables, where one filter serves many questions

    def why_left_out(self, entry: Entry) -> str | None:
        search, actor = self.search, self.actor
        if not may_see(entry, actor, self.subject_access):
            was_asked_for = entry.subject and about_of(entry) == about_of(search) and not self.subject_access.about
            return "no_basis" if was_asked_for else HIDDEN
        if entry.expires_at and entry.expires_at <= self.now:
            return "expired"
        if entry.applies and rules_out(search.where, entry.applies):
            return "applies_elsewhere"
        if entry.id in self.overridden:
            return "overridden"
        if (search.kinds and entry.kind not in search.kinds) or (entry.triple and not self.typed_facts):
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

    def sql(self, scope: Scope, now: datetime) -> tuple[str, Values]:
        """Returns the rule for an entry `e` about nobody, and the version `v` of it that is searched."""
        values = Values()
        return " AND ".join(self._conditions(scope, now, values)), values

    def _conditions(self, scope: Scope, now: datetime, values: Values) -> Iterator[str]:
        search, actor, moment = self.search, self.actor, values.add(now)
        yield "e.erased_at IS NULL AND e.quarantined_at IS NULL"
        yield f"(e.cold_at IS NULL OR e.cold_at > {moment}) AND (v.expires_at IS NULL OR v.expires_at > {moment})"
        if actor and scope.level == Level.BOARD:
            yield f"(e.audience = '{{}}' OR e.audience && {values.add(sorted(actor.handles), 'varchar[]')})"
        if actor and actor.mode != Mode.MAIN:
            yield "NOT (e.main_only OR v.main_only)"
        for name, value in (search.where or {}).items():
            yield f"coalesce(jsonb_exists(v.applies -> {values.add(name, 'text')}, {values.add(value, 'text')}), true)"
        if self.overridden:
            yield f"e.id <> ALL({values.add(sorted(self.overridden), 'uuid[]')})"
        if not self.typed_facts:
            yield "v.triple IS NULL"
        if search.kinds:
            yield f"v.kind = ANY({values.add([str(each) for each in search.kinds], 'varchar[]')})"
        if search.tags:
            yield f"v.tags @> {values.add(search.tags, 'varchar[]')}"
        if self.zone:
            zone = values.add(str(self.zone), "text")
            is_late = f"v.day <> (v.updated_at AT TIME ZONE {zone})::date"
            at = f"CASE WHEN {is_late} THEN v.day::timestamp AT TIME ZONE {zone} ELSE v.updated_at END"
            limits = ((">=", search.since), ("<", search.until))
            yield from (f"{at} {sign} {values.add(limit)}" for sign, limit in limits if limit)
        if search.filter:
            yield from filters.as_sql("v.data", search.filter, hidden_fields(scope, actor) if actor else (), values)
