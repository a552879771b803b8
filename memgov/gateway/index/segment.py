"""Some entries, indexed once and never changed. A scope's index is a few of these."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
import simsimd
from numpy.typing import NDArray

from memgov.store.embedder import Embedder, Embedding
from memgov.store.indexing import is_large
from memgov.store.kinds import RECORDS, Kind
from memgov.store.models import Entry
from memgov.store.passages import Passage, passages_of
from memgov.store.subjects import About, about_of
from memgov.store.vectors import vectors_for
from memgov.store.words import search_terms

ROUGH_FROM = 4000  # items; a segment this large keeps its vectors as bytes too, which are four times as fast to scan
FACTS = np.dtype(
    [
        ("length", "f8"),  # in terms
        ("written", "f8"),  # in seconds, as is the next
        ("expires", "f8"),
        ("typed", "?"),
        ("record", "?"),
        ("limited", "?"),  # to an audience, or to main sessions
        ("personal", "?"),  # about a subject
    ]
)


@dataclass(frozen=True, slots=True)
class Indexed:
    entry: Entry  # shared between threads: never change it
    terms: tuple[str, ...]
    vector: Embedding | None
    passage: Passage | None = None  # a file has an item for each


def index(entries: Sequence[Entry], scope_id: UUID, embedder: Embedder | None, *, wait: bool = True) -> list[Indexed]:
    """Unless it may `wait`, a large file makes do with the vectors that a job has made so far."""
    parts: list[tuple[Entry, Passage | None]] = []
    for entry in entries:
        parts += [(entry, each) for each in passages_of(entry.text)] if entry.kind == Kind.FILE else [(entry, None)]
    texts = [passage.searched if passage else entry.text for entry, passage in parts]
    vectors: Sequence[Embedding | None] = [None] * len(texts)
    if embedder:
        later = {text for (entry, _), text in zip(parts, texts, strict=True) if is_large(entry.text) and not wait}
        vectors = vectors_for(texts, scope_id=scope_id, embedder=embedder, skipping=later)
    return [
        Indexed(
            entry,
            tuple(map(sys.intern, search_terms(f"{(entry.key if passage else entry.section) or ''} {text}"))),
            vector,
            passage,
        )
        for (entry, passage), text, vector in zip(parts, texts, vectors, strict=True)
    ]


def _as_bytes(vectors: Embedding) -> tuple[NDArray[np.int8], Embedding]:
    """Each row scaled to fill a byte, with the scale that undoes that."""
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


class Segment:
    def __init__(self, items: list[Indexed]) -> None:
        self.items = items
        self.positions: dict[UUID, list[int]] = {}
        self.about: dict[About, list[int]] = {}
        found: dict[str, list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            self.positions.setdefault(item.entry.id, []).append(position)
            if about := about_of(item.entry):
                self.about.setdefault(about, []).append(position)
            for term in item.terms:
                found[term].append(position)
        self._found = {term: np.array(each, dtype=np.int32) for term, each in found.items()}
        self._postings: dict[str, Any] = {}
        facts = np.array([_facts(item) for item in items], dtype=FACTS)
        self.facts = {name: facts[name].copy() for name in FACTS.names or ()}

    def postings(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.intp]] | None:
        """The positions that hold a term, and how often each does."""
        if term not in self._postings and term in self._found:
            self._postings[term] = np.unique(self._found[term], return_counts=True)
        return self._postings.get(term)

    @cached_property
    def _matrix(self) -> Embedding:
        return np.array([item.vector for item in self.items], dtype=np.float32)

    @cached_property
    def _bytes(self) -> tuple[NDArray[np.int8], Embedding]:
        blocks = (self.items[start : start + ROUGH_FROM] for start in range(0, len(self.items), ROUGH_FROM))
        codes, scales = zip(*(_as_bytes(np.array([item.vector for item in block])) for block in blocks), strict=True)
        return np.concatenate(codes), np.concatenate(scales)

    @property
    def is_rough(self) -> bool:
        return len(self.items) >= ROUGH_FROM

    def cosines(self, query: Embedding) -> NDArray[Any]:
        """If it is rough, to about two places."""
        if not self.is_rough:
            return self._matrix @ query
        (codes, scales), (asked, scale) = self._bytes, _as_bytes(query[None])
        return np.asarray(simsimd.cdist(asked, codes, "dot"))[0] * scales * scale


def _facts(item: Indexed) -> tuple[Any, ...]:
    entry = item.entry
    return (
        len(item.terms),
        entry.updated_at.timestamp(),
        entry.expires_at.timestamp() if entry.expires_at else np.inf,
        entry.triple is not None,
        entry.kind in RECORDS,
        bool(entry.audience or entry.main_only),
        entry.subject is not None,
    )
