"""Finds the entries that are most like a text, for the checks that compare entries with each other."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from memgov.core.tenant import ensure_tenant
from memgov.gateway.index import ScopeIndex
from memgov.gateway.index.pools import bm25
from memgov.gateway.index.stored import Ask
from memgov.gateway.question import Question
from memgov.gateway.ranking import load
from memgov.gateway.result_filter import ResultFilter
from memgov.gateway.search import Search
from memgov.store.embedder import Embedding
from memgov.store.kinds import RECORDS, Kind
from memgov.store.models import Entry
from memgov.store.subjects import About, SubjectAccess

STATEMENTS = Search.model_construct(query="", kinds=sorted(set(Kind) - RECORDS))


class Near(NamedTuple):
    entry: Entry
    scores: list[float]  # its cosine to each vector; or, with none, its BM25 score


class Nearest:
    """Searches one scope's entries, records aside, for any number of texts."""

    def __init__(self, index: ScopeIndex) -> None:
        self.index = index
        self._filter = cache(
            lambda about, typed_facts: ResultFilter(
                STATEMENTS, SubjectAccess(frozenset([about] if about else [])), None, typed_facts=typed_facts
            )
        )

    def by_meaning(self, question: Question) -> bool:
        return self.index.has_vectors and question.vector is not None

    def to(
        self,
        question: Question,
        count: int,
        *,
        also: Sequence[Embedding] = (),
        about: About | None = None,
        typed_facts: bool = True,
    ) -> list[Near]:
        """Returns the entries nearest to the question or to any vector of `also`, the nearest first."""
        if self.index.is_empty and about is None:
            return []
        vectors = [question.vector, *also] if self.index.has_vectors and question.vector is not None else []
        ask = Ask(question.terms, vectors, count, by_meaning_alone=True)
        with ensure_tenant(self.index.scope.tenant_id):
            pools = list(self.index.pools(ask, self._filter(about, typed_facts), Counter()))
            if not pools:
                return []
            each = (
                [np.array(pool.cosines) for pool in pools] if vectors else [row[None] for row in bm25(pools, ask.terms)]
            )
            scores = np.concatenate(each, axis=1)
            places = np.flatnonzero(np.concatenate([pool.eligible for pool in pools]))
            places = places[np.argsort(-scores.max(axis=0)[places], kind="stable")[:count]]
            items = load(pools, places, checked=False)  # nothing is served, and a finding names its version
        return [Near(items[at].entry, scores[:, at].tolist()) for at in places.tolist() if at in items]
