"""Judges whether the passages of a source support a statement, contradict it, or do not say."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import fmean
from typing import Any, Literal

from corrections.comparison import exact
from corrections.comparison.inference import Models, logit
from corrections.comparison.sentences import (
    clauses_of,
    condition_words,
    is_exception,
    parts_of,
    refers_back,
    statements_of,
)
from corrections.comparison.statement import Statement
from corrections.comparison.values import values_in
from memgov.store.words import terms

Result = Literal["supported", "contradicted", "not_found"]

INFERRED = 4  # how many of the nearest sentences the entailment model reads
ON_TOPIC = 0.65  # the closeness from which a sentence can contradict a statement
SURE = 4.0  # a score that leaves no doubt about which sentence is meant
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
SUPPORTED = "A passage of the source says this."
OTHER_SCRIPT = "No passage has these very words, and in this script the check can find nothing else."
OPPOSITE = "The source says the opposite."
ADDS_TO_IT = "The source says a part of this, and no passage says the rest."
SWAPPED = "The source says nearly this, with another word in one place."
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


def _share_of(text: str, within: str, models: Models) -> float:
    """Returns how much of a text's wording another has, from 0 to 1."""
    return fmean(models.matches(text, within) or [0])


def _is_negated(text: str) -> bool:
    return bool(Statement(text).negations)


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
    if not Statement(statement).is_latin:  # the model reads no other script, and would find any two sentences alike
        quoted = next((each for each in excerpts if terms(each.sentence) == terms(statement)), None)
        return Judgement(
            statement, "supported" if quoted else "not_found", SUPPORTED if quoted else OTHER_SCRIPT, quoted
        )
    mismatches = list(zip(excerpts, _mismatches(statement, excerpts), strict=True))
    agreeing = [(_score(statement, each, models), each) for each, mismatch in mismatches[:INFERRED] if not mismatch]
    supporting = [(score, each) for score, each in agreeing if score >= 0]
    score, best = max(supporting, key=itemgetter(0), default=(-2 * CLEAR_LEAD, None))

    # If the statement with another sentence's value is what that sentence says, then its own value is wrong.
    differing = [
        (_score(statement.replace(mismatch.ours, mismatch.theirs), each, models), _differs(statement, mismatch, each))
        for each, mismatch in mismatches
        if mismatch and mismatch.theirs and each.closeness >= ON_TOPIC
    ]
    lead, contradiction = max(differing, key=itemgetter(0), default=(-math.inf, None))
    if contradiction and lead > score + CLEAR_LEAD:
        return contradiction
    for each in excerpts[:2]:
        is_nearer = best is None or (each.closeness >= best.closeness + 0.15 and not is_exception(each.sentence))
        if (
            is_nearer
            and each.closeness >= ON_TOPIC
            and _is_contradicted(statement, _clause_about(statement, each.sentence, models), models)
        ):
            return Judgement(statement, "contradicted", "The source says otherwise.", each)
    if best is None:
        return Judgement(statement, "not_found", NOT_FOUND, excerpts[0] if excerpts else None)

    judgement = _read_closely(statement, text, best, models)
    # A looser sentence that happens to score better must not hide the conditions of the rule itself.
    rule = max((each for _, each in agreeing), key=lambda each: _share_of(statement, each.sentence, models))
    if judgement.result == "supported" and score < SURE and models.infer(rule.sentence, statement).entailment > 0.7:
        judgement = _read_closely(statement, text, rule, models)
    if judgement.result == "supported" and (added := _addition(statement, best, excerpts, models)):
        return Judgement(statement, "not_found", ADDS_TO_IT, best, ours=added)
    return judgement


def _mismatches(statement: str, excerpts: Sequence[Excerpt]) -> list[exact.Mismatch | None]:
    """A capital at the start of the statement marks a name only if the source has that word as one."""
    names = (name.text for each in excerpts for name in exact.names_in(each.sentence))
    opens_with_name = any(statement.startswith(f"{name} ") for name in names)
    return [each.mismatch(f"so {statement}" if opens_with_name else statement) for each in excerpts]


def _is_contradicted(statement: str, sentence: str, models: Models) -> bool:
    """The model calls any two unrelated rules a contradiction, so they must also share most of their words."""
    is_same_matter = _share_of(statement, sentence, models) > 0.6
    doubt = max(models.infer(sentence, statement).contradiction, models.infer(statement, sentence).contradiction)
    return is_same_matter and doubt > (0.3 if exact.reversed_word(statement, sentence) else 0.8)


def _differs(statement: str, mismatch: exact.Mismatch, excerpt: Excerpt) -> Judgement:
    reason = f"The source gives a different {mismatch.what}."
    return Judgement(statement, "contradicted", reason, excerpt, mismatch.ours, mismatch.theirs)


def _read_closely(statement: str, text: str, excerpt: Excerpt, models: Models) -> Judgement:
    """Looks for what the model misses in a sentence that seems to support the statement."""
    sentence = excerpt.sentence
    if (word := exact.reversed_word(statement, sentence)) and models.infer(sentence, statement).entailment < 0.9:
        return Judgement(statement, "contradicted", OPPOSITE, excerpt, word, word)
    clause = _clause_about(statement, sentence, models)
    if (opposite := exact.opposite_phrase(statement, clause)) and _share_of(statement, clause, models) > 0.8:
        return Judgement(statement, "contradicted", OPPOSITE, excerpt, opposite.ours, opposite.theirs)
    if misplaced := exact.misplaced_value(statement, sentence, models):
        return _differs(statement, misplaced, excerpt)
    if swapped := exact.swapped_words(exact.with_values_spelt_as_in(clause, statement), clause, models):
        return Judgement(statement, "not_found", SWAPPED, excerpt, swapped.ours, swapped.theirs)
    left_out = exact.dropped_condition(clause, text, models)
    for following in filter(is_exception, excerpt.sentences[excerpt.position + 1 : excerpt.position + 2]):
        is_denied = not condition_words(text) & {"unless", "except"} and _is_contradicted(statement, following, models)
        if is_denied or fmean(models.matches(following, text) or [1]) < 0.6:
            left_out = left_out or following
    if left_out:
        return Judgement(statement, "not_found", DROPS_CONDITION, excerpt, theirs=left_out)
    return Judgement(statement, "supported", SUPPORTED, excerpt)


def _addition(statement: str, best: Excerpt, excerpts: Sequence[Excerpt], models: Models) -> str | None:
    """Returns a part of the statement that rides along with a true one, and that no nearby sentence makes."""
    parts = parts_of(statement)
    for part in parts if len(parts) > 1 else ():
        matches = models.matches(part, f"{best.passage.heading}. {best.passage.text}")
        if sum(each < 0.55 for each in matches) < 2 or fmean(matches) > 0.65:
            continue
        # If the statement without this part is the whole of the sentence, the part cannot be a paraphrase of it.
        rest = statement.replace(part, "")
        is_spare = _share_of(best.sentence, rest, models) > 0.8 and _is_negated(rest) == _is_negated(best.sentence)
        if is_spare and not any(_score(part, each, models) >= 0 for each in excerpts[:INFERRED]):
            return part
    return None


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
