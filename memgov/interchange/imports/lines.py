"""Applies what has changed in a file whose bullets, paragraphs, rows or records are entries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from memgov.interchange import layouts
from memgov.interchange.bases import Base
from memgov.interchange.blocks import Block, Reading, digest_of
from memgov.interchange.imports.shapes import STAYS, STAYS_REMOVED, Check, OtherFile
from memgov.interchange.matching import (
    KEPT,
    Outcome,
    Pair,
    Side,
    is_standing,
    pair_up,
    position_of,
    positions_for,
    was_synced,
)
from memgov.interchange.outgoing import Outgoing
from memgov.store.kinds import Kind
from memgov.store.models import Entry

OLD_COPY = "This is older than what a sync has sent since, so those changes stay. To undo one, sync or restore it."
MAY_BE_HIDDEN = "This was exported with an entry that is now erased or hidden from you, and this line may be that one."


@dataclass
class LineImporter:
    out: Outgoing
    prefer: Side | None
    _found_loose: list[tuple[Entry, Reading, Callable[[], None]]] = field(default_factory=list)  # with how to add it

    @cached_property
    def _loose(self) -> dict[str, list[Entry]]:
        """Returns, by their words, the entries that are a line of no Markdown file."""
        found = defaultdict(list)
        for each in self.out.entries:
            if each.kind != Kind.FILE and is_standing(each) and not layouts.placed_in(each.origin):
                found[digest_of(each.text.split())].append(each)
        return found

    def apply(self, reading: Reading, pairs: Sequence[Pair], base: Base, usual: dict[str, Any]) -> None:
        positions, own = positions_for(pairs), {each.entry for each in base.held}
        is_old_copy = base.mark is None and any(map(_predates_a_sync, pairs))
        if is_old_copy:
            reading.note(None, OLD_COPY)
        renumbered = _renumbered(pairs, base)
        for pair in pairs:
            block, entry, outcome = pair.block, pair.held.entry if pair.held else None, pair.outcome(self.prefer)
            line = block.start + 1 if block else None
            if outcome == Outcome.CONFLICT:
                reading.conflict(*pair.conflict)
                self.out.quoted += [entry] if entry else []
            elif outcome == Outcome.REFUSED:
                if pair.would_lose_words:
                    reading.note(line, KEPT)
            elif block is None:
                if entry and outcome == Outcome.SEND and not (is_old_copy and was_synced(entry)):
                    # Other copies of an export still have the line, and must not bring it back.
                    self.out.remove(reading, entry, from_file=base.mark is None)
                elif outcome == Outcome.RECEIVE and entry and entry.origin and entry.origin.get("export") == base.mark:
                    reading.note(None, "An entry that this file lacks was written after it, and stays.")
            elif entry is None and base.has_hidden and self.prefer != "disk":
                (reading.note if self.prefer else reading.conflict)(line, MAY_BE_HIDDEN)
            elif entry is None and (same := self._take_loose(block, own)):
                add = partial(self.out.put_block, reading, pair, positions[block], usual, base.mark)
                self._found_loose.append((same, reading, add))
            elif outcome == Outcome.SEND or (outcome == Outcome.SAME and block in renumbered):
                self.out.put_block(reading, pair, renumbered.get(block, positions[block]), usual, base.mark)
            else:
                reading.unchanged += 1
                if entry and outcome == Outcome.RECEIVE:
                    reading.note(line, STAYS if is_standing(entry) or entry.corrected_by else STAYS_REMOVED)

    def _take_loose(self, block: Block, own: set[Entry]) -> Entry | None:
        same = self._loose.get(digest_of(block.text.split()), []) if not block.content else []
        found = next((each for each in same if each not in own), None)
        if found:
            same.remove(found)
        return found

    def finish(self) -> None:
        """Counts each new line that an entry already says, unless another file of the import changes that entry."""
        for entry, reading, add in self._found_loose:
            if entry.id in self.out.touched:
                add()
            else:
                reading.unchanged += 1


def paired(blocks: Sequence[Block], base: Base, *, check: Check) -> list[Pair]:
    """Pairs blocks and entries. A file that has too little in common with them for the `check` raises OtherFile."""
    pairs = pair_up(blocks, base.held)
    held = [pair for pair in pairs if pair.held and pair.held.was_on_disk and not pair.held.is_gone]
    alike = [pair for pair in held if pair.block]
    same = [pair for pair in alike if not pair.is_edited or (pair.block and pair.block.key)]
    shares_little = (len(held) >= 3 and len(alike) <= len(held) / 5) or (
        len(held) >= 10 and len(same) <= len(held) / 10
    )
    shares_little |= check == Check.STRICT and bool(held) and not alike
    only_deletes = bool(blocks) and not any(pair.block and (pair.is_edited or not pair.held) for pair in pairs)
    if check != Check.NONE and shares_little and not only_deletes:
        raise OtherFile(len(same), len(held))
    return pairs


def _predates_a_sync(pair: Pair) -> bool:
    """Says whether the block has an earlier wording of an entry that a sync has changed."""
    held, block = pair.held, pair.block
    return bool(held and block and was_synced(held.entry) and not pair.is_edited and block.digest != held.base.block)


def _renumbered(pairs: Sequence[Pair], base: Base) -> dict[Block, float]:
    """Returns a position for each step of a numbered list that the file has reordered or renumbered."""
    order, moved = {held: number for number, held in enumerate(base.held)}, dict[Block, float]()
    for (is_step, _), run in groupby(
        pairs, lambda p: (p.block and p.block.number is not None, p.block and p.block.section)
    ):
        steps = [(pair.block, pair.held) for pair in run if is_step and pair.block]
        known = [(block, held) for block, held in steps if held and not held.entry.day and position_of(held.entry)]
        ranks, places = [order[held] for _, held in known], [position_of(held.entry) or 0 for _, held in known]
        if ranks != sorted(ranks) and places != sorted(places):
            gap = (max(places) - min(places)) / len(steps)
            moved |= {block: round(min(places) + gap * number, 9) for number, (block, _) in enumerate(steps)}
        elif base.mark is None:  # an export numbers them itself
            for (block, held), place in zip(known, places, strict=True):
                if held.was_on_disk and (held.entry.origin or {}).get("number", block.number) != block.number:
                    moved[block] = place
    return moved
