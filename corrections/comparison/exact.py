"""Finds the small differences that an entailment model reads past: a value, a name, a negation or a condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from statistics import fmean

import regex

from corrections.comparison import vocabulary
from corrections.comparison.difference import Difference
from corrections.comparison.inference import Models, topic_words
from corrections.comparison.sentences import Condition, condition_words, conditions_in, parts_of
from corrections.comparison.statement import Part, Statement
from corrections.comparison.values import Value, values_in
from memgov.store.words import terms

MOST_VALUES = 8  # of one sentence

_NAME = regex.compile(r"(?<=[\p{L}\d,)] \(?)\p{Lu}[\p{L}\d]+(?:[ -]\p{Lu}[\p{L}\d]+)*|^\p{Lu}\p{Ll}+\p{Lu}\w+")
_ADDRESS = regex.compile(r"https?://\S+[\w/]|\S+@\S+\w|\[(?:email|phone)\]|\b[\w-]+\.(?:com|net|org|io)\b")
_PERMISSION = regex.compile(r"\b(?:can|may|\w+able|eligible|entitled|allowed|accept\w*|free|if|refund\w*)\b", regex.I)
_KINDS = {
    "duration": "length of time",
    "money": "amount of money",
    "weekday": "day",
    "code": "number",
    "rate": "unit",
    "time": "time of day",
}


@dataclass(frozen=True)
class Mismatch:
    what: str  # such as "length of time"; it quotes neither text
    ours: str
    theirs: str = ""  # blank if the other text gives nothing in its place

    @classmethod
    def of(cls, value: Value, rival: Value | None = None) -> "Mismatch":
        is_unit = rival is not None and value.number == rival.number
        return cls("unit" if is_unit else _KINDS.get(value.kind, value.kind), value.text, rival.text if rival else "")


def names_in(text: str) -> list[Value]:
    """Returns the words that start with a capital inside a sentence. An abbreviation is left out: it may mean any."""
    return [
        Value("name", " ".join(terms(match[0])), match[0], match.start())
        for match in _NAME.finditer(text)
        if not (match[0].isupper() or values_in(match[0]) or match[0].split()[0].lower() in vocabulary.NEVER_NAMES)
    ]


def rivals_of(value: Value, ours: Sequence[Value], theirs: Sequence[Value]) -> list[Value]:
    """Returns the values that the other text gives in the place of one of ours, the likeliest first."""
    rivals = (each for each in theirs if value.competes_with(each) and not each.is_in(ours))
    return sorted(rivals, key=lambda each: (each.number != value.number, each.is_implied != value.is_implied))


def value_mismatch(claim: str, sentence: str, setting: str, passage: str) -> Mismatch | None:
    """Finds a value or name for which the sentence gives another, or a value that its passage does not give at all.

    `setting` is what the sentence takes for granted, such as its heading. A value that stands there is not missing.
    """
    ours, given, anywhere = values_in(claim), (*values_in(sentence), *values_in(setting)), values_in(passage)
    for value in (each for each in ours if not each.is_in(anywhere if each.is_implied else given)):
        if rivals := rivals_of(value, ours, values_in(sentence)):
            return Mismatch.of(value, rivals[0])
    said, known = set(terms(claim)), set(terms(f"{setting} {sentence}"))
    our_names = [each for each in names_in(claim) if not set(terms(each.text)) <= known]
    their_names = [each for each in names_in(sentence) if not set(terms(each.text)) <= said]
    if our_names and their_names:
        return Mismatch.of(our_names[0], their_names[0])
    missing = (Mismatch.of(each) for each in ours if not (each.is_implied or each.is_in(anywhere)))
    addresses = (Mismatch("address", each) for each in _ADDRESS.findall(claim) if each not in passage)
    return next(missing, None) or next(addresses, None)


def with_values_spelt_as_in(model_text: str, text: str) -> str:
    """Rewrites a text's values as another writes them, since the model cannot tell that 14 days are two weeks."""
    for value in {each.start: each for each in reversed(values_in(text))}.values():
        same = next((each for each in values_in(model_text) if each.equals(value) and each.kind == value.kind), None)
        if same and (same.unit != value.unit or not (same.is_implied or value.is_implied)):
            text = text[: value.start] + same.text + text[value.start + len(value.text) :]
    return text


def misplaced_value(claim: str, sentence: str, models: Models) -> Mismatch | None:
    """Finds a value that is taken from the wrong half of a sentence which gives two."""
    halves = [(value, part) for part in parts_of(sentence) for value in values_in(part) if not value.is_implied]
    for (value, part), (rival, other) in permutations(halves[:MOST_VALUES], 2):
        if part == other or rival.kind != value.kind or rival.equals(value) or value.is_in(values_in(other)):
            continue
        if not (topic_words(part[: value.start]) and topic_words(other[: rival.start])):  # "3 in towns and 1 elsewhere"
            part, other = part[value.start :], other[rival.start :]
        about = claim
        if rival.is_in(values_in(claim)):
            about = next((each for each in parts_of(claim) if value.is_in(values_in(each))), claim)
        ours = next((each for each in values_in(about) if each.equals(value)), None)
        is_lone = ours and not rival.is_in(values_in(about))
        if ours and is_lone and sum(models.matches(about, other)) > sum(models.matches(about, part)) + 0.2:
            return Mismatch.of(ours, rival)
    return None


def reversed_word(claim: str, sentence: str) -> str | None:
    """Returns a word that one text negates and the other plainly affirms."""
    for one, other in ((claim, sentence), (sentence, claim)):
        words = [word for word in Statement(one).words if word.part is Part.NEGATION or word.is_content]
        plain = [Statement(part) for part in parts_of(other)]
        for word in (word for before, word in pairwise(words) if before.text in ("not", "never", "no")):
            holding = [part for part in plain if word.stem in part.stems]
            if holding and not any(part.negations or part.stems & vocabulary.RESTRICTIONS for part in holding):
                return word.text
    return None


def _governed_by(phrases: str, text: str) -> dict[str, str]:
    """Returns each use of the phrases in a text, by the first word after it that carries meaning."""
    uses = {}
    for match in regex.finditer(rf"\b(?:{phrases})\b(?!['’]t)", text, regex.IGNORECASE):
        following = (word for word in Statement(text[match.end() :][:60]).content if word.text[-2:] != "ly")
        if word := next((word for word in following if word.text[-1].isalnum()), None):
            uses[word.stem] = match[0]
    return uses


def opposite_phrase(claim: str, sentence: str) -> Mismatch | None:
    """Finds "below" for "above", or "may" for "must", in front of the same word."""
    statements = Statement(claim), Statement(sentence)
    if bool(statements[0].negations) != bool(statements[1].negations):  # "not over" may be put as "under"
        return None
    for pair in vocabulary.OPPOSITES:
        if "may" in pair[1] and any(each.negations or "onli" in each.stems for each in statements):
            continue  # "may only" and "may not" are as strict as "must"
        for one, other in permutations(pair):
            ours, theirs = _governed_by(one, claim), _governed_by(other, sentence)
            also = _governed_by(other, claim).keys() | _governed_by(one, sentence).keys()
            for word in sorted(ours.keys() & theirs.keys() - also):
                return Mismatch("rule", ours[word], theirs[word])
    return None


def swapped_words(claim: str, clause: str, models: Models) -> Mismatch | None:
    """Finds a thing that stands in another's place, where the rest of the wording is the same."""
    difference = Difference(Statement(clause), Statement(claim))
    if len(difference.replacements) != 1 or difference.overlap < 0.7:
        return None
    theirs, ours = (
        " ".join(word.text for word in side if word.part in (Part.PLAIN, Part.NAME))
        for side in difference.replacements[0]
    )
    is_thing = all(
        regex.search(rf"\b(?:an?|the|its|their|your) {regex.escape(words)}\b", text, regex.I)
        for words, text in ((ours, claim), (theirs, clause))
    )
    is_other = (
        is_thing
        and ours
        and theirs
        and models.cosine(ours, theirs) < 0.5
        and models.infer(clause, claim).entailment < 0.6
    )
    return Mismatch("wording", ours, theirs) if is_other else None


def dropped_condition(clause: str, text: str, models: Models) -> str | None:
    """Returns a condition that the clause puts on its rule, and that the text leaves out."""
    return next((each.text for each in conditions_in(clause) if not _is_kept(each, clause, text, models)), None)


def _is_kept(condition: Condition, clause: str, text: str, models: Models) -> bool:
    rest, said = clause.replace(condition.text, " "), values_in(text)
    if values := [
        value
        for value in values_in(condition.text)
        if not value.is_implied or (value.unit and condition.kind == "amount")
    ]:
        if condition.kind == "group":  # as in "for 30 days", which the rule gives and does not ask
            return True
        # A text that is about who does a thing, or where, need not repeat the deadline for it.
        is_deadline = condition.text.lower().startswith("within") and names_in(text) and not _PERMISSION.search(rest)
        return bool(is_deadline) or any(value.is_in(said) for value in values)
    if condition.kind == "amount":
        return True
    shared = Statement(rest).stems
    matches = models.matches(
        " ".join(each.text for each in topic_words(condition.subject) if each.stem not in shared), text
    )
    if not matches or min(matches) > 0.7:
        return True
    if condition.kind == "group" and max(matches) > 0.45:
        return True
    return models.infer(text, clause).entailment > 0.5 or fmean(matches) > (
        0.5 if condition_words(text) - condition_words(rest) else 0.8
    )
