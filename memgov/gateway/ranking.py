"""Ranks entries for a question: cosine + 0.2 x BM25 over the best BM25, plus a little for scope level and recency."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memgov.gateway.index import Indexed, ScopeIndex, bm25
from memgov.gateway.result_filter import ResultFilter
from memgov.gateway.search import Search
from memgov.store import embedder, reranker
from memgov.store.embedder import Embedding
from memgov.store.models import Entry, Level
from memgov.store.passages import Passage
from memgov.store.subjects import NO_SUBJECT, SubjectAccess
from memgov.store.words import search_terms
from memgov.tenancy.actor import Actor

KEYWORD_WEIGHT = 0.2
AUTHORITY: dict[str, float] = {Level.SHARED: 0.02, Level.WORKFLOW: 0.01}
RECENCY, HALF_LIFE_DAYS = 0.008, 90  # less than one step of authority
SCORE_MARGIN = 0.04  # more than authority, recency and a rough cosine's error together
RESCORED = 500  # how many approximate scores beyond the limit are recomputed exactly
RERANKED, RERANKER_WEIGHT = 40, 0.05


class Question:
    """Holds a query's terms and vector, which are worked out once however many times it is asked."""

    def __init__(self, text: str, known_vector: Embedding | None = None) -> None:
        self.text = text
        self._known_vector = known_vector
        self.terms = sorted(set(search_terms(text)))

    @cached_property
    def vector(self) -> Embedding | None:
        model = embedder.current()
        if model is None or not model.understands(self.text):
            return None
        return model.embed(self.text) if self._known_vector is None else self._known_vector


@dataclass(frozen=True)
class Hit:
    entry: Entry  # for a file, with the passage as its text
    score: float
    passage: Passage | None = None

    @classmethod
    def of(cls, item: Indexed, score: float) -> "Hit":
        if item.passage is None:
            return cls(item.entry, score)
        entry = copy(item.entry)
        entry.text = item.passage.text
        return cls(entry, score, item.passage)


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    omitted: Counter[str]  # how many entries were left out, by reason


def rank(
    indexes: Sequence[ScopeIndex],
    question: Question,
    search: Search,
    *,
    subject_access: SubjectAccess = NO_SUBJECT,
    actor: Actor | None = None,
) -> Ranking:
    """Returns the best hits for a question. With no actor, as in a replay, only entries about a subject are hidden."""
    if not search.rerank:
        return _by_score(indexes, question, search, ResultFilter(search, subject_access, actor))
    wider = search.model_copy(update={"limit": max(search.limit, RERANKED)})
    return _reranked(_by_score(indexes, question, wider, ResultFilter(search, subject_access, actor)), search)


def _reranked(ranking: Ranking, search: Search) -> Ranking:
    """Reorders the best hits with the reranker. Their scores stay as they are, so that min_score means the same."""
    model, best = reranker.configured(), ranking.hits[:RERANKED]
    judged: Any = model.scores(search.query, [hit.entry.text for hit in best]) if best else []
    pairs = sorted(zip(best, judged, strict=True), key=lambda pair: -pair[0].score - RERANKER_WEIGHT * pair[1])
    hits = [*(hit for hit, _ in pairs), *ranking.hits[RERANKED:]]
    return Ranking(hits[: search.limit], ranking.omitted + Counter(over_limit=len(hits[search.limit :])))


def _by_score(
    indexes: Sequence[ScopeIndex], question: Question, search: Search, result_filter: ResultFilter
) -> Ranking:
    omitted = Counter(quarantined=sum(len(s.quarantined) for s in indexes), cold=sum(len(s.cold) for s in indexes))
    indexes = [scope_index for scope_index in indexes if len(scope_index)]
    if not indexes:
        return Ranking([], +omitted)
    starts = list(accumulate(map(len, indexes), initial=0))

    def item_at(position: int) -> Indexed:
        number = bisect_right(starts, position) - 1
        return indexes[number][position - starts[number]]

    eligible = np.concatenate([result_filter.mask(scope_index, omitted) for scope_index in indexes])
    words = bm25(indexes, question.terms) * eligible
    vector = question.vector
    words *= (1 if vector is None else KEYWORD_WEIGHT) / (words.max() or 1)
    if vector is None:
        omitted["no_match"] = int(np.count_nonzero(eligible & (words == 0)))
        eligible &= words > 0
    scores = (
        words if vector is None else words + np.concatenate([scope_index.cosines(vector) for scope_index in indexes])
    )
    positions, count = np.flatnonzero(eligible), int(np.count_nonzero(eligible))
    if count > search.limit:  # only those within reach of the last place need their exact score
        positions = _top_positions(positions, scores, search.limit, slack=SCORE_MARGIN)
    if vector is not None and len(positions) and any(scope_index.is_rough for scope_index in indexes):
        positions = positions[np.argsort(-scores[positions])[: search.limit + RESCORED]]
        scores[positions] = words[positions] + np.array([item_at(at).vector for at in positions.tolist()]) @ vector
    written = np.concatenate([scope_index.column("written") for scope_index in indexes])[positions]
    levels = np.array([AUTHORITY.get(scope_index.scope.level, 0) for scope_index in indexes])
    scores[positions] += levels[np.searchsorted(starts, positions, "right") - 1] + _recency(written, result_filter.now)
    scores[positions] = scores[positions].round(5)
    if search.min_score is not None:
        omitted["below_min_score"] = int(np.count_nonzero(eligible & (scores < search.min_score)))
        positions = positions[scores[positions] >= search.min_score]
    omitted["over_limit"] = count - omitted["below_min_score"] - search.limit
    if len(positions) > search.limit:
        positions = _top_positions(positions, scores, search.limit)
    # The last tie goes by text, so that a replay and the read after publication agree.
    hits = [Hit.of(item_at(at), float(scores[at])) for at in positions.tolist()]
    hits.sort(key=lambda hit: (-hit.score, -hit.entry.updated_at.timestamp(), hit.entry.text))
    return Ranking(hits[: search.limit], +omitted)


def _top_positions(positions: NDArray[np.intp], scores: NDArray[Any], count: int, slack: float = 0) -> NDArray[np.intp]:
    """Returns the best `count` positions, and any that tie with the last of them or are within `slack` of it."""
    return positions[scores[positions] >= np.partition(scores[positions], -count)[-count] - slack]


def _recency(written: NDArray[np.float64], now: datetime) -> NDArray[np.float64]:
    """Returns a bonus for recent writes, small enough to decide only near-ties. It changes only by whole days."""
    days = np.maximum((now.timestamp() - written) // (24 * 60 * 60), 0)
    return RECENCY * 0.5 ** (days / HALF_LIFE_DAYS)
