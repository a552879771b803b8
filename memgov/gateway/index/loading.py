"""Keeps each process's indexes up with the database, by reading only the entries that have changed since."""

import gc
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import BigIntegerField, F

from memgov.core import prepared
from memgov.core.prepared import Given, Prepared
from memgov.gateway.index.scope_index import ScopeIndex
from memgov.gateway.index.segment import index
from memgov.store.embedder import Embedder
from memgov.store.indexing import embed_later, is_large
from memgov.store.models import Entry, Scope
from memgov.store.models.entry import MARKS
from memgov.tenancy.models import Principal

IDLE_SECONDS = 3600
NOBODY = ""  # as an audience, since no handle is blank
FROZEN_FROM = 20_000  # entries


@dataclass
class _Kept:
    scope_index: ScopeIndex
    change_seq: int = -1  # it has every change to an entry up to this one
    used: float = field(default_factory=time.monotonic)


_kept: OrderedDict[UUID, _Kept] = OrderedDict()  # the one used last is at the end
_keeping = threading.Lock()
_first_loads = [threading.Lock() for _ in range(64)]
_changed_since = Prepared(
    lambda: (
        Entry.with_erased.filter(scope=Given("scope"), change_seq__gt=Given("change_seq", BigIntegerField()))
        .annotate(handle=F("writer__handle"), writer_kind=F("writer__kind"))
        .order_by("change_seq")
    )
)
_PLAIN = "SELECT pg_current_xact_id_if_assigned() IS NULL"


def _stamps(scope: Scope) -> tuple[UUID, UUID]:
    return scope.stamp, scope.marks_stamp


def _usable(scope: Scope, embedder: Embedder | None) -> _Kept | None:
    with _keeping:
        kept = _kept.get(scope.id)
        # Its entries point at the scope as it then was, and that says who sees their data.
        if (
            kept is None
            or kept.scope_index.embedder is not embedder
            or kept.scope_index.scope.restricted != scope.restricted
        ):
            return None
        kept.used = time.monotonic()
        _kept.move_to_end(scope.id)
        return kept


def index_of(scope: Scope, embedder: Embedder | None) -> ScopeIndex:
    """`scope` comes fresh from the database with each read, so a kept index is never behind it."""
    if kept := _usable(scope, embedder):
        return kept.scope_index if _stamps(kept.scope_index.scope) == _stamps(scope) else _caught_up(kept, scope)
    # A large scope takes seconds, so one thread loads it for all. The wait is bounded, as it may hold a row's lock.
    turn = _first_loads[scope.id.int % len(_first_loads)]
    has_turn = turn.acquire(timeout=30)
    try:
        return _caught_up(_usable(scope, embedder) or _Kept(ScopeIndex(scope, embedder)), scope)
    finally:
        if has_turn:
            turn.release()


def _caught_up(kept: _Kept, scope: Scope) -> ScopeIndex:
    ((has_written_nothing,),), old = prepared.run(_PLAIN), kept.scope_index
    changed: list[Any] = _changed_since(scope=scope.id, change_seq=kept.change_seq)
    named = {(each.writer_id, each.handle, each.writer_kind) for each in changed}
    writers = {writer_id: Principal(id=writer_id, handle=handle, kind=kind) for writer_id, handle, kind in named}
    current = [each for each in changed if not each.retired]
    served = [each for each in current if not (each.quarantined_at or each.cold_at)]
    for entry in served:
        entry.scope, entry.writer = scope, writers[entry.writer_id]
    ids, added = {each.id for each in changed}, index(served, scope.id, old.embedder, wait=False)
    large = (item for item in added if is_large(item.entry.text))
    for entry in {item.entry for item in large if item.vector is not None and not item.vector.any()}:
        embed_later(entry)
    scope_index = old.changed(
        ids,
        added,
        scope=scope,
        quarantined=old.quarantined - ids | {each.id for each in current if each.quarantined_at and not each.cold_at},
        cold=old.cold - ids | {each.id for each in current if each.cold_at},
    ).merged(wholly=scope.erased_at != old.scope.erased_at)
    if len(added) >= FROZEN_FROM:
        gc.freeze()  # or each full collection would walk them, for a second or more; they are still freed when dropped
    keep = partial(_keep, _Kept(scope_index, changed[-1].change_seq if changed else kept.change_seq))
    if has_written_nothing:
        keep()
    else:  # it may hold this transaction's own writes, which no other may see and which may yet be undone
        transaction.on_commit(keep)
    return scope_index


def _keep(kept: _Kept) -> None:
    with _keeping:
        scope_id = kept.scope_index.scope.id
        if scope_id not in _kept or _kept[scope_id].change_seq <= kept.change_seq:
            _kept[scope_id] = kept
        held = sum(len(each.scope_index) + 1 for each in _kept.values())
        while held > settings.MEMGOV_CACHED_ENTRIES and len(_kept) > 1:
            held -= len(_kept.popitem(last=False)[1].scope_index) + 1


def drop_idle_indexes() -> None:
    """That frees memory, and with it any text that has been erased since the scope was last read."""
    with _keeping:
        for scope_id in [each for each, kept in _kept.items() if kept.used < time.monotonic() - IDLE_SECONDS]:
            del _kept[scope_id]


def index_as_of(scope: Scope, moment: datetime, embedder: Embedder | None) -> ScopeIndex:
    latest = Entry.history.filter(scope=scope, updated_at__lte=moment).order_by("id", "-version").distinct("id")
    now = scope.entries.only(
        "version", "review_at", "quarantined_at", "cold_at", "main_only", "audience", *MARKS
    ).in_bulk()
    served, quarantined, cold = [], set(), set()
    for row in (each for each in latest.select_related("writer") if not each.retired and each.id in now):
        entry, present = Entry(**{f.attname: getattr(row, f.attname) for f in row.tracked_fields}), now[row.id]
        entry.scope, entry.writer = scope, row.writer
        for name in ("review_at", *MARKS) if row.version == present.version else ():  # the history does not hold them
            setattr(entry, name, getattr(present, name))
        # A version is hidden from those who could not see it then, and from those who cannot see its entry now.
        entry.main_only |= present.main_only
        if present.audience:
            entry.audience = [each for each in present.audience if each in (entry.audience or [each])] or [NOBODY]
        if present.quarantined_at:
            quarantined.add(entry.id)
        elif present.cold_at and present.cold_at <= moment:
            cold.add(entry.id)
        else:
            served.append(entry)
    empty = ScopeIndex(scope, embedder, quarantined=frozenset(quarantined), cold=frozenset(cold))
    return empty.changed((), index(served, scope.id, embedder))
