"""Decides what a correction asks for: an edit, an addition, a preference, nothing, or a person's eye."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import regex

from corrections.capture import cues
from corrections.capture.matching import Matcher
from corrections.capture.speech import Speech
from corrections.capture.values import Edit, is_stated
from corrections.comparison.inference import topic_words
from corrections.comparison.statement import Statement, Word
from corrections.comparison.values import values_in

OFFERED = 3  # likely entries
LIKELY = -3.5  # the score from which an entry may be the one that is meant
CLEAR_LEAD = 1.0
# From the first of these an edit becomes a card, and from the second it goes to a person. Zero is an even chance.
SURE, POSSIBLE = 0.5, -1.5
# `benchmarks.corrections --fit` gives these.
WEIGHTS = {
    "start": -2.14,
    "edit": 0.76,
    "changes_value": 0.7,
    "entry": 0.76,
    "lead": 0.35,
    "stress": -0.1,
    "tells_of_change": -0.44,
    "reports": 0.69,
    "answer_gave_it": -0.17,
    "is_personal": -3.08,
    "is_chat": -0.59,
    "is_no_complaint": -1.66,
    "strangeness": -0.37,
}
SAME_THING = 0.45  # the cosine from which one word may stand for another


class Outcome(Enum):
    EDIT = auto()
    ADDITION = auto()
    PREFERENCE = auto()
    UNSURE = auto()
    ALREADY_SO = auto()
    NOTHING = auto()


@dataclass(frozen=True)
class Draft:
    position: int | None  # among the candidates; None for an addition
    text: str  # blank if there is nothing to put in the entry's place


@dataclass(frozen=True)
class Reading:
    outcome: Outcome
    reason: str  # it quotes nobody, since agents read it
    drafts: list[Draft]  # the likeliest first


class Reader(Matcher):
    def read(self) -> Reading:
        speech = self.speech
        score, at = self.ranked[0] if self.ranked else (-math.inf, 0)
        edit = self.edit_of(self.candidates[at].text) if score > LIKELY else None
        sureness = self._sureness(0) if edit else -math.inf
        if not Statement(speech.text).is_latin:
            return self._reading(Outcome.UNSURE, "memgov drafts only from English, so a person must read this.")
        if speech.is_preference and not speech.disputes and sureness < SURE:
            return Reading(Outcome.PREFERENCE, "It is a personal preference.", [Draft(None, speech.statement)])
        if speech.is_question:
            return self._reading(Outcome.NOTHING, "It asks a question.")
        if edit and sureness >= SURE and not self._would_mislead(edit):
            return self._reading(Outcome.EDIT, "It corrects an entry.")
        if (speech.is_own_slip or speech.agrees) and sureness < 0:
            why = "It agrees with the answer." if speech.agrees else "The speaker is correcting themselves."
            return self._reading(Outcome.NOTHING, why)
        if score >= 0 and sureness < POSSIBLE and self._repeats(self.candidates[at].text):
            return self._reading(Outcome.ALREADY_SO, "Memory already says this.")
        if self._is_rule():
            if sureness >= POSSIBLE or self._may_change_entry(score, edit):
                return self._reading(Outcome.UNSURE, "memgov is not sure whether this changes an entry or adds one.")
            return Reading(Outcome.ADDITION, "No entry covers it.", [Draft(None, speech.statement)])
        is_remark = (speech.is_chat or speech.is_personal) and not speech.is_vouched_for
        if (sureness >= POSSIBLE and not is_remark) or self._may_be_correction(score):
            return self._reading(Outcome.UNSURE, "memgov is not sure what this would change.")
        return self._reading(Outcome.NOTHING, "It does not say that anything is wrong, or what would be right.")

    def signs_of_edit(self, place: int = 0) -> dict[str, float] | None:
        """Measures the evidence that the edit of the entry at a place in the ranking is what was meant."""
        speech, (score, at) = self.speech, self.ranked[place]
        if (edit := self.edit_of(self.candidates[at].text)) is None:
            return None
        others = (each for each, other in self.ranked if other != at and not self.state_one_rule(at, other))
        is_value, mention = bool(values_in(edit.old)), edit.mention
        return {
            "start": 1,
            "edit": max(min(edit.score, 5), -2),
            "changes_value": is_value,
            "entry": max(min(score, 1.5), LIKELY),
            "lead": min(score - next(others, -math.inf), 3),
            "stress": mention.stress,
            "tells_of_change": speech.tells_of_change,
            "reports": bool(cues.REPORTS.search(speech.text)),
            "answer_gave_it": is_value and any(each.is_in(values_in(self.answer)) for each in values_in(edit.old)),
            "is_personal": mention.is_personal,
            "is_chat": speech.is_chat,
            "is_no_complaint": speech.agrees or speech.is_own_slip or speech.is_preference,
            "strangeness": self._strangeness(edit) * (not speech.tells_of_change),
        }

    def _sureness(self, place: int) -> float:
        signs = self.signs_of_edit(place)
        return sum(WEIGHTS[name] * sign for name, sign in signs.items()) if signs else -math.inf

    def _would_mislead(self, edit: Edit) -> bool:
        """Says whether the new words may hold for something else, or beside the old ones, however sure they look."""
        speech, (best, first) = self.speech, self.ranked[0]
        close = (
            at for score, at in self.ranked[1:] if score > best - CLEAR_LEAD and not self.state_one_rule(first, at)
        )
        rivals = filter(None, (self.edit_of(self.candidates[at].text) for at in close))
        return bool(
            edit.score < (1 if values_in(edit.old) else 1.5)
            or any(each.score > edit.score - 2 for each in rivals)
            or cues.ALSO.search(speech.text)
            or edit.is_partial
            or cues.ELSEWHERE.search(speech.text)
            or self._is_about_another(edit)
            or (edit.mention.is_personal and not cues.REPORTS.search(speech.text))
            or (
                not speech.is_vouched_for
                and (speech.is_chat or self._is_another_rule(edit) or (speech.teaches and best < 2))
            )
        )

    def _is_another_rule(self, edit: Edit) -> bool:
        """Says whether the correction has a subject or a verb of its own, as "Students get 10% off" has."""
        words = topic_words(Speech(edit.mention.clause.text).statement)
        before = topic_words(edit.mention.clause.text[: edit.mention.start - edit.mention.clause.start])
        opening = [word for word in before if word in words and self.is_word(word.text)] if edit.old else words
        return not (edit.mention.stress and self.answer) and any(self._is_strange(word, edit) for word in opening)

    def _strangeness(self, edit: Edit) -> float:
        """Weighs the words beside the new value that nothing else accounts for. They may make it another rule."""
        if edit.mention.stress and self.answer:
            return 0
        strange = [self._is_strange(word, edit) for word in topic_words(Speech(edit.mention.clause.text).statement)]
        return min(sum(strange), 3) * 0.8 + 2 * (strange[:1] == [True] and not (edit.mention.stress or self.answer))

    def _is_strange(self, word: Word, edit: Edit) -> bool:
        known = topic_words(f"{edit.text} {self.question} {self.answer}")
        is_known = cues.MEASURE.fullmatch(word.text) or any(each.text.startswith(word.stem) for each in known)
        return not is_known and all(self.cosine(word.text, each.text) < SAME_THING for each in known)

    def _is_about_another(self, edit: Edit) -> bool:
        """Says whether the correction's subject is not the entry's, as with "student membership" and "membership"."""
        opening = regex.match(
            r"((?:[\p{L}-]+ ){1,3}?)(?<! it )(?:is|are|costs?) ", Speech(edit.mention.clause.text).statement
        )
        subject = topic_words(opening[1]) if opening else []
        return any(self.is_word(word.text) and self._is_strange(word, edit) for word in subject)

    def _repeats(self, entry: str) -> bool:
        """Says whether what the correction gives as right is what the entry says."""
        given = [
            value for value, said in self.speech.values if is_stated(value) and not (said.is_rejected or said.is_aside)
        ]
        ours, theirs = Statement(self.speech.statement), Statement(entry)
        if self.speech.disputes or (ours.negations > theirs.negations and len(self.speech.values) < 2):
            return False
        if given:
            is_news = self.speech.tells_of_change and self.ranked[1:2] >= [(self.ranked[0][0] - CLEAR_LEAD, 0)]
            return all(value.is_in(values_in(entry)) for value in given) and not (self.speech.is_chat or is_news)
        return (
            len(ours.content) > 1 and not ours.missing_from(theirs) and bool(ours.negations) == bool(theirs.negations)
        )

    def _is_rule(self) -> bool:
        sentence = self.speech.statement
        gives_value = cues.VERB.search(sentence) and any(map(is_stated, values_in(sentence)))
        sounds_so = cues.RULE.search(sentence) or gives_value or self.had_no_answer or self.speech.teaches
        words = [word.text for word in topic_words(sentence)]
        is_english = 2 * sum(map(self.is_word, words)) >= len(words) and sentence[:1].isalnum()
        return self.speech.is_general and is_english and bool(sounds_so)

    def _may_change_entry(self, score: float, edit: Edit | None) -> bool:
        """Says whether a rule is so near the likeliest entry that it may be meant to replace it."""
        was_answered = self.answer and not self.had_no_answer
        if self.speech.tells_of_change and (was_answered or (edit and edit.score > 1)):
            return score >= -2.5
        if was_answered and score >= 0:
            return True
        return score >= (1.5 if edit and self._strangeness(edit) > 2 else 0)

    def _may_be_correction(self, score: float) -> bool:
        speech = self.speech
        gives_value = any(said.stress and is_stated(value) for value, said in speech.values)
        signs = (
            (speech.tells_of_change or gives_value) and self.answer and not speech.is_personal,
            speech.doubts and (score > LIKELY or not speech.is_personal),
            speech.is_general and (score >= 0 or cues.VERB.search(speech.statement)),
        )
        return speech.disputes or (any(signs) and not speech.is_chat)

    def _reading(self, outcome: Outcome, reason: str) -> Reading:
        """Returns a reading with the likely entries, each with its draft, and the addition if there could be one."""
        least = LIKELY if outcome == Outcome.NOTHING else LIKELY - 3
        drafts = []
        for place, (score, at) in enumerate(self.ranked[:OFFERED]):
            if score > max(least, self.ranked[0][0] - 5):
                edit = self.edit_of(self.candidates[at].text)
                is_worth_offering = (
                    edit and edit.score > 0 and (values_in(edit.old) or self._sureness(place) >= POSSIBLE)
                )
                drafts.append(Draft(at, edit.text if edit and is_worth_offering else ""))
        is_sentence = len(Statement(self.speech.statement).content) > 2 and not self.speech.doubts
        return Reading(outcome, reason, drafts + [Draft(None, self.speech.statement)] * is_sentence)
