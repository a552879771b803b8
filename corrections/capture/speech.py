"""Reads how a correction is put: its clauses, what it rejects or confirms, and what kind of remark it is."""

from dataclasses import dataclass
from functools import cached_property

import regex

from corrections.capture import cues
from corrections.comparison.statement import Statement
from corrections.comparison.values import Value, values_in


@dataclass(frozen=True)
class Clause:
    text: str
    start: int

    @property
    def confirms(self) -> bool:
        """Says whether it tells what has not changed, as in "the ten days part is right"."""
        return bool(cues.CONFIRMS.search(self.text)) and not regex.search(r"\byou\b", self.text, regex.IGNORECASE)

    @property
    def is_unchanged(self) -> bool:
        """Says whether its values are as they were. After "is right" they may instead be the new ones."""
        return self.confirms and not regex.search(r"\d\S* (?:\w+ )?is (?:right|correct)\b", self.text, regex.IGNORECASE)

    @property
    def is_personal(self) -> bool:
        return bool(cues.PERSONAL.search(self.text))


@dataclass(frozen=True)
class Mention:
    """A mention is a value or a phrase in the correction, with what the words round it say of it."""

    text: str
    start: int
    speech: "Speech"

    @property
    def before(self) -> str:
        return self.speech.text[: self.start]

    @property
    def after(self) -> str:
        return self.speech.text[self.start + len(self.text) :]

    @property
    def clause(self) -> Clause:
        return next(each for each in reversed(self.speech.clauses) if each.start <= self.start)

    @property
    def is_rejected(self) -> bool:
        is_range = self.before.lower().endswith("from ") and not regex.search(
            r"(?:ed|up|down|went|gone)\b[\w ]* from $", self.before
        )
        return bool((cues.BEFORE_OLD.search(self.before) and not is_range) or cues.AFTER_OLD.search(self.after))

    @property
    def is_aside(self) -> bool:
        """Says whether it belongs to the speaker's story, as a ticket's number or the date of the change does."""
        return bool(cues.BEFORE_ASIDE.search(self.before))

    @property
    def is_personal(self) -> bool:
        """Says whether it is about one person's own case, unless that is told to show what the agent got wrong."""
        return self.clause.is_personal and not cues.BLAMES.search(self.speech.text)

    @property
    def stress(self) -> int:
        """Counts the signs, from 0 to 2, that this is what the speaker says is right."""
        opening = self.speech.text[self.clause.start : self.start]
        return bool(cues.BEFORE_NEW.search(opening)) + bool(cues.AFTER_NEW.search(self.after) or self.stands_alone)

    @property
    def stands_alone(self) -> bool:
        return not Statement(_without_filler(self.clause.text.replace(self.text, " ", 1))).content


class Speech:
    def __init__(self, text: str) -> None:
        self.text = text
        starts = [0, *(match.end() for match in cues.CLAUSE_END.finditer(text))]
        ends = [*(match.start() for match in cues.CLAUSE_END.finditer(text)), len(text)]
        self.clauses = [Clause(text[start:end], start) for start, end in zip(starts, ends, strict=True)]

    @cached_property
    def values(self) -> list[tuple[Value, Mention]]:
        return [(each, Mention(each.text, each.start, self)) for each in values_in(self.text) if each.kind != "rate"]

    @property
    def tells_of_change(self) -> bool:
        return bool(cues.CHANGED.search(self.text))

    @property
    def is_vouched_for(self) -> bool:
        """Says whether it tells of a change, or of somebody who would know."""
        return self.tells_of_change or bool(cues.REPORTS.search(self.text))

    @property
    def doubts(self) -> bool:
        return self.disputes or bool(cues.DOUBTS.search(self.text))

    @property
    def disputes(self) -> bool:
        """Says whether it calls something wrong in words that are seldom used in jest."""
        return bool(cues.DISPUTES.search(self.text))

    @cached_property
    def is_question(self) -> bool:
        """Says whether it only asks. "75?? it's 100" and "It is 45. Could you fix it?" do more than that."""
        sentences = [each.strip() for each in regex.findall(r"(?:[^.!?]|\.(?=\S))+[.!?]*", self.text)]
        telling = [each for each in sentences if not cues.QUESTION.match(each) or cues.RHETORICAL.search(each)]
        telling = [each for each in telling if not regex.search(r"(?<!\b(?:ok|okay|right))\?\W*$", each)]
        return len(telling) < len(sentences) and not any(Statement(_without_filler(each)).content for each in telling)

    @property
    def agrees(self) -> bool:
        return bool(cues.AGREES.search(self.text)) and not regex.search(r"\b(?:but|now)\b", self.text, regex.IGNORECASE)

    @property
    def is_own_slip(self) -> bool:
        return bool(cues.OWN_SLIP.search(self.text))

    @property
    def is_chat(self) -> bool:
        return bool(cues.CHAT.search(self.text))

    @property
    def is_preference(self) -> bool:
        return bool(cues.PREFERENCE.search(self.text))

    @property
    def is_personal(self) -> bool:
        return any(each.is_personal for each in self.clauses)

    @property
    def teaches(self) -> bool:
        return bool(cues.TEACHES.search(self.text))

    @cached_property
    def is_general(self) -> bool:
        """Says whether it is a statement that holds for everybody, and needs nothing else to be understood."""
        sentence = Speech(self.statement)
        leans_on_context = cues.LEANS_ON_CONTEXT.search(sentence.text) or any(
            said.is_rejected or said.clause.confirms for _, said in sentence.values
        )
        is_remark = sentence.is_personal or sentence.is_chat or sentence.doubts or len(sentence.clauses) > 5
        is_whole = len(Statement(sentence.text).content) >= 3 - bool(cues.RULE.search(sentence.text))
        return is_whole and not (leans_on_context or is_remark)

    @cached_property
    def statement(self) -> str:
        """Returns what was said as a sentence, without the greetings, insults and asides at either end."""
        text = _without_filler(self.text)
        return regex.sub(r"^\p{Ll}", lambda match: match[0].upper(), text) + "." if text else ""


def _without_filler(text: str) -> str:
    text = " ".join(text.split())
    while (match := cues.FILLER.match(text)) and not regex.match(
        r"no (?!it's|we|they|you|that|the|there)", text, regex.I
    ):
        text = text[match.end() :]
    return cues.TRAILER.sub("", f" {text}").strip()
