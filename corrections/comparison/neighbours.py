"""Judges which of a scope's nearest entries a text conflicts with. Each pair is read in the light of the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from corrections.comparison import exact
from corrections.comparison.difference import Difference
from corrections.comparison.inference import Models, logit, topic_words
from corrections.comparison.judge import Relation, relate, why_conflict, why_similar
from corrections.comparison.score import conflict_score
from corrections.comparison.statement import Part, statement_of
from corrections.comparison.values import Value, values_in
from memgov.store.embedder import Embedder
from memgov.store.words import terms

LEAST_COSINE = 0.28
POSSIBLE = -3.0  # a score from here to zero is a conflict that is shown and does not block
HOPELESS = -5.0  # a score by words below which the entailment model is not asked
SAME_RULE = 0.33  # the cosine, without their values, from which two texts with one value state one rule
USUAL_BEST = 0.65  # so that in a small scope a distant entry gains nothing by being the nearest
LONGEST = 600  # characters; longer texts are compared by their words alone
STATES_OLD_VALUE = "It still states the value that this card changes."
# A score of zero or more is a conflict. `python -m benchmarks.conflicts --fit` gives these weights.
BY_WORDS = {
    "start": -1.77,
    "cosine": 0.23,
    "lead": 4.83,
    "wording": 0.6,
    "shared_words": 0.41,
    "states_old_value": 3.74,
    "other_value": 1.96,
    "distance": -2.06,
    "other_value_for_other_name": -3.28,
    "no_values": 1.48,
    "cosine_with_old_value": 3.58,
}
WITH_ENTAILMENT = {
    "start": -2.69,
    "cosine": 1.26,
    "lead": 3.21,
    "wording": 0.53,
    "shared_words": 0.48,
    "states_old_value": 3.35,
    "other_value": 1.08,
    "distance": -2.28,
    "other_value_for_other_name": -2.98,
    "no_values": 0.69,
    "contradiction": 0.33,
    "mutual_contradiction": 0.07,
    "contradiction_but_for_value": -0.37,
    "new_contradiction": 0.32,
    "cosine_with_old_value": 3.81,
}


@dataclass(frozen=True)
class Neighbour:
    text: str
    cosine: float
    cosine_to_old: float = 0  # to the text that the new one replaces


def _stated(text: str) -> list[Value]:
    return [value for value in values_in(text) if not value.is_implied]


def _weigh(signs: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weights[name] * sign for name, sign in signs.items())


def _distance(value: Value, rival: Value) -> float:
    """Returns how far apart two amounts are. A rule may go from 30 days to 14, and seldom to 15 minutes."""
    if isinstance(value.number, str) or isinstance(rival.number, str) or value.number == rival.number:
        return 0
    ours, theirs = (abs(each.number * each.size) or 1 for each in (value, rival) if not isinstance(each.number, str))
    return min(abs(math.log(ours / theirs)) + (value.is_working != rival.is_working), 3)


@dataclass
class Neighbourhood:
    """A new text, with the text that it replaces, if any, and the stored texts that are nearest to either."""

    text: str
    old: str
    neighbours: Sequence[Neighbour]
    embedder: Embedder | None
    models: Models | None = None  # only a worker has these

    @cached_property
    def _names(self) -> set[str]:
        """Collects the names in all the texts, so that one which opens a sentence is known too."""
        texts = (self.text, self.old, *(each.text[:LONGEST] for each in self.neighbours))
        codes = (value for text in texts for value in values_in(text) if value.kind == "code")
        return {
            term for each in (*codes, *(n for text in texts for n in exact.names_in(text))) for term in terms(each.text)
        }

    def _changed_in(self, old: str) -> list[Value]:
        """Returns the values and names of an old text that the new one does not have."""
        said = set(terms(self.text))
        names = [name for name in exact.names_in(old) if not set(terms(name.text)) <= said]
        return [value for value in _stated(old) if not value.is_in(values_in(self.text))] + names

    def _states(self, values: Sequence[Value], text: str) -> bool:
        return any(value.is_in([*_stated(text), *exact.names_in(text)]) for value in values)

    def signs(self, neighbour: Neighbour) -> dict[str, float]:
        """Measures the evidence that the neighbour conflicts with the new text. The weights add it up."""
        new, stored, cosine = self.text, neighbour.text, neighbour.cosine
        ours, theirs = _stated(new), _stated(stored)
        pairs = [(v, r) for v in ours if not v.is_in(theirs) for r in exact.rivals_of(v, ours, theirs)[:1]]
        difference = Difference(statement_of(stored), statement_of(new))
        our_terms, their_terms = set(terms(new)), set(terms(stored))
        other_names = self._names & our_terms - their_terms and self._names & their_terms - our_terms
        is_stale = self._states(self._changed_in(self.old), stored)
        signs: dict[str, float] = {
            "start": 1,
            "cosine": cosine,
            "lead": cosine - max(USUAL_BEST, self._cosine_of_old, *(each.cosine for each in self.neighbours)),
            "wording": max(min(conflict_score(difference, cosine, self.embedder), 4), -4),
            "shared_words": min(sum(word.stem in difference.old.stems for word in topic_words(new)), 6),
            "states_old_value": is_stale,
            "cosine_with_old_value": min(self._cosine_but_for_values(self.old, stored), 0.5) if is_stale else 0,
            "other_value": bool(pairs),
            "distance": min((_distance(*pair) for pair in pairs), default=0),
            "other_value_for_other_name": bool(pairs and other_names),
            "no_values": not (ours or theirs),
        }
        if self.models and _weigh(signs, BY_WORDS) > HOPELESS:
            spelt = mended = exact.with_values_spelt_as_in(stored, new)
            for value, rival in pairs[:2]:
                mended = mended.replace(value.text, rival.text)
            now = self._contradictions(spelt, stored)
            signs["contradiction"] = max(now)
            signs["mutual_contradiction"] = min(now)
            # If they would agree but for the value, they are one rule. If not, they are about different things.
            signs["contradiction_but_for_value"] = max(self._contradictions(mended, stored)) if pairs else 0
            signs["new_contradiction"] = min(now) - min(self._contradictions(self.old, stored)) if self.old else 0
        return signs

    @cached_property
    def _cosine_of_old(self) -> float:
        model = self.embedder
        return float(model.embed(self.text) @ model.embed(self.old)) if self.old and model else 0

    def _cosine_but_for_values(self, *texts: str) -> float:
        """Returns how alike two texts are without their values, since "30 days" alone makes any two look alike."""
        assert self.embedder
        bare = (reduce(lambda text, value: text.replace(value.text, ""), _stated(text), text) for text in texts)
        return float(np.dot(*map(self.embedder.embed, bare)))

    def _contradictions(self, one: str, other: str) -> list[float]:
        assert self.models
        return [logit(self.models.infer(*pair).contradiction) for pair in ((one, other), (other, one))]

    def is_scored(self, neighbour: Neighbour) -> bool:
        """Says whether the weights suit the pair: they are for short texts that the embedding model can read."""
        is_plain = all(len(text) <= LONGEST and statement_of(text).is_latin for text in (self.text, neighbour.text))
        return self.embedder is not None and is_plain and max(neighbour.cosine, neighbour.cosine_to_old) >= LEAST_COSINE

    def _scores(self) -> dict[Neighbour, float]:
        signs = {each: self.signs(each) for each in self.neighbours if self.is_scored(each)}
        scores = {
            at: _weigh(each, WITH_ENTAILMENT if "contradiction" in each else BY_WORDS) for at, each in signs.items()
        }
        for each in (each for each in scores if signs[each]["states_old_value"]):  # another rule may share the value
            scores[each] = min(scores[each], 10 * (self._cosine_but_for_values(self.old, each.text) - SAME_RULE))
        # An addition names no old text, but the entry that it most clearly overrules shows which value has changed.
        overruled = max(scores, key=scores.__getitem__, default=None)
        if overruled and scores[overruled] > 0 and not self.old:
            ours = _stated(self.text)
            changed = [value for value in self._changed_in(overruled.text) if any(map(value.competes_with, ours))]
            for each in scores:
                if each != overruled and self._states(changed, each.text):
                    scores[each] = max(
                        scores[each], 10 * (self._cosine_but_for_values(overruled.text, each.text) - SAME_RULE)
                    )
        return scores

    def relations(self) -> list[Relation | None]:
        """Returns an answer for each neighbour, with None for an unrelated one."""
        if not self.neighbours:
            return []
        texts, cosines = [each.text for each in self.neighbours], [each.cosine for each in self.neighbours]
        plain, scores = relate(self.text, texts, cosines if self.embedder else None, self.embedder), self._scores()
        pairs = zip(self.neighbours, plain, strict=True)
        return [
            self._relation(each, relation, scores[each]) if each in scores else relation for each, relation in pairs
        ]

    def _relation(self, neighbour: Neighbour, by_wording: Relation | None, score: float) -> Relation | None:
        difference = Difference(statement_of(neighbour.text), statement_of(self.text))
        if (by_wording and by_wording.kind == "duplicate") or difference.is_exchange:
            return by_wording
        has_same_words = not any(word.part in (Part.PLAIN, Part.NAME) for word in difference.dropped + difference.added)
        mismatch = exact.value_mismatch(self.text, neighbour.text, "", "")
        if (
            has_same_words
            and ((mismatch and mismatch.theirs) or difference.is_opposite)
            and not difference.is_other_case
        ):
            score = max(score, 2)
        strength = 0.5 + math.atan(score / 2) / math.pi
        is_stale = self._states(self._changed_in(self.old), neighbour.text)
        conflict = Relation("conflict", STATES_OLD_VALUE if is_stale else why_conflict(difference), strength)
        if score >= 0:
            return conflict
        if score >= POSSIBLE and self.models:
            has_other_value = is_stale or (mismatch and mismatch.theirs)
            if has_other_value or max(self._contradictions(self.text, neighbour.text)) > -1:
                return replace(conflict, is_sure=False)
        if is_stale:  # it may be another rule with the same value, so it is only offered
            return Relation("similar", STATES_OLD_VALUE, max(strength, 0.49))
        return by_wording and Relation("similar", why_similar(difference), strength)
