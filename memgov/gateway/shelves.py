"""A scope's entries held in memory, ready to be scored, and kept until the scope's head moves."""

import math
import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from memgov.store.embedder import Embedder, Embedding
from memgov.store.indexing import embed_later, is_large
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.models.entry import MARKS
from memgov.store.passages import Passage, passages_of
from memgov.store.subjects import About, about_of
from memgov.store.vectors import vectors_for
from memgov.store.words import terms

K1, B = 1.5, 0.75  # BM25's usual constants
CACHED_ENTRIES = 100_000  # across scopes, in each process
_MARKS = ("review_at", *MARKS)


@dataclass(frozen=True)
class Overlay:
    """Changes laid over one scope for a replay. An entry in it takes the place of the one with its id."""

    scope_id: UUID
    entries: Sequence[Entry] = field(default_factory=list)


@dataclass(frozen=True)
class Indexed:
    entry: Entry  # shared between threads: never change it
    terms: Counter[str]
    vector: Embedding | None
    passage: Passage | None = None  # a file has an item for each


@dataclass(frozen=True)
class Shelf:
    scope: Scope
    embedder: Embedder | None
    items: list[Indexed]
    quarantined: int = 0  # how many are kept off it
    cold: int = 0

    @cached_property
    def entries(self) -> list[Entry]:
        """Each once, oldest first."""
        return sorted({item.entry.id: item.entry for item in self.items}.values(), key=lambda e: (e.created_at, e.id))

    @cached_property
    def typed(self) -> NDArray[np.bool_]:
        """Whether each item is a typed fact."""
        return np.array([item.entry.triple is not None for item in self.items], dtype=bool)

    @cached_property
    def written(self) -> NDArray[np.float64]:
        """When each item was, in seconds."""
        return np.array([item.entry.updated_at.timestamp() for item in self.items])

    @cached_property
    def _matrix(self) -> Embedding:
        return np.array([item.vector for item in self.items], dtype=np.float32)

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        return np.array([item.terms.total() for item in self.items], dtype=float)

    @cached_property
    def postings(self) -> dict[str, list[tuple[int, int]]]:
        """For each term: the positions that hold it, and how often."""
        postings = defaultdict(list)
        for position, item in enumerate(self.items):
            for term, count in item.terms.items():
                postings[term].append((position, count))
        return dict(postings)

    @cached_property
    def _about(self) -> dict[About | None, list[int]]:
        positions = defaultdict(list)
        for position, item in enumerate(self.items):
            positions[about_of(item.entry)].append(position)
        return dict(positions)

    def open_to(self, about: About | None) -> NDArray[np.bool_]:
        """Whether each item is about nobody, or about this."""
        mask = np.zeros(len(self.items), dtype=bool)
        mask[self._about.get(None, []) + self._about.get(about, [])] = True
        return mask

    def cosines(self, query: Embedding) -> Embedding:
        return self._matrix @ query

    def under(self, overlay: Overlay) -> "Shelf":
        replaced = {entry.id for entry in overlay.entries}
        kept = [item for item in self.items if item.entry.id not in replaced]
        added = _index([entry for entry in overlay.entries if not entry.retired], self.scope, self.embedder)
        return Shelf(self.scope, self.embedder, kept + added, self.quarantined, self.cold)


def bm25(shelves: Sequence[Shelf], query: Sequence[str]) -> NDArray[np.float64]:
    """For the items of all the shelves in turn. Their statistics are pooled, so one text scores the same on any."""
    lengths = np.concatenate([shelf.lengths for shelf in shelves])
    damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
    starts = list(accumulate((len(shelf.items) for shelf in shelves), initial=0))
    scores = np.zeros(len(lengths))
    for term in query:
        found = [
            np.array(shelf.postings[term]) + np.array([start, 0])
            for shelf, start in zip(shelves, starts, strict=False)
            if term in shelf.postings
        ]
        if found:
            positions, counts = np.concatenate(found).T
            rarity = math.log(1 + (len(lengths) - len(positions) + 0.5) / (len(positions) + 0.5))
            scores[positions] += rarity * counts * (K1 + 1) / (counts + damping[positions])
    return scores


_cache: OrderedDict[UUID, Shelf] = OrderedDict()
_cache_lock = threading.Lock()


def shelf_of(scope: Scope, embedder: Embedder | None) -> Shelf:
    """`scope` comes fresh from the database with each read, so a cached shelf is never behind it."""
    with _cache_lock:
        cached = _cache.get(scope.id)
        if cached and cached.embedder is embedder and _stamps(cached.scope) == _stamps(scope):
            _cache.move_to_end(scope.id)
            return cached

    # Each version has its own salt, so that tells which of the cached entries still stand.
    is_usable = cached and cached.embedder is embedder and cached.scope.erased_at == scope.erased_at
    known = _by_salt(cached.items if cached and is_usable else [])
    known = {salt: items for salt, items in known.items() if not _lacks_vectors(items)}
    standing = scope.entries.filter(retired=False)
    rows = list(standing.filter(cold_at=None).values_list("salt", "quarantined_at", *_MARKS))
    salts = {salt: marks for salt, quarantined_at, *marks in rows if quarantined_at is None}
    # From the history, which holds those versions even if another change has committed since.
    missing = Entry.history.filter(scope=scope, salt__in=[salt for salt in salts if salt not in known])
    known |= _by_salt(_index(_entries(missing, scope), scope, embedder, wait=False))
    salts = {salt: marks for salt, marks in salts.items() if salt in known}  # an erasure may have just committed
    items = [item for salt, marks in salts.items() for item in _marked(known[salt], marks)]
    for salt in (each for each in salts if _lacks_vectors(known[each])):
        embed_later(known[salt][0].entry)
    cold = standing.filter(kind=Kind.EPISODE, cold_at__isnull=False).count()
    shelf = Shelf(scope, embedder, items, quarantined=len(rows) - len(salts), cold=cold)

    with _cache_lock:
        _cache[scope.id] = shelf
        _cache.move_to_end(scope.id)
        held = sum(len(each.items) + 1 for each in _cache.values())
        while held > CACHED_ENTRIES and len(_cache) > 1:
            held -= len(_cache.popitem(last=False)[1].items) + 1
    return shelf


def shelf_as_of(scope: Scope, time: datetime, embedder: Embedder | None) -> Shelf:
    latest = Entry.history.filter(scope=scope, updated_at__lte=time).order_by("id", "-version").distinct("id")
    entries = [entry for entry in _entries(latest, scope) if not entry.retired]
    quarantined = set(scope.entries.exclude(quarantined_at=None).values_list("id", flat=True))
    cold = set(scope.entries.filter(cold_at__lte=time).values_list("id", flat=True))
    served = _by_salt(
        _index([each for each in entries if each.id not in quarantined and each.id not in cold], scope, embedder)
    )
    marks = {salt: marks for salt, *marks in scope.entries.values_list("salt", *_MARKS)}
    items = [item for salt, each in served.items() for item in _marked(each, marks.get(salt))]
    ids = {entry.id for entry in entries}
    return Shelf(scope, embedder, items, quarantined=len(ids & quarantined), cold=len(ids & cold - quarantined))


def _stamps(scope: Scope) -> tuple[UUID, UUID]:
    return scope.stamp, scope.marks_stamp


def _lacks_vectors(items: list[Indexed]) -> bool:
    return is_large(items[0].entry.text) and any(item.vector is not None and not item.vector.any() for item in items)


def _by_salt(items: Sequence[Indexed]) -> dict[str, list[Indexed]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.entry.salt].append(item)
    return dict(grouped)


def _marked(items: list[Indexed], marks: list[Any] | None) -> list[Indexed]:
    """One entry's items, with the marks that it has now, which its history does not hold."""
    if marks is None or marks == [getattr(items[0].entry, name) for name in _MARKS]:
        return items
    entry = copy(items[0].entry)
    for name, value in zip(_MARKS, marks, strict=True):
        setattr(entry, name, value)
    return [replace(item, entry=entry) for item in items]


def _entries(history: QuerySet[Any], scope: Scope) -> list[Entry]:
    entries = []
    for row in history.select_related("writer"):
        entry = Entry(**{field.attname: getattr(row, field.attname) for field in row.tracked_fields})
        entry.scope, entry.writer = scope, row.writer
        entries.append(entry)
    return entries


def _index(entries: Sequence[Entry], scope: Scope, embedder: Embedder | None, *, wait: bool = True) -> list[Indexed]:
    """Unless it may `wait`, a large file makes do with the vectors that a job has made so far."""
    parts: list[tuple[Entry, Passage | None]] = []
    for entry in entries:
        parts += [(entry, each) for each in passages_of(entry.text)] if entry.kind == Kind.FILE else [(entry, None)]
    texts = [passage.searched if passage else entry.text for entry, passage in parts]
    vectors: Sequence[Embedding | None] = [None] * len(texts)
    if embedder:
        later = {text for (entry, _), text in zip(parts, texts, strict=True) if is_large(entry.text) and not wait}
        vectors = vectors_for(texts, scope_id=scope.id, embedder=embedder, skipping=later)
    return [
        Indexed(entry, Counter(terms(f"{(entry.key if passage else entry.section) or ''} {text}")), vector, passage)
        for (entry, passage), text, vector in zip(parts, texts, vectors, strict=True)
    ]
