"""A pool is some items that one search scores together, as arrays with a place for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memgov.store.embedder import Embedding
from memgov.store.search.items import TERM, Item, Terms, rarity, term_weight

Mask = NDArray[np.bool_]
FACTS = np.dtype([("written", "f8"), ("expires", "f8"), ("limited", "?")])


class TermLists:
    """Holds the terms of several items end to end."""

    def __init__(self, lists: Sequence[Terms]) -> None:
        self.lengths = np.fromiter(map(len, lists), np.intp, len(lists))
        self._terms = np.concatenate([np.zeros(0, TERM), *lists])
        self._owners = np.repeat(np.arange(len(lists)), self.lengths)

    def matches(self, asked: Terms) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """Returns, for each sorted term of `asked` that an item has: the item's place, the term's, and its count."""
        found = np.flatnonzero(np.isin(self._terms, asked))
        pairs = self._owners[found] * len(asked) + np.searchsorted(asked, self._terms[found])
        pairs, counts = np.unique(pairs, return_counts=True)
        return (*np.divmod(pairs, len(asked) or 1), counts)

    def share_of(self, asked: Terms) -> NDArray[np.float64]:
        return np.bincount(self.matches(asked)[0], minlength=len(self.lengths)) / len(asked)


class ItemTable:
    """Holds some items in memory. It is never changed, so threads can share it."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.terms = TermLists([item.terms for item in items])

    @cached_property
    def facts(self) -> NDArray[Any]:
        entries = (item.entry for item in self.items)
        rows = [
            (e.updated_at.timestamp(), e.expires_at.timestamp() if e.expires_at else np.inf, e.audience or e.main_only)
            for e in entries
        ]
        return np.array([(written, expires, bool(limited)) for written, expires, limited in rows], dtype=FACTS)

    @cached_property
    def _vectors(self) -> tuple[Embedding, NDArray[np.intp]]:
        counts = np.array([len(item.vectors) for item in self.items])
        return np.array([vector for item in self.items for vector in item.vectors]), counts.cumsum() - counts

    def cosines(self, vector: Embedding, *, windows: bool) -> NDArray[Any]:
        """Returns each item's cosine: that of its whole text, or with `windows` the best of any part."""
        matrix, starts = self._vectors
        cosines = matrix @ vector
        return np.maximum.reduceat(cosines, starts) if windows and len(cosines) > len(starts) else cosines[starts]


@dataclass(frozen=True)
class Statistics:
    """Describes texts that are not in a pool but count towards BM25: those of a stored index."""

    texts: int
    terms: int
    holding: NDArray[Any]  # for each term of the query


@dataclass(frozen=True)
class Pool:
    terms: TermLists
    written: NDArray[np.float64]  # in seconds
    cosines: Sequence[NDArray[Any]]  # to each vector that was asked about
    eligible: Mask  # whether this read may be served it
    counted: Mask | Statistics  # what counts towards BM25's statistics
    load: Callable[[list[int]], Sequence[Item | None]]  # gives None for an entry that has changed since
    is_cached: bool = False
    unscored: int = 0  # how many more items a stored index has


def bm25(pools: Sequence[Pool], asked: Terms) -> list[NDArray[np.float64]]:
    """Returns the scores of each pool's items. The statistics are shared, so one text scores the same in any pool."""
    texts, terms, holding = 0, 0, np.zeros(len(asked))
    matches = [pool.terms.matches(asked) for pool in pools]
    for pool, (places, numbers, _) in zip(pools, matches, strict=True):
        counted = pool.counted
        if not isinstance(counted, Statistics):
            having = np.bincount(numbers[counted[places]], minlength=len(asked))
            counted = Statistics(int(np.count_nonzero(counted)), int(pool.terms.lengths.sum(where=counted)), having)
        texts, terms, holding = texts + counted.texts, terms + counted.terms, holding + counted.holding
    weights, mean_length = rarity(holding, texts), terms / (texts or 1)
    return [
        np.bincount(
            places, weights[numbers] * term_weight(counts, pool.terms.lengths[places], mean_length), len(pool.written)
        ).astype(np.float64)
        for pool, (places, numbers, counts) in zip(pools, matches, strict=True)
    ]
