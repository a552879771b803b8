"""Caches the entries that are in no stored index: all of a small scope's, a large one's latest, and a subject's.

The cache only saves reading them again. It is used while the scope's stamps are the same, and whatever a search takes
from it is checked against the database with `still_current`.
"""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from memgov.core import prepared
from memgov.core.caches import clear_text_caches
from memgov.gateway.index.pools import ItemTable
from memgov.store.embedder import OFF, Embedder
from memgov.store.indexing import embed_later, index_later, most_unindexed
from memgov.store.models import Entry, Scope, StoredIndex
from memgov.store.pgvector import IS_INSTALLED
from memgov.store.search.items import Item, items_of
from memgov.store.subjects import About
from memgov.store.vectors import is_large
from memgov.tenancy.models import Principal

IDLE_SECONDS = 3600

_STORED = ("id", "model", "change_seq", "row_count", "term_count", "open_count")
# A change's number can recur after a restore, and a version's random salt cannot, so the two name an entry's state.
_STATE = "touch || ' ' || salt"
_SERVED = "NOT retired AND quarantined_at IS NULL AND cold_at IS NULL"
_GENERAL = f"""
    SELECT stamp, marks_stamp,
        ARRAY(
            SELECT {_STATE} FROM store_entry
            WHERE scope_id = s.id AND subject IS NULL AND touch > coalesce(i.change_seq, -1) AND {_SERVED}
        ),
        ARRAY(SELECT id FROM store_entry WHERE scope_id = s.id AND subject IS NULL AND touch > i.change_seq),
        withheld.*, {", ".join(f"i.{each}" for each in _STORED)}
    FROM store_scope s LEFT JOIN LATERAL (
        SELECT * FROM store_storedindex WHERE scope_id = s.id AND (is_ready OR model = %s) AND {IS_INSTALLED}
        ORDER BY is_ready DESC, model = %s DESC, change_seq DESC LIMIT 1
    ) i ON true, LATERAL (
        SELECT count(*) - count(cold_at), count(cold_at) FROM store_entry
        WHERE scope_id = s.id AND NOT retired AND (quarantined_at IS NOT NULL OR cold_at IS NOT NULL)
    ) withheld WHERE s.id = %s
"""
_PERSONAL = f"""
    SELECT stamp, marks_stamp, ARRAY(
        SELECT {_STATE} FROM store_entry WHERE scope_id = s.id AND subject = %s AND purpose = %s AND {_SERVED}
    ) FROM store_scope s WHERE id = %s
"""
_CURRENT = f"SELECT {_STATE} FROM store_entry WHERE id = ANY(%b)"


@dataclass
class Unindexed:
    scope: Scope  # which its entries point at, and which says who sees their data
    embedder: Embedder | None
    stamps: tuple[UUID, UUID]
    table: ItemTable
    by_state: dict[str, list[Item]]
    changed: Sequence[UUID] = ()  # the entries whose rows in the stored index are out of date
    quarantined: int = 0
    cold: int = 0
    stored: StoredIndex | None = None
    used: float = field(default_factory=time.monotonic)


_kept: OrderedDict[tuple[UUID, About | None], Unindexed] = OrderedDict()  # the one used last is at the end
_keeping = threading.Lock()
_loading = [threading.Lock() for _ in range(64)]


def _state_of(entry: Entry) -> str:
    return f"{entry.change_seq} {entry.salt}"


def still_current(entries: Sequence[Entry]) -> list[bool]:
    """Says of each cached entry whether the database has it just so."""
    states = {each for (each,) in prepared.run(_CURRENT, [each.id for each in entries])} if entries else set()
    return [_state_of(each) in states for each in entries]


def unindexed(scope: Scope, about: About | None, embedder: Embedder | None, *, reread: bool = False) -> Unindexed:
    """Returns the entries about one subject, or those about nobody. `scope` must come fresh from the database."""
    key, stamps = (scope.id, about), (scope.stamp, scope.marks_stamp)
    if (kept := _usable(key, scope, embedder)) and kept.stamps == stamps and not reread:
        return kept
    # One thread loads a scope for all. The wait is bounded, as the caller may hold a row's lock.
    turn = _loading[scope.id.int % len(_loading)]
    has_turn = turn.acquire(timeout=30)
    try:
        kept = _usable(key, scope, embedder)
        loaded = _load(scope, about, embedder, kept.by_state if kept else {})
        _keep(key, loaded)
        return loaded
    finally:
        if has_turn:
            turn.release()


def _usable(key: Any, scope: Scope, embedder: Embedder | None) -> Unindexed | None:
    with _keeping:
        kept = _kept.get(key)
        if kept is None or kept.embedder is not embedder or kept.scope.restricted != scope.restricted:
            return None
        kept.used = time.monotonic()
        _kept.move_to_end(key)
        return kept


def _load(scope: Scope, about: About | None, embedder: Embedder | None, known: dict[str, list[Item]]) -> Unindexed:
    """Reads the stamps with the list, so that a transaction's own writes are kept under stamps that no other sees."""
    model = embedder.name if embedder else OFF
    (row,) = prepared.run(_PERSONAL, *about, scope.id) if about else prepared.run(_GENERAL, model, model, scope.id)
    by_state = {each: known[each] for each in row[2] if each in known}
    if missing := [int(each.split()[0]) for each in row[2] if each not in known]:
        whose = Q(subject=about.subject, purpose=about.purpose) if about else Q(subject=None)
        read = _read(scope, whose & Q(change_seq__gte=min(missing)), embedder)
        newer = {items[0].entry.id for items in read.values()}
        by_state = {state: items for state, items in by_state.items() if items[0].entry.id not in newer} | read
    table = ItemTable([item for items in by_state.values() for item in items])
    loaded = Unindexed(scope, embedder, row[:2], table, by_state, *row[3:6])
    if about is None:
        loaded.stored = stored = StoredIndex(**dict(zip(_STORED, row[6:], strict=True))) if row[6] else None
        is_behind = max(len(table.items), len(loaded.changed)) > most_unindexed(has_index=stored is not None)
        if is_behind or (stored and embedder and stored.model != model):
            index_later(scope.id)
    return loaded


def _read(scope: Scope, which: Q, embedder: Embedder | None) -> dict[str, list[Item]]:
    served = Entry.objects.filter(which, scope=scope, retired=False, quarantined_at=None, cold_at=None)
    entries = list(served)
    writers = Principal.objects.only("handle", "kind").in_bulk({each.writer_id for each in entries})
    for entry in entries:
        entry.scope, entry.writer = scope, writers[entry.writer_id]
    by_state, items = defaultdict(list), items_of(entries, scope.id, embedder, wait=False)
    for item in items:
        by_state[_state_of(item.entry)].append(item)
    for entry in {
        item.entry for item in items if is_large(item.entry.text) and item.vectors and not item.vectors[0].any()
    }:
        embed_later(entry)
    return dict(by_state)


def _keep(key: Any, loaded: Unindexed) -> None:
    with _keeping:
        _kept[key] = loaded
        _kept.move_to_end(key)
        held = sum(len(each.table.items) + 1 for each in _kept.values())
        while held > settings.MEMGOV_CACHED_ENTRIES and len(_kept) > 1:
            held -= len(_kept.popitem(last=False)[1].table.items) + 1


def drop_idle_caches() -> None:
    """That frees memory, and with it any text that has been erased since it was last read."""
    clear_text_caches()
    with _keeping:
        for key in [each for each, kept in _kept.items() if kept.used < time.monotonic() - IDLE_SECONDS]:
            del _kept[key]
