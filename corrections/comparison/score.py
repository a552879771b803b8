"""Weighs the evidence that two statements conflict. A score of zero or more is a conflict.

The weights began as a logistic regression on benchmarks/data/conflicts-development.jsonl and the default model. They
were rounded, and raised for signs that are rare there but sure. `benchmarks/conflicts.py` measures a change to them.
"""

from corrections.comparison.difference import AMOUNTS, Difference
from corrections.comparison.statement import Part, Word
from memgov.core.caches import text_cache
from memgov.store.embedder import Embedder

START = -3.6
CLOSENESS = 5.0
RIVALRY = 4.0
USUAL_RIVALRY = 0.3
SURE_RIVALRY = 0.7
LONGEST_PHRASE = 8  # words
LONGEST_PHRASE_TEXT = 100  # characters


def conflict_score(difference: Difference, closeness: float, embedder: Embedder | None) -> float:
    signs = (
        (-4.0, difference.is_other_case),
        (-4.0, difference.announces_addition),
        (-3.5, difference.has_other_subject),
        (-2.5, difference.only_adds_detail),
        (-2.5, difference.shares_only_names),
        (-2.0, difference.agrees_on_numbers),
        (-0.7, difference.only_one_has_amount),
        (+1.0, difference.is_one_swap),
        (+1.0, difference.is_new_holder),
        (+1.8, difference.announces_change),
    )
    score = START + CLOSENESS * closeness + sum(weight for weight, is_seen in signs if is_seen)
    # The model is asked only where its answer could change the verdict.
    is_open = -RIVALRY * SURE_RIVALRY <= score < 0
    return score + RIVALRY * _rivalry(difference, embedder if is_open else None)


def _rivalry(difference: Difference, embedder: Embedder | None) -> float:
    """How far the words that differ are of one kind. Two cities are rivals; a city and a hobby are not."""
    if not (difference.dropped and difference.added):
        return SURE_RIVALRY if difference.is_opposite or difference.is_one_swap else USUAL_RIVALRY
    if difference.has_other_subject:
        return USUAL_RIVALRY
    if embedder:
        return float(_embed(embedder, _phrase(difference.dropped)) @ _embed(embedder, _phrase(difference.added)))
    has_rival_values = difference.both_have_own(*AMOUNTS) or difference.both_have_own(Part.TIME)
    return SURE_RIVALRY if has_rival_values else USUAL_RIVALRY


_embed = text_cache(Embedder.embed)


def _phrase(words: list[Word]) -> str:
    return " ".join(word.text for word in words[:LONGEST_PHRASE])[:LONGEST_PHRASE_TEXT]
