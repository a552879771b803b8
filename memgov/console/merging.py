"""An edit that began on an earlier revision of a card is laid over the current one, keeping both people's work."""

import json
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from corrections.cards.revisions import draft_of
from corrections.models import Revision

Row = dict[str, Any]  # a change or a case
REWORDED = 0.5  # the share of its words that a reworded row keeps
MAX_COMPARED = 2500  # pairs of rows
_LABELS = {
    "correction": "what went wrong",
    "source": "the source",
    "checked_at": "when the source was checked",
    "publish_at": "when it starts",
}


def cases_of(revision: Revision) -> list[Row]:
    return [draft_of(case) for case in revision.cases]


def _whole(row: Row) -> str:
    return json.dumps({name: value for name, value in row.items() if name != "version"}, sort_keys=True)


def _text(row: Row) -> str:
    return str(row.get("text") or row.get("question") or "")


def _share(one: Row, other: Row) -> float:
    ours, theirs = (set(_text(row).split()) for row in (one, other))
    return len(ours & theirs) / (len(ours | theirs) or 1)


_LIKENESSES: tuple[Callable[[Row], Any], ...] = (_whole, lambda row: row.get("entry"), _text)


def counterparts(old: list[Row], new: list[Row]) -> list[tuple[Row | None, Row | None]]:
    """Pairs each old row with what it became, or None if it was removed. The added rows follow, each after a None."""
    became: dict[int, int] = {}
    for likeness in _LIKENESSES:
        free: dict[Any, deque[int]] = defaultdict(deque)
        for number in sorted(set(range(len(new))) - set(became.values())):
            free[likeness(new[number])].append(number)
        for number, row in enumerate(old):
            if number not in became and (key := likeness(row)) and free[key]:
                became[number] = free[key].popleft()
    lost = [number for number, row in enumerate(old) if number not in became and "entry" not in row]
    gained = sorted(set(range(len(new))) - set(became.values()))
    for number in list(lost) if len(lost) * len(gained) <= MAX_COMPARED else ():
        share, nearest = max(((_share(old[number], new[each]), each) for each in gained), default=(0, 0))
        if share >= REWORDED:
            became[number] = nearest
            lost.remove(number)
            gained.remove(nearest)
    if len(lost) <= len(gained):  # they were rewritten, since a form puts new rows last
        became |= dict(zip(lost, gained, strict=False))
    added = sorted(set(gained) - set(became.values()))
    kept = [(row, new[became[number]] if number in became else None) for number, row in enumerate(old)]
    return [*kept, *((None, new[number]) for number in added)]


class Merge:
    """`fields` is the edit to make to `current`. `clashes` names what both changed, where this edit wins."""

    def __init__(self, base: Revision, edit: dict[str, Any], current: Revision) -> None:
        self.clashes = [
            label
            for name, label in _LABELS.items()
            if name in edit and getattr(current, name) not in (getattr(base, name), edit[name])
        ]
        had, has = ({str(each) for each in revision.retire_cases} for revision in (base, current))
        ticked = set(edit["retire_cases"])
        self.fields = edit | {
            "cases": self._rows(cases_of(base), edit["cases"], cases_of(current)),
            "retire_cases": sorted((has - (had - ticked)) | (ticked - had)),
        }
        if "changes" in edit:
            self.fields["changes"] = self._rows(base.changes, edit["changes"], current.changes)

    def _rows(self, base: list[Row], ours: list[Row], theirs: list[Row]) -> list[Row]:
        by_us, by_them, rows = counterparts(base, ours), counterparts(base, theirs), []
        for number, was in enumerate(base):
            rows += self._row(number + 1, was, by_us[number][1], by_them[number][1])
        rows += [row for _, row in by_them[len(base) :] if row]
        return rows + [row for _, row in by_us[len(base) :] if row and row not in rows]

    def _row(self, number: int, was: Row, ours: Row | None, theirs: Row | None) -> list[Row]:
        if ours is None or theirs is None:  # a row that one removed stays if the other has worked on it
            return [row for row in (ours, theirs) if row and _whole(row) != _whole(was)]
        if _whole(theirs) == _whole(was):
            return [theirs if ours == was else ours]
        if _whole(ours) == _whole(was):
            return [theirs]
        edits = {name: ours.get(name) for name in {*was, *ours} - {"version"} if ours.get(name) != was.get(name)}
        is_retargeted = bool({"action", "entry"} & edits.keys()) or theirs.get("action") == "retire"
        clashes = is_retargeted or any(theirs.get(name) not in (was.get(name), edits[name]) for name in edits)
        if clashes and "question" in was:  # two cases can stand side by side
            return [theirs, ours]
        if clashes:
            self.clashes.append(f"change {number}")
        return [ours if is_retargeted else theirs | edits]
