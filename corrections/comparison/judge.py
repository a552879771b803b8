"""Turns the comparison of two statements into a verdict and a reason."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from corrections.comparison.difference import AMOUNTS, Difference
from corrections.comparison.score import conflict_score
from corrections.comparison.statement import Part, statement_of
from memgov.store.embedder import Embedder

LEAST_CLOSENESS = 0.35
TWINS_COSINE, TWINS_OVERLAP = 0.85, 0.75


@dataclass(frozen=True)
class Relation:
    kind: Literal["conflict", "duplicate", "similar"]
    reason: str  # never quotes either text, so that it can outlive their erasure
    strength: float  # from 0 to 1: duplicates, then conflicts from 0.5 up, then similar statements
    is_sure: bool = True  # a conflict that is only possible is shown, and blocks nothing


def relate(
    new: str, stored: Sequence[str], cosines: Sequence[float] | None, embedder: Embedder | None
) -> list[Relation | None]:
    """One answer for each stored text, with None for an unrelated one. `cosines` are those of `stored` to `new`."""
    statement = statement_of(new)
    known: Sequence[float | None] = [None] * len(stored) if cosines is None else cosines
    return [
        _judge(Difference(statement_of(text), statement), cosine, embedder)
        for text, cosine in zip(stored, known, strict=True)
    ]


def likeness(one: str, other: str, cosine: float | None) -> Literal["duplicate", "conflict"] | None:
    """For two live entries. Stricter than `relate`, since an owner meets each false alarm again at every review."""
    difference = Difference(statement_of(one), statement_of(other))
    if not (difference.old.words and difference.new.words):
        return None
    if difference.is_identical or difference.is_rewording:
        return "duplicate"
    by_meaning = cosine is not None and difference.old.is_latin and difference.new.is_latin
    is_close = (cosine or 0) >= TWINS_COSINE if by_meaning else difference.overlap >= TWINS_OVERLAP
    if not is_close or difference.has_other_subject or difference.is_other_case:
        return None
    differs = (
        difference.is_opposite or difference.is_exchange or difference.both_have_own(*AMOUNTS, Part.TIME, Part.NAME)
    )
    return "conflict" if differs else "duplicate"


def _judge(difference: Difference, cosine: float | None, embedder: Embedder | None) -> Relation | None:
    if not difference.old.words or not difference.new.words:
        return None
    if difference.is_identical:
        return Relation("duplicate", "They have the same words.", 1.0)
    if difference.is_rewording:
        return Relation("duplicate", "They say the same thing in slightly different words.", 0.99)
    if difference.is_exchange:
        return Relation("conflict", "They put the same things the other way round.", 0.9)
    # The model can spell out Hindi or Russian, but then finds any two sentences in that script alike.
    if cosine is None or not (difference.old.is_latin and difference.new.is_latin):
        closeness, embedder = _closeness_by_words(difference), None
    else:
        closeness = float(cosine)
    if closeness < LEAST_CLOSENESS:
        return None
    score = conflict_score(difference, closeness, embedder)
    strength = 0.5 + math.atan(score / 2) / math.pi
    if score >= 0:
        return Relation("conflict", why_conflict(difference), strength)
    return Relation("similar", why_similar(difference), strength)


def _closeness_by_words(difference: Difference) -> float:
    """Roughly the cosine that English statements with this share of words in common would have."""
    return 0.3 + 0.6 * difference.overlap if difference.overlap >= 0.2 else 0.0


def why_conflict(difference: Difference) -> str:
    if difference.is_opposite:
        return "One says the opposite of the other."
    if difference.both_have_own(Part.TIME):
        return "They give different dates or times."
    if difference.both_have_own(*AMOUNTS):
        return "They give different numbers."
    if difference.both_have_own(Part.NAME):
        return "They name different people, places or things."
    if difference.announces_change:
        return "The new one says that something has changed."
    return "They seem to give different answers to the same question."


def why_similar(difference: Difference) -> str:
    if difference.has_other_subject or difference.is_other_case:
        return "They are alike, but seem to be about different things."
    if difference.only_adds_detail:
        return "One seems to repeat the other, or to add a detail to it."
    return "They are on a similar subject."
