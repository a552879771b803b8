"""A scope's entries at one moment. A change makes a new index, which shares the old one's segments."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memgov.gateway.index.segment import Indexed, Segment, index
from memgov.store.embedder import Embedder, Embedding
from memgov.store.models import Entry, Scope
from memgov.store.subjects import About

K1, B = 1.5, 0.75  # BM25's usual constants
GROWTH = 8  # a segment is merged into the one before it once that is less than this many times its size

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Overlay:
    """Changes laid over one scope for a replay. An entry in it takes the place of the one with its id."""

    scope_id: UUID
    entries: Sequence[Entry] = field(default_factory=list)


@dataclass(frozen=True)
class ScopeIndex:
    """Its arrays have a place for each item of each segment in turn. `standing` says which of those still count."""

    scope: Scope
    embedder: Embedder | None
    segments: tuple[Segment, ...] = ()
    standing: Mask = field(default_factory=lambda: np.zeros(0, dtype=bool))
    quarantined: frozenset[UUID] = frozenset()  # what is kept off it
    cold: frozenset[UUID] = frozenset()
    _columns: dict[str, NDArray[Any]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.standing)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(each.items) for each in self.segments), initial=0))

    def __getitem__(self, position: int) -> Indexed:
        number = bisect_right(self._starts, position) - 1
        return self.segments[number].items[position - self._starts[number]]

    def _placed(self, of: Callable[[Segment], Sequence[int]]) -> list[int]:
        found = (start + at for start, segment in zip(self._starts, self.segments, strict=False) for at in of(segment))
        return [position for position in found if self.standing[position]]

    def positions_of(self, entry_id: UUID) -> list[int]:
        return self._placed(lambda segment: segment.positions.get(entry_id, ()))

    def positions_about(self, about: About) -> list[int]:
        return self._placed(lambda segment: segment.about.get(about, ()))

    def column(self, name: str) -> NDArray[Any]:
        """One of the segments' `FACTS`."""
        if name not in self._columns:
            self._columns[name] = np.concatenate([each.facts[name] for each in self.segments or [Segment([])]])
        return self._columns[name]

    def unexpired(self, now: datetime) -> Mask:
        return self.standing & (self.column("expires") > now.timestamp())

    def open_to(self, about: About | None) -> Mask:
        """Whether each item stands, and is about nobody or about this."""
        mask = self.standing & ~self.column("personal")
        mask[self.positions_about(about) if about else []] = True
        return mask

    def entries_at(self, mask: Mask) -> list[Entry]:
        """Each once, oldest first."""
        entries = (self[position].entry for position in np.flatnonzero(mask).tolist())
        return sorted({entry.id: entry for entry in entries}.values(), key=lambda entry: (entry.created_at, entry.id))

    @cached_property
    def entries(self) -> list[Entry]:
        return self.entries_at(self.standing)

    @property
    def is_rough(self) -> bool:
        return any(each.is_rough for each in self.segments)

    def cosines(self, query: Embedding) -> NDArray[Any]:
        return np.concatenate([each.cosines(query) for each in self.segments] or [np.zeros(0)])

    def postings(self, term: str) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        for start, segment in zip(self._starts, self.segments, strict=False):
            if found := segment.postings(term):
                yield found[0] + start, found[1]

    def changed(self, gone: Iterable[UUID], added: list[Indexed], **also: Any) -> "ScopeIndex":
        standing = np.concatenate([self.standing, np.ones(len(added), dtype=bool)])
        for entry_id in gone if len(self) else ():
            standing[self.positions_of(entry_id)] = False
        segments = (*self.segments, Segment(added)) if added else self.segments
        return replace(self, segments=segments, standing=standing, **also)

    def under(self, overlay: Overlay) -> "ScopeIndex":
        added = index([entry for entry in overlay.entries if not entry.retired], self.scope.id, self.embedder)
        return self.changed((entry.id for entry in overlay.entries), added)

    def merged(self, *, wholly: bool = False) -> "ScopeIndex":
        """With few segments, and not much that no longer stands. Each item is merged only a few times in its life."""
        wholly = wholly or self.standing.sum() * 2 < len(self)
        kept = 0 if wholly else max(len(self.segments) - 1, 0)
        while kept and len(self.segments[kept - 1].items) < GROWTH * (len(self) - self._starts[kept]):
            kept -= 1
        if kept >= len(self.segments) - 1 and not wholly:
            return self
        start = self._starts[kept]
        items = [self[start + position] for position in np.flatnonzero(self.standing[start:]).tolist()]
        return replace(self, segments=self.segments[:kept], standing=self.standing[:start]).changed((), items)


def bm25(indexes: Sequence[ScopeIndex], query: Sequence[str]) -> NDArray[np.float64]:
    """For the items of all the indexes in turn. Their statistics are pooled, so one text scores the same on any."""
    standing = np.concatenate([scope_index.standing for scope_index in indexes])
    lengths = np.concatenate([scope_index.column("length") for scope_index in indexes])
    total, scores = int(np.count_nonzero(standing)), np.zeros(len(lengths))
    slope = K1 * B * total / (lengths.sum(where=standing) or 1)
    starts = list(accumulate(map(len, indexes), initial=0))
    for term in query:
        found = [
            (at + start, n)
            for scope_index, start in zip(indexes, starts, strict=False)
            for at, n in scope_index.postings(term)
        ]
        if found:
            positions, counts = found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
            holding = np.count_nonzero(standing[positions])
            rarity = math.log(1 + (total - holding + 0.5) / (holding + 0.5))
            scores[positions] += rarity * (K1 + 1) * counts / (counts + K1 * (1 - B) + slope * lengths[positions])
    return scores


def best_of(scores: NDArray[Any], among: Mask, count: int) -> list[int]:
    """Their positions, best first."""
    positions = np.flatnonzero(among)
    if len(positions) > count:
        positions = np.sort(positions[np.argpartition(-scores[positions], count)[:count]])
    return list(positions[np.argsort(-scores[positions], kind="stable")].tolist())
