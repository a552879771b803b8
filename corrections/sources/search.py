"""Finds the sentences of a source that bear on a statement, by meaning and by keyword."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrections.comparison.sentences import refers_back, sentences_of
from corrections.comparison.support import Excerpt
from corrections.models import Passage
from corrections.sources.documents import Block
from memgov.store.embedder import Embedder, Embedding
from memgov.store.words import terms

KEYWORD_WEIGHT = 0.35
NEAREST = 6


PassageLike = Block | Passage


def claims_in(passage: PassageLike) -> list[str]:
    """Returns a paragraph's sentences. A table row gives one for each cell, about the row's first cell."""
    if not passage.is_row:
        return sentences_of(passage.text)
    (column, _, subject), *cells = (cell.partition(": ") for cell in passage.text.split("; "))
    opening = f"For {subject} ({column.lower()})," if subject else f"For {column},"
    about = [f"{opening} the {name.lower()} is {value}." if value else f"{opening} {name}." for name, _, value in cells]
    return about or [passage.text]


def searched_texts(passage: PassageLike) -> list[str]:
    """Returns each of the passage's sentences with what it needs to be understood, for embedding."""
    sentences, title = claims_in(passage), passage.heading.rpartition(" > ")[2]
    return [
        f"{title}: {previous} {sentence}" if previous and refers_back(sentence) else f"{title}: {sentence}"
        for previous, sentence in zip(["", *sentences], sentences, strict=False)
    ]


def embed_passage(passage: PassageLike, embedder: Embedder) -> bytes:
    return np.array([embedder.embed(text) for text in searched_texts(passage)], dtype="<f2").tobytes()


class PassageIndex:
    """Holds one edition's sentences, with their vectors and keywords."""

    def __init__(self, passages: Sequence[PassageLike], vectors: Sequence[bytes | memoryview]) -> None:
        self.passages, self._places = passages, list[tuple[int, int]]()
        holding = defaultdict(list)
        for number, passage in enumerate(passages):
            for position, text in enumerate(searched_texts(passage)):
                for term in set(terms(text)):
                    holding[term].append(len(self._places))
                self._places.append((number, position))
        self._holding = {term: np.array(places, dtype=np.int32) for term, places in holding.items()}
        self._vectors = np.frombuffer(b"".join(vectors), "<f2").astype(np.float32).reshape(len(self) or 1, -1)

    def __len__(self) -> int:
        return len(self._places)

    def nearest(self, statement: str, vector: Embedding) -> list[Excerpt]:
        if not self._places:
            return []
        cosines, keywords = self._vectors @ vector, self._keyword_shares(statement)
        scores = cosines + KEYWORD_WEIGHT * keywords
        return [self._excerpt(at, float(scores[at])) for at in np.argsort(-scores, kind="stable")[:NEAREST].tolist()]

    def _keyword_shares(self, statement: str) -> NDArray[Any]:
        """Returns how much of the statement each sentence has, where rare words count for more."""
        shares, total = np.zeros(len(self)), 0.0
        for term in set(terms(statement)):
            places = self._holding.get(term, np.zeros(0, dtype=np.int32))
            total += (rarity := math.log(1 + len(self) / (len(places) + 1)))
            shares[places] += rarity
        return shares / (total or 1)

    def _excerpt(self, at: int, closeness: float) -> Excerpt:
        number, position = self._places[at]
        passage = self.passages[number]
        return Excerpt(passage, claims_in(passage), position, closeness)
