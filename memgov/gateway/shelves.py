"""A scope's entries held in memory, ready to be scored, and kept until the scope's head moves."""

import math
import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from memgov.store.embedder import Embedder, Embedding
from memgov.store.models import Entry, Scope
from memgov.store.queries import quarantined_ids
from memgov.store.vectors import vectors_for
from memgov.store.words import terms

K1, B = 1.5, 0.75  # BM25's usual constants
CACHED_ENTRIES = 100_000  # across scopes, in each process
_MARKS = ("review_at", "flagged_at")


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


@dataclass(frozen=True)
class Shelf:
    scope: Scope
    embedder: Embedder | None
    items: list[Indexed]
    quarantined: int = 0  # how many are kept off it

    @cached_property
    def _matrix(self) -> Embedding:
        return np.array([item.vector for item in self.items], dtype=np.float32)

    @cached_property
    def _postings(self) -> dict[str, list[tuple[int, float]]]:
        """For each term: the positions that hold it, with BM25's weight for how often."""
        lengths = [item.terms.total() for item in self.items]
        average = sum(lengths) / len(lengths) or 1
        postings = defaultdict(list)
        for position, item in enumerate(self.items):
            damping = K1 * (1 - B + B * lengths[position] / average)
            for term, count in item.terms.items():
                postings[term].append((position, count * (K1 + 1) / (count + damping)))
        return dict(postings)

    def cosines(self, query: Embedding) -> Embedding:
        return self._matrix @ query

    def bm25(self, query: Sequence[str]) -> Embedding:
        scores = np.zeros(len(self.items), dtype=np.float32)
        for term in query:
            if holders := self._postings.get(term):
                positions, weights = zip(*holders, strict=True)
                rarity = math.log(1 + (len(self.items) - len(holders) + 0.5) / (len(holders) + 0.5))
                scores[list(positions)] += rarity * np.array(weights)
        return scores

    def under(self, overlay: Overlay) -> "Shelf":
        replaced = {entry.id for entry in overlay.entries}
        kept = [item for item in self.items if item.entry.id not in replaced]
        added = _index([entry for entry in overlay.entries if not entry.retired], self.scope, self.embedder)
        return Shelf(self.scope, self.embedder, kept + added, self.quarantined)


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
    known = {item.entry.salt: item for item in cached.items} if cached and cached.embedder is embedder else {}
    standing = list(scope.entries.filter(retired=False).values_list("salt", "quarantined_at", *_MARKS))
    salts = {salt: marks for salt, quarantined_at, *marks in standing if quarantined_at is None}
    # From the history, which holds those versions even if another change has committed since.
    rows = Entry.history.filter(scope=scope, salt__in=[salt for salt in salts if salt not in known])
    known |= {item.entry.salt: item for item in _index(_entries(rows, scope), scope, embedder)}
    shelf = Shelf(scope, embedder, [_marked(known[salt], salts[salt]) for salt in salts], len(standing) - len(salts))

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
    withheld = quarantined_ids()
    served = [entry for entry in entries if str(entry.id) not in withheld]
    marks = {salt: marks for salt, *marks in scope.entries.values_list("salt", *_MARKS)}
    items = [_marked(item, marks.get(item.entry.salt)) for item in _index(served, scope, embedder)]
    return Shelf(scope, embedder, items, len(entries) - len(served))


def _stamps(scope: Scope) -> tuple[UUID, UUID]:
    return scope.stamp, scope.marks_stamp


def _marked(item: Indexed, marks: list[Any] | None) -> Indexed:
    """With the marks that the entry has now, which its history does not hold."""
    if marks is None or marks == [getattr(item.entry, name) for name in _MARKS]:
        return item
    entry = copy(item.entry)
    entry.review_at, entry.flagged_at = marks
    return replace(item, entry=entry)


def _entries(history: QuerySet[Any], scope: Scope) -> list[Entry]:
    entries = []
    for row in history.select_related("writer"):
        entry = Entry(**{field.attname: getattr(row, field.attname) for field in row.tracked_fields})
        entry.scope, entry.writer = scope, row.writer
        entries.append(entry)
    return entries


def _index(entries: Sequence[Entry], scope: Scope, embedder: Embedder | None) -> list[Indexed]:
    texts = [entry.text for entry in entries]
    vectors: Sequence[Embedding | None] = [None] * len(texts)
    if embedder:
        vectors = vectors_for(texts, scope_id=scope.id, embedder=embedder)
    return [Indexed(entry, Counter(terms(entry.text)), vector) for entry, vector in zip(entries, vectors, strict=True)]
