"""Ranks entries for a question: cosine + 0.2 x BM25 over the question's best BM25."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from django.utils import timezone
from pydantic import AfterValidator, Field, StrictInt

from memgov.core.inputs import Input, Time
from memgov.gateway import filters
from memgov.gateway.shelves import Shelf
from memgov.store import embedder
from memgov.store.content import NoSubject, Text
from memgov.store.embedder import Embedding
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.words import terms

KEYWORD_WEIGHT = 0.2


class Search(Input):
    query: Text
    scopes: Annotated[list[str], Field(min_length=1, max_length=200)] | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=200)] = 10
    min_score: Annotated[float, Field(strict=True)] | None = None
    filter: Annotated[dict[str, Any], AfterValidator(filters.check)] | None = None
    kinds: Annotated[list[Kind], Field(min_length=1)] | None = None
    subject: NoSubject = None
    purpose: NoSubject = None
    as_of: Time | None = None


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
    entry: Entry
    score: float


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    omitted: Counter[str]  # how many entries were left out, by reason


def rank(shelves: Sequence[Shelf], question: Question, search: Search) -> Ranking:
    omitted = Counter(quarantined=sum(shelf.quarantined for shelf in shelves))
    shelves = [shelf for shelf in shelves if shelf.items]
    if not shelves:
        return Ranking([], +omitted)

    entries = [item.entry for shelf in shelves for item in shelf.items]
    now = timezone.now()
    reasons = [_why_left_out(entry, search, now) for entry in entries]
    omitted.update(reason for reason in reasons if reason)
    eligible = np.array([reason is None for reason in reasons])

    scores = np.concatenate([shelf.bm25(question.terms) for shelf in shelves]) * eligible
    scores /= scores.max() or 1
    cuts = []
    if question.vector is None:
        cuts.append(("no_match", scores == 0))
    else:
        scores = np.concatenate([shelf.cosines(question.vector) for shelf in shelves]) + KEYWORD_WEIGHT * scores
    scores = scores.astype(float).round(5)
    if search.min_score is not None:
        cuts.append(("below_min_score", scores < search.min_score))
    for reason, cut in cuts:
        omitted[reason] = int((cut & eligible).sum())
        eligible &= ~cut

    positions = np.flatnonzero(eligible)
    omitted["over_limit"] = len(positions) - search.limit
    if len(positions) > search.limit:
        positions = positions[scores[positions] >= np.partition(scores[positions], -search.limit)[-search.limit]]
    # Ties go by text, so that a replay and the read after publication agree.
    hits = sorted((Hit(entries[at], float(scores[at])) for at in positions), key=lambda h: (-h.score, h.entry.text))
    return Ranking(hits[: search.limit], +omitted)


def _why_left_out(entry: Entry, search: Search, now: datetime) -> str | None:
    if entry.expires_at and entry.expires_at <= (search.as_of or now):
        return "expired"
    if search.kinds and entry.kind not in search.kinds:
        return "other_kind"
    if search.filter and not filters.matches(entry.data, search.filter):
        return "filtered"
    return None
