"""Cuts a text into sentences, and a sentence into its clauses and conditions. The patterns are English."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import wrap

import regex

LONGEST_SENTENCE = 600  # characters; the models read no more

_SENTENCE_END = regex.compile(
    r"(?<=[.!?][\"'’”)]?)(?<!\b(?:Rs|Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e|approx|Inc|Ltd)\.|^\d{1,3}(?:\.\d{1,3}){0,4}\.)"
    r"\s+(?=[\"“(]?[\p{Lu}\p{Lo}\d$€£₹])|(?<=[。।])\s*|\s*\n\s*"
)
_MARKUP = regex.compile(r"^(?:[-*+•>]|#+|\d+(?:\.\d+)+\.?(?= \p{Lu})|\d+[.)]|\([a-z]\))\s+|\*\*|`")
_REFERS_BACK = regex.compile(
    r"^(?:\w+ ){0,2}?(?:it|they|them|this|that|these|those|such|their)\b|^(?:yes|no|otherwise|then)[,. ]", regex.I
)
_CLAUSE_END = regex.compile(r";\s|,\s(?:and|but|so|while|whereas)\s(?!only|not\b|never before)", regex.I)
_PART_END = regex.compile(r"[;,]\s|\s(?:and|but|while|whereas)\s", regex.I)
_EXCEPTION = r"unless|except|excluding|other than|apart from|but not"
_PROVISO = r"provided|providing|as long as|so long as|on condition|subject to|only|if|where|once|when"
_SEQUENCE = r"after|before|until"
_AMOUNT = r"within|up to|at least|at most|no more than|more than|less than|fewer than|over|under|above|below|exceed\w*"
_GROUP = r"(?-i:for|with)(?= (?!(?:all|any|every|each|no|free|good|the|up|at|a further|\d+)\b))"
_CONDITION = regex.compile(
    rf"\b(?:(?P<exception>{_EXCEPTION})|(?P<proviso>{_PROVISO})|(?P<sequence>{_SEQUENCE})"
    rf"|(?P<amount>{_AMOUNT})|(?P<group>{_GROUP}))\b"
    rf"(?: (?:{_PROVISO}|{_SEQUENCE}|{_AMOUNT})\b)?"
    rf"(?:(?![,;:.] |\.$| (?:{_EXCEPTION}|{_PROVISO})\b"
    rf"|(?(group) (?:{_SEQUENCE}|{_AMOUNT}|is|are|must|can|may)\b|$)).)*",
    regex.I,
)
_OPENS_EXCEPTION = regex.compile(
    r"^(?:however|but|except|unless|exception)\b|\b(?:the|an|one|only) exceptions?\b"
    r"|^\w+(?: \w+)? (?:does|do)(?: not|n['’]t) apply",
    regex.I,
)


@dataclass(frozen=True)
class Condition:
    kind: str  # exception, proviso, sequence, amount or group
    text: str

    @property
    def subject(self) -> str:
        """Returns the condition without the words that open it."""
        return regex.sub(rf"^(?:(?:{_EXCEPTION}|{_PROVISO}|{_SEQUENCE}|for|with) )+", "", self.text, flags=regex.I)


def sentences_of(text: str) -> list[str]:
    """Returns the sentences, without bullets or clause numbers. A question stays with its answer."""
    sentences: list[str] = []
    for piece in filter(None, (_MARKUP.sub("", each.strip()) for each in _SENTENCE_END.split(text))):
        if sentences and (sentences[-1].endswith("?") or (sentences[-1].endswith(".m.") and len(piece.split()) < 3)):
            sentences[-1] += f" {piece}"
        else:
            sentences.append(piece)
    return [line for sentence in sentences for line in wrap(sentence, LONGEST_SENTENCE)]


def statements_of(text: str) -> list[str]:
    """Returns the parts of a text that are each true or false by themselves."""
    statements = []
    for sentence in sentences_of(text):
        parts = sentence.split("; ")
        statements += parts if all(len(each.split()) > 3 for each in parts) else [sentence]
    return [each for each in statements if regex.search(r"[\p{L}\d]", each)]


def refers_back(sentence: str) -> bool:
    """Says whether a sentence needs the one before it, as one that opens with a pronoun does."""
    return bool(_REFERS_BACK.match(sentence))


def clauses_of(sentence: str) -> list[str]:
    return _CLAUSE_END.split(sentence)


def parts_of(sentence: str) -> list[str]:
    """Cuts more finely than `clauses_of`, so that each value is left with the words that say what it is for."""
    return _PART_END.split(sentence)


def condition_words(text: str) -> set[str]:
    """Returns the words in a text that can introduce a condition."""
    words = rf"\b(?:{_EXCEPTION}|{_PROVISO}|{_SEQUENCE}|without|who|whose|requires?|needs?|first)\b"
    return set(regex.findall(words, text.lower()))


def is_exception(sentence: str) -> bool:
    return bool(_OPENS_EXCEPTION.search(sentence))


def conditions_in(clause: str) -> Iterator[Condition]:
    """Yields each limit that a clause puts on its rule. "If A and B" is two."""
    for match in _CONDITION.finditer(clause):
        for part in regex.split(rf" and (?=(?:\S+ ){{2}})(?!\S+ (?:{_SEQUENCE}|{_AMOUNT}) )", match[0]):
            yield Condition(match.lastgroup or "", part.strip(" ."))
