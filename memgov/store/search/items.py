"""An item is what a search scores: an entry, or one passage of a file."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memgov.store.embedder import Embedder, Embedding
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.passages import Passage, passages_of, windows_of
from memgov.store.vectors import is_large, vectors_for
from memgov.store.words import search_terms

K1, B = 1.5, 0.75  # BM25's usual constants
TERM = np.dtype("<i8")

Terms = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Item:
    entry: Entry  # a cached one is shared between threads: never change it
    passage: Passage | None
    terms: Terms
    vectors: Sequence[Embedding] = ()  # of the whole text, and then of each window of a long one


def hashed(terms: Iterable[str]) -> Terms:
    return np.frombuffer(b"".join(hashlib.blake2b(each.encode(), digest_size=8).digest() for each in terms), TERM)


def term_weight(count: Any, length: Any, mean_length: float) -> Any:
    """Returns BM25's weight for a term that a text of `length` terms has `count` times. It takes arrays too."""
    return (K1 + 1) * count / (count + K1 * (1 - B + B * length / (mean_length or 1)))


def rarity(holding: Any, total: int) -> Any:
    """Returns BM25's weight for a term that `holding` of `total` texts have. It takes an array too."""
    return np.log(1 + (total - holding + 0.5) / (holding + 0.5))


def items_of(entries: Sequence[Entry], scope_id: UUID, embedder: Embedder | None, *, wait: bool = True) -> list[Item]:
    """Unless it may `wait`, a large file makes do with the vectors that a job has made so far."""
    parts: list[tuple[Entry, Passage | None, list[str]]] = []
    for entry in entries:
        if entry.kind == Kind.FILE:
            parts += [(entry, each, [each.searched]) for each in passages_of(entry.text)]
        else:
            parts.append((entry, None, [entry.text, *windows_of(entry.text)]))
    texts = [text for _, _, each in parts for text in each]
    later = {text for entry, _, each in parts if is_large(entry.text) and not wait for text in each}
    vectors = iter(vectors_for(texts, scope_id=scope_id, embedder=embedder, skipping=later) if embedder else ())
    return [
        Item(
            entry,
            passage,
            hashed(search_terms(f"{(entry.key if passage else entry.section) or ''} {each[0]}")),
            tuple(islice(vectors, len(each))),
        )
        for entry, passage, each in parts
    ]
