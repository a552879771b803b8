"""Ranks entries by how likely a correction is to be about each, and works out the edit that it would mean there."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from corrections.capture import cues
from corrections.capture.shorthand import respelt, spelt_out
from corrections.capture.speech import Speech
from corrections.capture.values import Edit, is_stated, swap_values
from corrections.capture.words import swap_words, turn_round
from corrections.comparison.inference import topic_words
from corrections.comparison.neighbours import SAME_RULE
from corrections.comparison.values import values_in
from memgov.store.embedder import Embedder
from memgov.store.words import terms

LONGEST = 1000  # characters of each of a correction's parts that are read
CLOSE = 1.5  # entries whose scores are this near are as likely as each other
# A score of zero or more is an entry that the correction is about. `benchmarks.corrections --fit` gives these.
WEIGHTS = {
    "start": -2.35,
    "cosine": 3.84,
    "cosine_of_answer": 1.31,
    "lead": 10.62,
    "keywords": 0.7,
    "keyword_lead": 4.15,
    "answer_has_other_value": -3.74,
    "answer_is_blank": -1.51,
    "edit": 0.21,
}


@dataclass(frozen=True)
class Candidate:
    text: str
    prior: float  # added to its score, for what the manifest and the caller say of it


class Matcher:
    """Holds one correction, spelt out, with the entries that it may be about. It touches no database."""

    def __init__(
        self, text: str, question: str, answer: str, candidates: Sequence[Candidate], embedder: Embedder | None
    ) -> None:
        self.candidates, self.embedder = candidates, embedder
        self._embed = lru_cache(None)(embedder.embed) if embedder else None
        self.edit_of = lru_cache(None)(self._edit_of)
        self.question, self.answer = (spelt_out(each[:LONGEST]) for each in (question, answer))
        context = [self.question, self.answer, *(each.text for each in candidates)]
        self.speech = Speech(respelt(spelt_out(text[:LONGEST]), context, self.is_word))
        self.had_no_answer = bool(cues.NO_ANSWER.search(self.answer))

    def is_word(self, word: str) -> bool:
        return self.embedder.knows(word) if self.embedder else len(word) < 7

    def cosine(self, one: str, other: str) -> float:
        """Returns how alike two texts are. With no model, shared words stand in for meaning."""
        if not (one and other):
            return 0
        if self._embed:
            return float(self._embed(one) @ self._embed(other))
        ours, theirs = ({word.stem for word in topic_words(each)} for each in (one, other))
        return min(0.15 + len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1), 0.9)

    def _edit_of(self, entry: str) -> Edit | None:
        value = swap_values(self.speech, entry, self.question)
        if value and value.score >= 1:
            return value
        words = swap_words(self.speech, entry, self.question, self.is_word, self.cosine)
        return max(filter(None, [value, words, turn_round(self.speech, entry)]), key=lambda e: e.score, default=None)

    @cached_property
    def signs(self) -> list[dict[str, float]]:
        """Measures, for each candidate, the evidence that the correction is about it. `WEIGHTS` adds it up."""
        text, answer = self.speech.text, "" if self.had_no_answer else self.answer
        whole, texts = " ".join(filter(None, [self.question, answer, text])), [each.text for each in self.candidates]
        stems = [{word.stem for word in topic_words(each)} for each in texts]
        holding, said = Counter(stem for each in stems for stem in each), set(terms(whole))
        keywords = [
            sum(1 / math.sqrt(holding[stem]) for stem in each & said) / math.sqrt(len(each) or 1) for each in stems
        ]
        cosines = [self.cosine(whole, each) for each in texts]
        answered = list(filter(is_stated, values_in(answer)))
        answered += [value for value, mention in self.speech.values if answered and mention.stress]
        signs = []
        for entry, cosine, keyword in zip(texts, cosines, keywords, strict=True):
            held = list(filter(is_stated, values_in(entry)))
            edit = self.edit_of(entry) if cosine > max(cosines) - 0.25 or keyword == max(keywords) else None
            signs.append(
                {
                    "start": 1,
                    "cosine": cosine,
                    "cosine_of_answer": self.cosine(answer, entry),
                    "lead": cosine - max(0.5, *cosines),
                    "keywords": min(keyword, 1.5),
                    "keyword_lead": keyword - max(0.5, *keywords),
                    "answer_has_other_value": bool(answered) and not any(each.is_in(answered) for each in held),
                    "answer_is_blank": self.had_no_answer,
                    "edit": max(min(edit.score, 7), 0) if edit else 0,
                }
            )
        return signs

    def _score(self, at: int) -> float:
        candidate = self.candidates[at]
        is_bare = not (self.question or self.answer or topic_words(self.speech.statement))
        if is_bare and (edit := self.edit_of(candidate.text)):
            # For a bare "no, 45 days" only the manifest speaks, or else the old value beside the new one.
            return candidate.prior + edit.score - (4 if candidate.prior > 0 else 8)
        return sum(WEIGHTS[name] * sign for name, sign in self.signs[at].items()) + candidate.prior

    @cached_property
    def ranked(self) -> list[tuple[float, int]]:
        """Returns the score and position of each candidate, the likeliest first."""
        ranked = sorted(((self._score(at), at) for at in range(len(self.candidates))), key=lambda each: -each[0])
        if not ranked:
            return []
        # Of entries that are as likely and state one rule, the shortest is the rule itself and the rest apply it.
        best, top = ranked[0]
        same = [top, *(at for score, at in ranked[1:] if score > best - CLOSE and self.state_one_rule(top, at))]
        first = min(same, key=lambda at: len(self.candidates[at].text.split()) // 4 - self.candidates[at].prior)
        return [(best, first), *(each for each in ranked if each[1] != first)]

    def state_one_rule(self, one: int, other: int) -> bool:
        """Says whether the correction would take the same words out of two entries on the same subject."""
        texts = self.candidates[one].text, self.candidates[other].text
        ours, theirs = map(self.edit_of, texts)
        if not (ours and theirs):
            return False
        is_same = terms(ours.old) == terms(theirs.old) or any(
            v.is_in(values_in(theirs.old)) for v in values_in(ours.old)
        )
        rest = texts[0].replace(ours.old, ""), texts[1].replace(theirs.old, "")
        shared = set.intersection(*({word.stem for word in topic_words(each)} for each in rest))
        return is_same and self.cosine(*rest) >= (SAME_RULE if shared else 0.5)
