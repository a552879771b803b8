"""What two statements' words show about how they differ. Nothing here uses the model."""

from difflib import SequenceMatcher
from functools import cached_property

from corrections.comparison import vocabulary
from corrections.comparison.statement import Part, Statement, Word

MOST_ALIGNED_WORDS = 60  # alignment is quadratic
LONGEST_SWAP = 2
AMOUNTS = (Part.NUMBER, Part.PERIOD)

Edit = tuple[list[Word], list[Word]]


class Difference:
    def __init__(self, old: Statement, new: Statement) -> None:
        self.old, self.new = old, new
        self.dropped, self.added = old.missing_from(new), new.missing_from(old)

    @property
    def overlap(self) -> float:
        total = len(self.old.content) + len(self.new.content)
        return 1 - (len(self.dropped) + len(self.added)) / total if total else 0.0

    @property
    def is_identical(self) -> bool:
        return [word.text for word in self.old.words] == [word.text for word in self.new.words]

    @property
    def is_rewording(self) -> bool:
        """The same words, give or take fillers, with at most one phrase moved to the other end."""
        before, after = _essence(self.old), _essence(self.new)
        is_turned = len(before) == len(after) and f" {before} " in f" {after} {after} "
        return bool(before) and is_turned and not self.is_exchange

    @property
    def is_exchange(self) -> bool:
        """Two words have changed places, as in "tea over coffee" and "coffee over tea"."""
        before, after = _stems(self.old.words), _stems(self.new.words)
        if sorted(before) != sorted(after):
            return False
        moved = [place for place, stem in enumerate(before) if stem != after[place]]
        return len(moved) == 2 and before[moved[0] + 1 : moved[1]] not in ([], ["and"], ["or"], ["is"])

    @property
    def is_opposite(self) -> bool:
        if not self.dropped and not self.added:
            return self.old.negations != self.new.negations
        return bool(self.old.negations) != bool(self.new.negations)

    def both_have_own(self, *parts: Part) -> bool:
        sides = self.edits[0] if self.is_one_swap else (self.dropped, self.added)
        return all(any(word.part in parts for word in words) for words in sides)

    @cached_property
    def edits(self) -> list[Edit]:
        before, after = _frame(self.old), _frame(self.new)
        start = _common_start(before, after)
        before, after = before[start:], after[start:]
        end = _common_start(before[::-1], after[::-1])
        before, after = (words[: len(words) - end][:MOST_ALIGNED_WORDS] for words in (before, after))
        steps = SequenceMatcher(None, _stems(before), _stems(after)).get_opcodes()
        return [(before[a:b], after[c:d]) for step, a, b, c, d in steps if step != "equal"]

    @cached_property
    def replacements(self) -> list[Edit]:
        return [edit for edit in self.edits if all(any(word.is_content for word in side) for side in edit)]

    @cached_property
    def is_one_swap(self) -> bool:
        """One short phrase stands in the place of another, and the rest is the same."""
        if len(self.edits) != 1:
            return False
        before, after = self.edits[0]
        if self.replacements:
            is_bare = all(word.is_content for word in before + after)
            return is_bare and max(len(before), len(after)) <= LONGEST_SWAP and len(before) < len(self.old.words)
        return set(_stems(before + after)) in vocabulary.CONTRASTS

    @cached_property
    def _own_subjects(self) -> Edit:
        return (
            [word for word in self.old.subject if word in self.dropped],
            [word for word in self.new.subject if word in self.added],
        )

    @property
    def is_new_holder(self) -> bool:
        """Another person is said to be or do the same thing."""
        subjects = self.old.subject + self.new.subject
        are_names = all(word.part is Part.NAME and not word.text.endswith("s") for word in subjects)
        rest = (set(self.dropped) - set(subjects), set(self.added) - set(subjects))
        is_role = any(word.text == "the" for word in self.old.words[1:])
        return all(self._own_subjects) and are_names and is_role and not all(rest)

    @cached_property
    def has_other_subject(self) -> bool:
        """The statements are built alike, but about different things."""
        ours, theirs = self._own_subjects
        if not ours or not theirs or self.is_new_holder:
            return False
        if _following(self.old, ours) == _following(self.new, theirs):
            return True
        before, after = self.edits[0] if self.edits else ([], [])
        return len(self.edits) + self.is_opposite > 1 and before[:1] == ours[:1] and after[:1] == theirs[:1]

    @property
    def only_adds_detail(self) -> bool:
        return not (self.dropped and self.added) and not self.is_opposite and not self.is_one_swap

    @property
    def is_other_case(self) -> bool:
        """The case changes with the outcome, as in "opens at 9 on weekdays" and "opens at 11 on Sundays"."""
        if self.is_opposite:
            return self.is_one_swap and all(word.part is not Part.PLAIN for word in self.dropped + self.added)
        return len(self.edits) == len(self.replacements) == 2 and all(
            len(before) == len(after) == 1 and before[0].part is after[0].part is not Part.PLAIN
            for before, after in self.edits
        )

    @property
    def shares_only_names(self) -> bool:
        """Names in common make two texts look close, whatever each says about them."""
        shared = [word for word in self.old.content if word.stem in self.new.stems]
        are_names = len(shared) > 1 and all(word.part is Part.NAME for word in shared)
        return are_names and not (self._has_other_value or self.announces_change)

    @property
    def _has_other_value(self) -> bool:
        return self.is_opposite or self.is_one_swap or self.both_have_own(*AMOUNTS, Part.TIME)

    @property
    def announces_change(self) -> bool:
        return bool(self.new.stems_of(Part.CHANGE) - self.old.stems)

    @property
    def announces_addition(self) -> bool:
        return any(word.text in vocabulary.ADDITIONS and word.stem not in self.old.stems for word in self.new.words)

    @property
    def only_one_has_amount(self) -> bool:
        return bool(self.old.stems_of(*AMOUNTS, Part.TIME)) != bool(self.new.stems_of(*AMOUNTS, Part.TIME))

    @property
    def agrees_on_numbers(self) -> bool:
        numbers = self.old.stems_of(Part.NUMBER)
        return bool(numbers) and numbers == self.new.stems_of(Part.NUMBER) and not self._has_other_value


def _stems(words: list[Word]) -> list[str]:
    return [word.stem for word in words]


def _common_start(ours: list[Word], theirs: list[Word]) -> int:
    shortest = min(len(ours), len(theirs))
    return next((place for place in range(shortest) if ours[place].stem != theirs[place].stem), shortest)


def _essence(statement: Statement) -> str:
    return " ".join(word.stem for word in statement.words if word.text not in vocabulary.FILLERS)


def _frame(statement: Statement) -> list[Word]:
    """Negations are counted apart, so that "is not allowed" lines up with "is allowed"."""
    skipped = (Part.NEGATION, Part.CHANGE)
    return [word for word in statement.words if word.text not in vocabulary.PADDING and word.part not in skipped]


def _following(statement: Statement, words: list[Word]) -> list[str]:
    place = statement.words.index(words[-1]) + 1
    return _stems(statement.words[place : place + 1])
