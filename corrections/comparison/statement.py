"""Reads a text as a row of words, each with the part that it plays."""

import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

import regex

from corrections.comparison import vocabulary
from memgov.core.caches import text_cache
from memgov.store.words import terms

# Signs that carry meaning are kept: -5 is not 5, 1.5 is not 15, $5 is not €5, and C++ is not C#.
_TOKEN = regex.compile(
    r"(?:(?<!\S)-|\b[a-z])?\d+(?:[.,:]\d+)*(?: ?[ap]m\b)?|[\p{L}\p{M}]+[+#]*|!=|[\p{Sc}\p{So}%<>=≤≥≠]",
    regex.IGNORECASE,
)
_SEPARATOR = regex.compile(r" |,(?=\d{3}(?!\d))")
_CONTRACTED_NOT = regex.compile(r"\b(?:(can)(?:no|['’])t|won['’]t|(\p{L}{2,6})n['’]t)\b", regex.IGNORECASE)
_LATIN = regex.compile(r"\p{Latin}+")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
LONGEST_SUBJECT = 8


class Part(Enum):
    FUNCTION = auto()
    NEGATION = auto()
    CHANGE = auto()
    NUMBER = auto()
    PERIOD = auto()
    TIME = auto()
    NAME = auto()
    PLAIN = auto()


@dataclass(frozen=True)
class Word:
    text: str
    stem: str
    part: Part

    @property
    def is_content(self) -> bool:
        return self.part not in (Part.FUNCTION, Part.NEGATION, Part.CHANGE)


class Statement:
    def __init__(self, text: str) -> None:
        spelled_out = _CONTRACTED_NOT.sub(_spell_out, unicodedata.normalize("NFKC", text))
        tokens = _TOKEN.findall(spelled_out)
        read = {token: _read(token) for token in set(tokens)}
        self.words = [word for token in tokens for word in read[token]]
        self.content = [word for word in self.words if word.is_content]
        self.stems = {word.stem for word in self.words}
        self.subject = _subject_of(self.words)
        self.negations = sum(word.part is Part.NEGATION or word.text in vocabulary.ENDINGS for word in self.words)
        self.is_latin = 2 * len("".join(_LATIN.findall(text))) >= len("".join(_LETTERS.findall(text)))

    def stems_of(self, *parts: Part) -> set[str]:
        return {word.stem for word in self.words if word.part in parts}

    def missing_from(self, other: "Statement") -> list[Word]:
        return [word for word in self.content if word.stem not in other.stems]


@text_cache
def statement_of(text: str) -> Statement:
    """Returns a statement that is shared, for a text that is compared with many others."""
    return Statement(text)


def _subject_of(words: list[Word]) -> list[Word]:
    """A guess, with no parser: the words before an auxiliary, or else before the first that looks like a verb."""
    opening = [word for word in words[: LONGEST_SUBJECT + 1] if word.part is not Part.CHANGE]
    if not opening or opening[0].text in vocabulary.PRONOUNS or opening[0].part is Part.NEGATION:
        return []
    for place, word in enumerate(opening):
        if word.text in vocabulary.AUXILIARIES:
            return [each for each in opening[:place] if each.is_content]
    subject: list[Word] = []
    for word in opening:
        is_verb = word.part is Part.PLAIN and word.text.endswith(("s", "ed"))
        if subject and word.text != "s" and (is_verb or not word.is_content or subject[-1].text.endswith("s")):
            break
        if word.is_content:
            subject.append(word)
    return subject[:3]


def _spell_out(match: regex.Match[str]) -> str:
    return f"{match[1] or match[2] or 'will'} not"


@text_cache
def _read(token: str) -> list[Word]:
    text = token.casefold()
    if text in vocabulary.NUMBERS:
        return [Word(text, str(vocabulary.NUMBERS[text]), Part.NUMBER)]
    if any(map(str.isdecimal, text)):
        return [Word(text, _SEPARATOR.sub("", text), Part.NUMBER)]
    if synonym := vocabulary.SYNONYMS.get(text):
        return [Word(text, synonym, _part_of(synonym))]
    stems = terms(text)
    if len(stems) > 1:  # a script with no spaces, in which each character stands for a word
        return [Word(each, each, _part_of(each)) for each in text]
    return [Word(text, stems[0] if stems and text[-1] not in "+#" else text, _part_of(token))]


def _part_of(token: str) -> Part:
    text = token.casefold()
    if text in vocabulary.NEGATIONS:
        return Part.NEGATION
    if text in vocabulary.CHANGES:
        return Part.CHANGE
    if text.removesuffix("s") in vocabulary.TIMES:
        return Part.TIME
    if text in vocabulary.FUNCTION_WORDS:
        return Part.FUNCTION
    if text in vocabulary.PERIODS:
        return Part.PERIOD
    return Part.PLAIN if token == token.lower() else Part.NAME
