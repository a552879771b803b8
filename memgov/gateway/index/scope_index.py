"""A scope as one read or job searches it: its stored index, the entries outside that, and any overlay."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
from django.contrib.postgres.fields import ArrayField
from django.db.models import F, Func, Q, UUIDField
from django.utils import timezone

from memgov.core.prepared import Given, Prepared
from memgov.core.tenant import ensure_tenant
from memgov.gateway.index import stored
from memgov.gateway.index.cache import Unindexed, unindexed
from memgov.gateway.index.past import entries_as_of
from memgov.gateway.index.pools import ItemTable, Mask, Pool, TermLists
from memgov.gateway.index.stored import Ask, Row, Where
from memgov.gateway.result_filter import HIDDEN, ResultFilter
from memgov.store import embedder
from memgov.store.conditions import is_narrower, matches
from memgov.store.models import Entry, Scope
from memgov.store.models.entry import WITHHELD
from memgov.store.passages import Passage
from memgov.store.search.items import TERM, Item, items_of
from memgov.store.subjects import About, about_of
from memgov.tenancy.models import Principal

_served_with_ids = Prepared(
    lambda: Entry.objects.filter(
        id__in=Func(Given("ids", ArrayField(UUIDField())), template="(SELECT unnest(%(expressions)s))"),
        quarantined_at=None,
        cold_at=None,
    ).annotate(writer_handle=F("writer__handle"), writer_kind=F("writer__kind"))
)


@dataclass(frozen=True)
class Overlay:
    """Changes laid over one scope for a replay or a trial. An entry in it takes the place of the one with its id."""

    scope_id: UUID
    entries: Sequence[Entry] = field(default_factory=list)
    trial_of: UUID | None = None  # the card, where a real agent reads it


def index_of(scope: Scope, as_of: datetime | None = None) -> "ScopeIndex":
    """`scope` must come fresh from the database. Keep the result for one request or job, and no longer."""
    return ScopeIndex(scope, unindexed(scope, None, embedder.current()), as_of)


def indexes_of(
    scopes: Iterable[Scope], overlays: Sequence[Overlay] = (), as_of: datetime | None = None
) -> list["ScopeIndex"]:
    laid = {overlay.scope_id: overlay for overlay in overlays}
    return [index_of(each).under(laid[each.id]) if each.id in laid else index_of(each, as_of) for each in scopes]


@dataclass(frozen=True)
class ScopeIndex:
    scope: Scope
    recent: Unindexed
    as_of: datetime | None = None
    laid: ItemTable | None = None  # the items of an overlay
    replaced: frozenset[UUID] = frozenset()  # the ids of its entries, retired ones included
    opened_at: datetime = field(default_factory=timezone.now)
    was_reread: bool = False
    # These are shared with any copy under an overlay, which is asked the same questions.
    _last_found: dict[Any, Any] = field(default_factory=dict)
    _loaded: dict[UUID, Entry | None] = field(default_factory=dict)

    def under(self, overlay: Overlay) -> "ScopeIndex":
        live = [entry for entry in overlay.entries if not entry.retired]
        laid = ItemTable(items_of(live, self.scope.id, self.recent.embedder))
        return replace(self, laid=laid, replaced=frozenset(entry.id for entry in overlay.entries))

    def without(self, ids: Iterable[UUID]) -> "ScopeIndex":
        return replace(self, laid=None, replaced=frozenset(ids))

    def reread(self) -> "ScopeIndex":
        """Returns it as the database has it now, after a search has met an entry that has changed."""
        recent = unindexed(self.scope, None, self.recent.embedder, reread=True)
        return replace(self, recent=recent, was_reread=True, opened_at=timezone.now(), _last_found={}, _loaded={})

    @property
    def is_empty(self) -> bool:
        """Says whether it has no entry about nobody."""
        return not (self.recent.stored or self.recent.table.items or self.laid)

    @property
    def has_vectors(self) -> bool:
        """Says whether meaning can be compared. It cannot while a large scope is indexed for a new model."""
        held, model = self.recent.stored, self.recent.embedder
        return model is not None and (held is None or held.model == model.name)

    @cached_property
    def withheld(self) -> Counter[str]:
        if self.as_of is None or not (self.recent.quarantined or self.recent.cold):
            return Counter(quarantined=self.recent.quarantined, cold=self.recent.cold)
        then = self.scope.entries.filter(WITHHELD, created_at__lte=self.as_of)
        cold = then.filter(quarantined_at=None, cold_at__lte=self.as_of)
        return Counter(quarantined=then.exclude(quarantined_at=None).count(), cold=cold.count())

    def entries(self, which: Q) -> list[Entry]:
        """Reads the live entries that match from the database, oldest first. All of an overlay's are added."""
        with ensure_tenant(self.scope.tenant_id):
            found = list(Entry.objects.live().filter(which, scope=self.scope).select_related("writer"))
        for entry in found:
            entry.scope = self.scope
        laid = {item.entry.id: item.entry for item in self.laid.items if not item.entry.is_expired} if self.laid else {}
        kept = (entry for entry in found if entry.id not in self.replaced)
        return sorted([*kept, *laid.values()], key=lambda entry: (entry.created_at, entry.id))

    def overridden(self, where: Mapping[str, str] | None, may_serve: Callable[[Entry], bool]) -> set[UUID]:
        """Returns the entries whose place a more specific one takes, for a read at `where`."""

        def held(which: Q) -> list[Entry]:
            if self.as_of is None:
                return self.entries(which)
            then = entries_as_of(self.scope, self.as_of, which)
            return [each for each in then if each.expires_at is None or each.expires_at > self.as_of]

        if not where:
            return set()
        ever = Q(id__in=Entry.history.filter(scope=self.scope, overrides__isnull=False).values("id"))
        found = held(ever if self.as_of else Q(overrides__isnull=False))
        specific = [each for each in found if each.overrides and matches(where, each.applies) and may_serve(each)]
        general = {str(e.id): e for e in held(Q(id__in=[each.overrides for each in specific]))} if specific else {}
        pairs = ((each, general.get(each.overrides or "")) for each in specific)
        return {wider.id for each, wider in pairs if wider and is_narrower(each.applies, wider.applies)}

    def pools(self, ask: Ask, result_filter: ResultFilter, omitted: Counter[str]) -> Iterator[Pool]:
        """Yields what a search should score, and counts in `omitted` the unindexed entries that are left out."""
        for table in (*map(self._table_about, (None, *sorted(result_filter.subjects))), self.laid):
            if table and table.items:
                counted, eligible, reasons = self._judged(table, result_filter)
                omitted.update(reasons)
                yield Pool(
                    table.terms,
                    table.facts["written"],
                    [table.cosines(each, windows=not ask.by_meaning_alone) for each in ask.vectors],
                    eligible,
                    counted,
                    lambda places, items=table.items: [items[at] for at in places],  # type: ignore[misc]
                    is_cached=self.as_of is None and table is not self.laid,
                )
        if self.recent.stored:
            yield self._stored_pool(ask, result_filter)

    @cached_property
    def _memo(self) -> dict[Any, Any]:
        return {}

    def _table_about(self, about: About | None) -> ItemTable:
        if about not in self._memo:
            model = self.recent.embedder
            if self.as_of is None:
                held = unindexed(self.scope, about, model, reread=self.was_reread) if about else self.recent
                self._memo[about] = held.table
            else:
                which = Q(subject=about.subject, purpose=about.purpose) if about else Q(subject=None)
                which &= Q(id__in=self.recent.changed) if self.recent.stored and not about else Q()
                entries = entries_as_of(self.scope, self.as_of, which)
                self._memo[about] = ItemTable(items_of(entries, self.scope.id, model))
        table: ItemTable = self._memo[about]
        return table

    def _judged(self, table: ItemTable, result_filter: ResultFilter) -> tuple[Mask, Mask, list[str]]:
        """Returns which items stand, which of those may be served, and why the others' entries may not."""
        if table not in self._memo:
            is_overlaid = self.replaced and table is not self.laid
            stands = [item.entry.id not in self.replaced for item in table.items] if is_overlaid else True
            self._memo[table] = np.full(len(table.items), stands)
        if (table, self.replaced) not in result_filter.judged:
            standing, facts = self._memo[table], table.facts
            is_plain = not (result_filter.is_narrow or table is self.laid or about_of(table.items[0].entry))
            doubtful = facts["limited"] | (facts["expires"] <= result_filter.now.timestamp()) if is_plain else True
            eligible, reasons = standing.copy(), {}
            for place in np.flatnonzero(standing & doubtful).tolist():
                entry = table.items[place].entry
                if reason := result_filter.why_left_out(entry):
                    eligible[place], reasons[entry.id] = False, reason
            said = [each for each in reasons.values() if each != HIDDEN]
            result_filter.judged[table, self.replaced] = standing, eligible, said
        judged: tuple[Mask, Mask, list[str]] = result_filter.judged[table, self.replaced]
        return judged

    def _stored_pool(self, ask: Ask, result_filter: ResultFilter) -> Pool:
        assert self.recent.stored
        condition, values = result_filter.sql(self.scope, self.as_of or self.opened_at)
        asked = (ask.terms.tobytes(), *(each.tobytes() for each in ask.vectors), ask.depth, ask.by_meaning_alone)
        key = (asked, condition, repr(values))
        rows, statistics = self._last_found.get(key, (None, None))
        # What was just found with no overlay holds under one too, unless that replaces some of it.
        if rows is None or any(row.entry_id in self.replaced for row in rows):
            excluding = [*self.recent.changed, *self.replaced]
            where = Where(condition, values, result_filter.is_narrow, self.as_of, excluding)
            rows, statistics = stored.search(self.recent.stored, ask, where)
            self._last_found.clear()
            self._last_found.update({} if self.replaced else {key: (rows, statistics)})
        return Pool(
            TermLists([np.frombuffer(row.terms, TERM) for row in rows]),
            np.array([row.written for row in rows]),
            list(np.array([row.cosines for row in rows]).reshape(len(rows), len(ask.vectors)).T),
            np.ones(len(rows), dtype=bool),
            statistics,
            lambda places: self._items([rows[at] for at in places], result_filter),
            unscored=max(self.recent.stored.open_count - len(rows), 0),
        )

    def _items(self, rows: Sequence[Row], result_filter: ResultFilter) -> list[Item | None]:
        """Reads the rows' entries, which decide what is served: the index only proposes."""
        if ids := [row.entry_id for row in rows if row.entry_id not in self._loaded]:
            entries = entries_as_of(self.scope, self.as_of, Q(id__in=ids)) if self.as_of else self._present(ids)
            self._loaded.update(dict.fromkeys(ids) | {entry.id: entry for entry in entries})
        return [
            Item(entry, Passage(**json.loads(row.passage)) if row.passage else None, np.frombuffer(row.terms, TERM))
            if (entry := self._loaded[row.entry_id])
            and entry.version == row.version
            and not result_filter.why_left_out(entry)
            else None
            for row in rows
        ]

    def _present(self, ids: list[UUID]) -> list[Entry]:
        entries: list[Any] = _served_with_ids(ids=ids)
        named = {(each.writer_id, each.writer_handle, each.writer_kind) for each in entries}
        writers = {writer_id: Principal(id=writer_id, handle=handle, kind=kind) for writer_id, handle, kind in named}
        for entry in entries:
            entry.scope, entry.writer = self.scope, writers[entry.writer_id]
        return entries
