"""Decides what a correction asks for: an edit, an addition, a preference, nothing, or a person's eye."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import regex

from corrections.capture import cues
from corrections.capture.matching import SURE_EDIT, Matcher
from corrections.capture.speech import Speech
from corrections.capture.values import Edit, is_stated
from corrections.comparison.inference import topic_words
from corrections.comparison.statement import Statement, Word
from corrections.comparison.values import values_in

OFFERED = 3  # likely entries
LIKELY = -3.5  # the score from which an entry may be the one that is meant
CLEAR_LEAD = 1.0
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
        if not Statement(speech.text).is_latin:
            return self._reading(Outcome.UNSURE, "memgov drafts only from English, so a person must read this.")
        if (
            speech.is_preference
            and not speech.disputes
            and not (edit and self._is_sure_of(edit) and values_in(edit.old))
        ):
            return Reading(Outcome.PREFERENCE, "It is a personal preference.", [Draft(None, speech.statement)])
        if reason := self._why_no_correction(edit):
            return self._reading(Outcome.NOTHING, reason)
        if edit and self._is_sure_of(edit):
            if self._is_sure_of_entry(edit):
                return self._reading(Outcome.EDIT, "It corrects an entry.")
            if score >= -2 or edit.score > 4 or not self._is_rule():
                return self._reading(Outcome.UNSURE, "memgov is not sure which entry this corrects.")
        if score >= 0 and self._repeats(self.candidates[at].text):
            return self._reading(Outcome.ALREADY_SO, "Memory already says this.")
        if self._is_rule():
            if self._may_change_entry(score, edit):
                return self._reading(Outcome.UNSURE, "memgov is not sure whether this changes an entry or adds one.")
            return Reading(Outcome.ADDITION, "No entry covers it.", [Draft(None, speech.statement)])
        if self._may_be_correction(score, edit):
            return self._reading(Outcome.UNSURE, "memgov could not tell from it what the entry should say.")
        return self._reading(Outcome.NOTHING, "It does not say that anything is wrong, or what would be right.")

    def _why_no_correction(self, edit: Edit | None) -> str | None:
        speech = self.speech
        if speech.is_question:
            return "It asks a question."
        if speech.is_own_slip:
            return "The speaker is correcting themselves."
        return "It agrees with the answer." if speech.agrees and not (edit and edit.score >= SURE_EDIT + 3) else None

    def _is_sure_of(self, edit: Edit) -> bool:
        """Says whether the words give a rule, and not the speaker's own case or a remark with a number in it."""
        clause, speech = edit.mention.clause.text, self.speech
        doubt = 2.0 * Speech(clause).is_chat + 5 * bool(cues.ALSO.search(clause))
        doubt += 4 * self._is_about_another(edit)
        if not speech.tells_of_change:
            doubt += 3 * bool(edit.mention.stands_alone and edit.old.istitle() and speech.statement.istitle())
            doubt += 2 * speech.is_chat + self._strangeness(edit)
        return edit.score - doubt >= SURE_EDIT and not edit.mention.is_personal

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

    def _is_sure_of_entry(self, edit: Edit) -> bool:
        """Says whether the likeliest entry is likely enough, and has no rival. A surer edit needs less of it."""
        (best, first), *others = self.ranked
        is_lesson = self.speech.teaches and not self.speech.tells_of_change  # "fyi" more often adds than corrects
        close = (at for score, at in others if score > best - CLEAR_LEAD and not self.state_one_rule(first, at))
        rivals = filter(None, (self.edit_of(self.candidates[at].text) for at in close))
        needed = 2 if is_lesson else min(max(3 - edit.score, -2.5), 0)
        return best >= needed and not any(each.score > edit.score - 2 for each in rivals)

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
        return self.speech.is_general and bool(sounds_so)

    def _may_change_entry(self, score: float, edit: Edit | None) -> bool:
        """Says whether a rule is so near the likeliest entry that it may be meant to replace it."""
        was_answered = self.answer and not self.had_no_answer
        if self.speech.tells_of_change and (was_answered or (edit and edit.score > 1)):
            return score >= -2.5
        return score >= (1.5 if edit and self._strangeness(edit) > 2 else 0)

    def _may_be_correction(self, score: float, edit: Edit | None) -> bool:
        speech = self.speech
        gives_value = any(said.stress and is_stated(value) for value, said in speech.values)
        signs = (
            edit and edit.score > 0.5 and score >= -1 and not edit.mention.is_personal,
            (speech.tells_of_change or gives_value) and self.answer and not speech.is_personal,
            speech.doubts and (score > LIKELY or not speech.is_personal),
            speech.is_general and cues.VERB.search(speech.statement),
        )
        return speech.disputes or (any(signs) and not speech.is_chat)

    def _reading(self, outcome: Outcome, reason: str) -> Reading:
        """Returns a reading with the likely entries, each with its draft, and the addition if there could be one."""
        least = LIKELY if outcome == Outcome.NOTHING else LIKELY - 3
        likely = [at for score, at in self.ranked[:OFFERED] if score > max(least, self.ranked[0][0] - 5)]
        edits = {at: self.edit_of(self.candidates[at].text) for at in likely}
        drafts = [
            Draft(at, edit.text if edit and edit.score > (0 if values_in(edit.old) else 1.4) else "")
            for at, edit in edits.items()
        ]
        is_sentence = len(Statement(self.speech.statement).content) > 2 and not self.speech.doubts
        return Reading(outcome, reason, drafts + [Draft(None, self.speech.statement)] * is_sentence)
