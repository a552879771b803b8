from functools import cached_property

import numpy as np

from memgov.store import embedder
from memgov.store.embedder import Embedding
from memgov.store.search.items import hashed
from memgov.store.words import is_code, search_terms


class Question:
    """Holds a query's terms and vector, which are worked out once however many times it is asked."""

    def __init__(self, text: str, known_vector: Embedding | None = None) -> None:
        self.text = text
        self._known_vector = known_vector
        terms = set(search_terms(text))
        self.terms, self.codes = np.sort(hashed(terms)), np.sort(hashed(filter(is_code, terms)))
        self.reranked: dict[str, float] = {}  # the reranker's score for each text that it has read with this query

    @cached_property
    def vector(self) -> Embedding | None:
        model = embedder.current()
        if model is None or not model.understands(self.text):
            return None
        return model.embed(self.text) if self._known_vector is None else self._known_vector
