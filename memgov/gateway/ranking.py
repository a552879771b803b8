"""Ranks entries for a question: cosine + 0.2 x BM25 over the best BM25, plus a little for scope level and recency."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memgov.core.tenant import ensure_tenant
from memgov.gateway.index import ScopeIndex
from memgov.gateway.index.cache import still_current
from memgov.gateway.index.pools import Pool, bm25
from memgov.gateway.index.stored import Ask
from memgov.gateway.precedence import approved_first, is_approved
from memgov.gateway.question import Question
from memgov.gateway.result_filter import ResultFilter
from memgov.gateway.search import Search
from memgov.store import reranker
from memgov.store.embedder import Embedding
from memgov.store.models import GOVERNED, Entry, Level
from memgov.store.passages import Passage
from memgov.store.queries import may_see
from memgov.store.search.items import Item
from memgov.store.subjects import NO_SUBJECT, SubjectAccess
from memgov.tenancy.actor import Actor

KEYWORD_WEIGHT = 0.2
CODE_WEIGHT = 0.3  # for having the query's versions or addresses whole: to an embedding, 2.1.10 is much like 2.10.1
AUTHORITY: dict[str, float] = {Level.SHARED: 0.02, Level.WORKFLOW: 0.01}
RECENCY, HALF_LIFE_DAYS = 0.008, 90  # less than one step of authority
DEPTH = 100  # how many rows a stored index puts forward by meaning. Any limit up to this ranks the same rows.
RERANKED, RERANKER_WEIGHT = 30, 0.05
APPROVED_IN_RESERVE = 5
ATTEMPTS = 3  # a read that meets a changed entry starts again; the last attempt leaves that entry out


@dataclass(frozen=True)
class Hit:
    entry: Entry  # for a file, with the passage as its text
    score: float
    passage: Passage | None = None
    vector: Embedding | None = field(default=None, compare=False, repr=False)  # if it was at hand

    @classmethod
    def of(cls, item: Item, score: float) -> "Hit":
        vector = item.vectors[0] if item.vectors else None
        if item.passage is None:
            return cls(item.entry, score, None, vector)
        entry = copy(item.entry)
        entry.text = item.passage.text
        return cls(entry, score, item.passage, vector)


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    omitted: Counter[str]  # how many entries were left out, by reason
    by_meaning: bool
    next_approved: Sequence[Hit] = ()  # the best approved entries beyond the limit, which may yet outrank a hit


def rank(
    indexes: Sequence[ScopeIndex],
    question: Question,
    search: Search,
    *,
    subject_access: SubjectAccess = NO_SUBJECT,
    actor: Actor | None = None,
    keeping: int = 0,
) -> Ranking:
    """Returns the best hits for a question. With no actor, as in a replay, only entries about a subject are hidden.

    `keeping` asks for more hits than the limit, from among the same candidates.
    """
    model, limit = reranker.for_search(search.rerank), max(search.limit, keeping)
    if not indexes:
        return Ranking([], Counter(), question.vector is not None)
    with ensure_tenant(indexes[0].scope.tenant_id):
        for attempt in range(1, ATTEMPTS + 1):
            overridden = overridden_in(indexes, search.where, subject_access, actor)
            result_filter = ResultFilter(search, subject_access, actor, overridden=overridden)
            ranking, is_whole = _by_score(indexes, question, result_filter, max(limit, RERANKED) if model else limit)
            if is_whole or attempt == ATTEMPTS:
                break
            indexes = [index.reread() for index in indexes]
    ranking = _reranked(ranking, question, model, limit) if model else ranking
    hits = [*ranking.hits, *ranking.next_approved]
    vectors = {id(hit.entry): hit.vector for hit in hits}
    return replace(
        ranking, hits=approved_first(hits, lambda hit: hit.entry, lambda entry: vectors[id(entry)], len(ranking.hits))
    )


def overridden_in(
    indexes: Sequence[ScopeIndex], where: dict[str, str] | None, subject_access: SubjectAccess, actor: Actor | None
) -> set[UUID]:
    return {each for index in indexes for each in index.overridden(where, lambda e: may_see(e, actor, subject_access))}


def _reranked(ranking: Ranking, question: Question, model: reranker.Reranker, limit: int) -> Ranking:
    """Reorders the best hits with the reranker. Their scores stay as they are, so that min_score means the same."""
    best, judged = ranking.hits[:RERANKED], question.reranked
    unread = [hit.entry.text for hit in best if hit.entry.text not in judged]
    judged.update(zip(unread, model.scores(question.text, unread).tolist(), strict=True))
    hits = sorted(best, key=lambda hit: -hit.score - RERANKER_WEIGHT * judged[hit.entry.text]) + ranking.hits[RERANKED:]
    reserve = [*(hit for hit in hits[limit:] if is_approved(hit.entry)), *ranking.next_approved]
    return Ranking(hits[:limit], ranking.omitted + Counter(over_limit=len(hits[limit:])), ranking.by_meaning, reserve)


def _by_score(
    indexes: Sequence[ScopeIndex], question: Question, result_filter: ResultFilter, limit: int
) -> tuple[Ranking, bool]:
    """Also says whether the database still has each of the best entries as it was scored."""
    search, omitted = result_filter.search, sum((index.withheld for index in indexes), Counter[str]())
    vector = question.vector if all(index.has_vectors for index in indexes) else None
    ask = Ask(question.terms, [] if vector is None else [vector], max(DEPTH, search.limit))
    found = [(index.scope.level, pool) for index in indexes for pool in index.pools(ask, result_filter, omitted)]
    if not found:
        return Ranking([], +omitted, vector is not None), True
    pools = [pool for _, pool in found]
    eligible = np.concatenate([pool.eligible for pool in pools])
    scores = np.concatenate(bm25(pools, question.terms)) * eligible
    scores *= (1 if vector is None else KEYWORD_WEIGHT) / (scores.max(initial=0) or 1)
    if vector is None:
        omitted["no_match"] = int(np.count_nonzero(eligible & (scores == 0)))
        eligible &= scores > 0
    else:
        scores += np.concatenate([pool.cosines[0] for pool in pools])
    if vector is not None and len(question.codes):
        scores += CODE_WEIGHT * np.concatenate([pool.terms.share_of(question.codes) for pool in pools])
    scores += np.concatenate(
        [AUTHORITY.get(level, 0) + _recency(pool.written, result_filter.now) for level, pool in found]
    )
    scores = scores.round(5)
    if search.min_score is not None:
        omitted["below_min_score"] = int(np.count_nonzero(eligible & (scores < search.min_score)))
        eligible &= scores >= search.min_score
    places = np.flatnonzero(eligible)
    omitted["over_limit"] = max(len(places) - limit, 0) + sum(pool.unscored for pool in pools)
    if len(places) > limit:  # with any that tie with the last
        is_best = scores[places] >= np.partition(scores[places], -limit)[-limit]
        governed = np.concatenate([np.full(len(pool.written), level in GOVERNED) for level, pool in found])
        rest = places[~is_best & governed[places]] if not governed[places[is_best]].all() else places[:0]
        places = np.union1d(places[is_best], rest[np.argsort(-scores[rest], kind="stable")[:APPROVED_IN_RESERVE]])
    items = load(pools, places)
    # The last tie goes by text, so that a replay and the read after publication agree.
    hits = [Hit.of(item, float(scores[at])) for at, item in items.items()]
    hits.sort(key=lambda hit: (-hit.score, -hit.entry.updated_at.timestamp(), hit.entry.text))
    reserve = [hit for hit in hits[limit:] if is_approved(hit.entry)]
    return Ranking(hits[:limit], +omitted, vector is not None, reserve), len(items) == len(places)


def load(pools: Sequence[Pool], places: NDArray[np.intp], *, checked: bool = True) -> dict[int, Item]:
    """Returns the items at some places of the pools, laid end to end, except those whose entry has changed."""
    items, cached, start = dict[int, Item](), list[int](), 0
    for pool in pools:
        own = places[(places >= start) & (places < start + len(pool.written))].tolist()
        items |= {at: item for at, item in zip(own, pool.load([at - start for at in own]), strict=True) if item}
        cached += own if pool.is_cached and checked else []
        start += len(pool.written)
    current = still_current([items[at].entry for at in cached])
    changed = {at for at, is_current in zip(cached, current, strict=True) if not is_current}
    return {at: item for at, item in items.items() if at not in changed}


def _recency(written: NDArray[np.float64], now: datetime) -> NDArray[Any]:
    """Returns a bonus for recent writes, small enough to decide only near-ties. It changes only by whole days."""
    days = np.maximum((now.timestamp() - written) // (24 * 60 * 60), 0)
    return RECENCY * np.exp2(-days / HALF_LIFE_DAYS)
