"""Ranks entries for a question: cosine + 0.2 x BM25 over the question's best BM25, and a little for standing."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, StrictBool, StrictInt

from memgov.core.inputs import Time
from memgov.gateway import filters
from memgov.gateway.shelves import Indexed, Shelf, bm25
from memgov.store import embedder
from memgov.store.content import Naming, Tag, Text, without_fields
from memgov.store.embedder import Embedding
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level
from memgov.store.passages import Passage
from memgov.store.queries import hidden_fields, is_addressed_to
from memgov.store.subjects import NOBODY, Admission, about_of
from memgov.store.words import terms
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_zone

KEYWORD_WEIGHT = 0.2
AUTHORITY: dict[str, float] = {Level.SHARED: 0.02, Level.WORKFLOW: 0.01}
RECENCY, HALF_LIFE_DAYS = 0.008, 90  # less than one step of authority
REACH = 0.04  # more than authority, recency and a rough cosine's error together
RESCORED = 500  # rough scores, besides the limit
HIDDEN = "hidden"  # and so not counted either


class Search(Naming):
    query: Text
    scopes: Annotated[list[str], Field(min_length=1, max_length=200)] | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=200)] = 10
    min_score: Annotated[float, Field(strict=True)] | None = None
    filter: Annotated[dict[str, Any], AfterValidator(filters.check)] | None = None
    kinds: Annotated[list[Kind], Field(min_length=1)] | None = None
    tags: Annotated[list[Tag], Field(min_length=1, max_length=50)] | None = None
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = None
    rerank: StrictBool = Field(False, description="Slower, and better. The server needs MEMGOV_RERANKER.")


class Question:
    """A query's terms and vector, worked out once however many times it is asked."""

    def __init__(self, text: str, known_vector: Embedding | None = None) -> None:
        self.text = text
        self._known_vector = known_vector
        self.terms = sorted(set(terms(text)))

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
    shelves: Sequence[Shelf],
    question: Question,
    search: Search,
    *,
    admission: Admission = NOBODY,
    actor: Actor | None = None,
) -> Ranking:
    """With no actor, as for a replay, only entries about a subject are hidden."""
    omitted = Counter(quarantined=sum(len(s.quarantined) for s in shelves), cold=sum(len(s.cold) for s in shelves))
    shelves = [shelf for shelf in shelves if len(shelf)]
    if not shelves:
        return Ranking([], +omitted)
    starts, sieve = list(accumulate(map(len, shelves), initial=0)), _Sieve(search, admission, actor)

    def item_at(position: int) -> Indexed:
        number = bisect_right(starts, position) - 1
        return shelves[number][position - starts[number]]

    eligible = np.concatenate([sieve.through(shelf, omitted) for shelf in shelves])
    words = bm25(shelves, question.terms) * eligible
    vector = question.vector
    words *= (1 if vector is None else KEYWORD_WEIGHT) / (words.max() or 1)
    if vector is None:
        omitted["no_match"] = int(np.count_nonzero(eligible & (words == 0)))
        eligible &= words > 0
    scores = words if vector is None else words + np.concatenate([shelf.cosines(vector) for shelf in shelves])
    positions, count = np.flatnonzero(eligible), int(np.count_nonzero(eligible))
    if count > search.limit:  # only those within reach of the last place need their exact score
        positions = positions[
            scores[positions] >= np.partition(scores[positions], -search.limit)[-search.limit] - REACH
        ]
    if vector is not None and len(positions) and any(shelf.is_rough for shelf in shelves):
        positions = positions[np.argsort(-scores[positions])[: search.limit + RESCORED]]
        scores[positions] = words[positions] + np.array([item_at(at).vector for at in positions.tolist()]) @ vector
    written = np.concatenate([shelf.column("written") for shelf in shelves])[positions]
    levels = np.array([AUTHORITY.get(shelf.scope.level, 0) for shelf in shelves])
    scores[positions] += levels[np.searchsorted(starts, positions, "right") - 1] + _recency(written, sieve.then)
    scores[positions] = scores[positions].round(5)
    if search.min_score is not None:
        omitted["below_min_score"] = int(np.count_nonzero(eligible & (scores < search.min_score)))
        positions = positions[scores[positions] >= search.min_score]
    omitted["over_limit"] = count - omitted["below_min_score"] - search.limit
    if len(positions) > search.limit:
        positions = positions[scores[positions] >= np.partition(scores[positions], -search.limit)[-search.limit]]
    # The last tie goes by text, so that a replay and the read after publication agree.
    hits = [Hit.of(item_at(at), float(scores[at])) for at in positions.tolist()]
    hits.sort(key=lambda hit: (-hit.score, -hit.entry.updated_at.timestamp(), hit.entry.text))
    return Ranking(hits[: search.limit], +omitted)


def _recency(written: NDArray[np.float64], now: datetime) -> NDArray[np.float64]:
    """Small beside relevance, so that it decides only near-ties. By whole days, so that a score holds still."""
    days = np.maximum((now.timestamp() - written) // (24 * 60 * 60), 0)
    return RECENCY * 0.5 ** (days / HALF_LIFE_DAYS)


class _Sieve:
    def __init__(self, search: Search, admission: Admission, actor: Actor | None) -> None:
        self.admission = admission
        self.search, self.actor, self.then = search, actor, search.as_of or timezone.now()
        self.zone = tenant_zone() if search.since or search.until else None

    def through(self, shelf: Shelf, omitted: Counter[str]) -> NDArray[np.bool_]:
        """Which items pass. Only those that might not are looked at one by one, and each entry left out is counted."""
        search, passing = self.search, shelf.open_to(None)
        named = self.admission.about | {about for about in [about_of(search)] if about}
        passing[[position for about in named for position in shelf.positions_about(about)]] = True
        is_filtered = search.kinds or search.tags or search.filter or self.zone
        doubtful = (
            shelf.column("limited") | shelf.column("personal") | (shelf.column("expires") <= self.then.timestamp())
        )
        reasons = {}
        for position in np.flatnonzero(passing if is_filtered else passing & doubtful).tolist():
            entry = shelf[position].entry
            if reason := self.why_left_out(entry):
                passing[position], reasons[entry.id] = False, reason
        omitted.update(reason for reason in reasons.values() if reason != HIDDEN)
        return passing

    def why_left_out(self, entry: Entry) -> str | None:
        search, actor = self.search, self.actor
        if not self.admission.admits(entry):
            return "no_basis" if about_of(entry) == about_of(search) else HIDDEN
        if (entry.audience or entry.main_only) and actor and not is_addressed_to(entry, actor):
            return HIDDEN
        if entry.expires_at and entry.expires_at <= self.then:
            return "expired"
        if search.kinds and entry.kind not in search.kinds:
            return "other_kind"
        if search.tags and not set(search.tags) <= set(entry.tags):
            return "other_tags"
        if self.zone and not self._is_in_range(entry):
            return "out_of_range"
        if search.filter:  # on what the reader would be shown, or it could find out the rest
            data = without_fields(entry.data, hidden_fields(entry.scope, actor) if actor else ())
            return None if filters.matches(data, search.filter) else "filtered"
        return None

    def _is_in_range(self, entry: Entry) -> bool:
        """By when it was last written. An episode that was written up later counts from the start of its day."""
        at = entry.updated_at
        if entry.day and entry.day != at.astimezone(self.zone).date():
            at = datetime.combine(entry.day, time(), self.zone)
        return (self.search.since or at) <= at and (self.search.until is None or at < self.search.until)
