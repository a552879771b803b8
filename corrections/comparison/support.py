"""Judges whether the passages of a source support a statement, contradict it, or do not say."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from corrections.comparison import exact
from corrections.comparison.inference import Models, logit
from corrections.comparison.sentences import clauses_of, condition_words, is_exception, refers_back, statements_of
from corrections.comparison.values import values_in

Result = Literal["supported", "contradicted", "not_found"]

INFERRED = 4  # how many of the nearest sentences the entailment model reads
ON_TOPIC = 0.65  # the closeness from which a sentence can contradict a statement
CLEAR_LEAD = 1.0  # by which a sentence with another value must outscore one that has the statement's own
# A score of zero or more is support. `python -m benchmarks.sources --fit` gives these weights.
WEIGHTS = {
    "start": -0.3,
    "entailed": 0.5,
    "contradicted": -0.4,
    "contradicted_in_context": -0.1,
    "entails_back": 0.57,
    "closeness": 1.5,
    "new_words": -0.27,
    "kept_words": 0.7,
    "has_value": 0.6,
}
_NUMBERING = re.compile(r"(?:^|(?<=> ))(?:Section |Chapter |Part )?\d+(?:\.\d+)*[.:)]? ")
NOT_FOUND = "No passage of the source says this."
DROPS_CONDITION = "The source puts a condition, limit or exception on this rule, and that is left out."


@dataclass(frozen=True)
class Excerpt:
    """An excerpt is one sentence of a passage, which a search found."""

    passage: Any  # it has a text, a heading and is_row
    sentences: list[str]
    position: int
    closeness: float

    @property
    def sentence(self) -> str:
        return self.sentences[self.position]

    @property
    def in_context(self) -> str:
        around = self.sentences[max(self.position - 1, 0) : self.position + 2]
        return " ".join([f"{self.passage.heading.rpartition(' > ')[2]}.", *around]).removeprefix(". ")

    def mismatch(self, statement: str) -> exact.Mismatch | None:
        # The numbers of sections and clauses are left out, or they would pass for values.
        heading, text = _NUMBERING.sub("", self.passage.heading), " ".join(self.sentences)
        previous = self.sentences[self.position - 1] if self.position and refers_back(self.sentence) else ""
        setting = f"{heading}. {text if self.passage.is_row else previous}"
        return exact.value_mismatch(statement, self.sentence, setting, f"{heading}. {text}")


@dataclass(frozen=True)
class Judgement:
    statement: str
    result: Result
    reason: str  # it quotes neither text, since agents read it and may not read the source
    excerpt: Excerpt | None = None
    ours: str = ""  # the words of the statement that differ
    theirs: str = ""  # and those of the passage


Search = Callable[[str], list[Excerpt]]


def _clause_about(statement: str, sentence: str, models: Models) -> str:
    def fit(clause: str) -> float:
        shared = sum(value.is_in(values_in(clause)) for value in values_in(statement) if not value.is_implied)
        return models.cosine(statement, clause) + models.infer(clause, statement).entailment / 2 + shared / 4

    clauses = clauses_of(sentence)
    return max(clauses, key=fit) if len(clauses) > 1 else sentence


def signs_of_support(statement: str, excerpt: Excerpt, models: Models) -> dict[str, float]:
    """Measures the evidence that an excerpt says what the statement says. `WEIGHTS` adds it up."""
    claim = exact.with_values_spelt_as_in(excerpt.passage.text, statement)
    clause = _clause_about(claim, excerpt.sentence, models)
    narrow, alone, wide = (models.infer(each, claim) for each in (clause, excerpt.sentence, excerpt.in_context))
    backward = models.infer(claim, clause)
    return {
        "start": 1,
        "entailed": logit(max(narrow.entailment, alone.entailment, wide.entailment)),
        "entails_back": logit(backward.entailment),
        "contradicted": logit(max(narrow.contradiction, alone.contradiction)),
        "contradicted_in_context": logit(wide.contradiction),
        "closeness": excerpt.closeness,
        "new_words": sum(each < 0.5 for each in models.matches(claim, excerpt.in_context)),
        "kept_words": fmean(models.matches(clause, claim) or [1.0]),
        "has_value": any(not each.is_implied for each in values_in(claim)),
    }


def _score(statement: str, excerpt: Excerpt, models: Models) -> float:
    return sum(WEIGHTS[name] * sign for name, sign in signs_of_support(statement, excerpt, models).items())


def judge_statement(statement: str, text: str, excerpts: Sequence[Excerpt], models: Models) -> Judgement:
    """Judges one statement of a text against the excerpts nearest to it, which come nearest first."""
    agreeing, differing = [], []
    # A capital at the start of a sentence marks a name only if the source has that word as one.
    opens_with_name = any(
        statement.startswith(f"{name.text} ") for each in excerpts for name in exact.names_in(each.sentence)
    )
    for place, excerpt in enumerate(excerpts):
        mismatch = excerpt.mismatch(f"so {statement}" if opens_with_name else statement)
        if mismatch is None and place < INFERRED:
            agreeing.append((_score(statement, excerpt, models), excerpt))
        elif mismatch and mismatch.theirs and excerpt.closeness >= ON_TOPIC:
            # If the statement with this sentence's value is what the sentence says, then its own value is wrong.
            mended = statement.replace(mismatch.ours, mismatch.theirs)
            differing.append((_score(mended, excerpt, models), excerpt, mismatch))
    score, best = max(agreeing, key=lambda each: each[0], default=(-math.inf, None))
    if differing:
        lead, rival, mismatch = max(differing, key=lambda each: each[0])
        if lead > (score + CLEAR_LEAD if score >= 0 else -CLEAR_LEAD):
            return _differs(statement, mismatch, rival)
    least = max(ON_TOPIC, best.closeness + 0.15) if best and score >= 0 else ON_TOPIC
    for excerpt in (
        each for each in excerpts[:2] if each.closeness >= least and not (score >= 0 and is_exception(each.sentence))
    ):
        if _is_contradicted(statement, _clause_about(statement, excerpt.sentence, models), models):
            return Judgement(statement, "contradicted", "The source says otherwise.", excerpt)
    if best and score >= 0:
        return _read_closely(statement, text, best, models)
    return Judgement(statement, "not_found", NOT_FOUND, excerpts[0] if excerpts else None)


def _is_contradicted(statement: str, sentence: str, models: Models) -> bool:
    """The model calls any two unrelated rules a contradiction, so they must also share most of their words."""
    is_same_matter = fmean(models.matches(statement, sentence) or [0]) > 0.6
    doubt = max(models.infer(sentence, statement).contradiction, models.infer(statement, sentence).contradiction)
    return is_same_matter and doubt > (0.3 if exact.reversed_word(statement, sentence) else 0.8)


def _differs(statement: str, mismatch: exact.Mismatch, excerpt: Excerpt) -> Judgement:
    reason = f"The source gives a different {mismatch.what}."
    return Judgement(statement, "contradicted", reason, excerpt, mismatch.ours, mismatch.theirs)


def _read_closely(statement: str, text: str, excerpt: Excerpt, models: Models) -> Judgement:
    """Looks for what the model misses in a sentence that seems to support the statement."""
    sentence = excerpt.sentence
    if (word := exact.reversed_word(statement, sentence)) and models.infer(sentence, statement).entailment < 0.9:
        return Judgement(statement, "contradicted", "The source says the opposite.", excerpt, word, word)
    if misplaced := exact.misplaced_value(statement, sentence, models):
        return _differs(statement, misplaced, excerpt)
    left_out = exact.dropped_condition(_clause_about(statement, sentence, models), text, models)
    for following in filter(is_exception, excerpt.sentences[excerpt.position + 1 : excerpt.position + 2]):
        is_denied = not condition_words(text) & {"unless", "except"} and _is_contradicted(statement, following, models)
        if is_denied or fmean(models.matches(following, text) or [1]) < 0.6:
            left_out = left_out or following
    if left_out:
        return Judgement(statement, "not_found", DROPS_CONDITION, excerpt, theirs=left_out)
    return Judgement(statement, "supported", "A passage of the source says this.", excerpt)


def excerpts_for(text: str, search: Search) -> Iterator[tuple[str, list[Excerpt]]]:
    """Yields each statement with the nearest excerpts. The statement before it helps to say what it is about."""
    previous = ""
    for statement in statements_of(text):
        found = [*search(statement), *(search(f"{previous} {statement}")[:2] if previous else ())]
        nearest = {(id(each.passage), each.position): each for each in sorted(found, key=lambda each: each.closeness)}
        yield statement, sorted(nearest.values(), key=lambda each: -each.closeness)
        previous = statement


def judge_text(text: str, search: Search, models: Models) -> list[Judgement]:
    return [judge_statement(statement, text, found, models) for statement, found in excerpts_for(text, search)]


def removed_statements(old: str, remaining: Sequence[str], search: Search, models: Models) -> list[Judgement]:
    """Returns the statements of an old text that the source still supports, and that no remaining text makes."""

    def remains(statement: str) -> bool:
        spelt = (exact.with_values_spelt_as_in(statement, text) for text in remaining)
        return any(statement in text or models.infer(text, statement).entailment > 0.3 for text in spelt)

    lost = ((statement, found) for statement, found in excerpts_for(old, search) if not remains(statement))
    judged = (judge_statement(statement, old, found, models) for statement, found in lost)
    return [each for each in judged if each.result == "supported"]
