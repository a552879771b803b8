"""Works out which entry each block of a file is, and which side has changed it. Import and sync both go by this."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from memgov.interchange.blocks import Block, digest_of
from memgov.store.models import Entry
from memgov.store.words import terms

Side = Literal["disk", "memgov"]
ALIKE = 0.5  # the share of words in common at which a line counts as edited, and not as replaced by another
KEPT = "A line of this was refused, so its entry stays as it was."
NEIGHBOURS = 150  # on each side, among the lines that are left over


class Link(NamedTuple):
    """A link holds the digests of an entry and its block from when they last agreed."""

    block: str
    text: str
    section: str
    origin: str


@dataclass(frozen=True, eq=False)
class Held:
    """Pairs an entry that belongs to the file with the base that both sides are compared with."""

    entry: Entry
    base: Link
    was_on_disk: bool
    said: str | None = None  # the base's text, where that is known
    earlier: Collection[str] = ()  # the digests of other wordings that it has had, which are therefore no edit
    key: str | None = None  # as a block's

    @classmethod
    def of(cls, entry: Entry, link: Link | None = None, seen: Collection[str] = ()) -> "Held":
        """Takes the link as the base, or what was imported if there is none or this folder has sent newer wording."""
        imported = origin_digest(entry)
        if link and not (imported != link.origin and imported in seen):
            return cls(entry, link, was_on_disk=True)
        return cls(entry, Link(imported, imported, digest_of(entry.section), imported), was_on_disk=imported in seen)

    @property
    def is_gone(self) -> bool:
        return not is_standing(self.entry)

    @property
    def has_changed(self) -> bool:
        return self.is_gone or digest_of(self.entry.text) != self.base.text


class Outcome(Enum):
    SAME = auto()
    SEND = auto()  # only the file has changed, or the file is preferred
    RECEIVE = auto()  # only memgov has, or memgov is preferred
    CONFLICT = auto()
    REFUSED = auto()  # the file's change cannot be stored, so the entry stays


@dataclass(frozen=True)
class Pair:
    block: Block | None
    held: Held | None
    is_edited: bool = False  # in the file, since the base

    @property
    def would_lose_words(self) -> bool:
        """Returns whether a refused line holds words of the entry that the rest of the block lacks."""
        if not (self.is_edited and self.held and self.block and self.block.left_out):
            return False
        lost = set(terms(self.held.entry.text)) - set(terms(self.block.text))
        return not lost.isdisjoint(terms(self.block.left_out))

    @property
    def has_moved(self) -> bool:
        """Returns whether the block is under another heading than it was, and than its entry is."""
        assert self.block
        assert self.held
        section = self.block.section
        return digest_of(section) != self.held.base.section and section != self.held.entry.section

    def outcome(self, prefer: Side | None) -> Outcome:
        """Compares the file and memgov with the base."""
        block, held = self.block, self.held
        if block and (block.is_refused or self.would_lose_words):
            return Outcome.REFUSED
        if held is None:
            return Outcome.SEND
        if self.is_edited or (block is None and held.was_on_disk and not held.is_gone):
            if prefer == "disk" or not held.has_changed:
                return Outcome.SEND
            return Outcome.RECEIVE if prefer else Outcome.CONFLICT
        if block is None:
            return Outcome.SAME if held.is_gone else Outcome.RECEIVE
        differs = block.digest != digest_of(held.entry.text)
        if held.is_gone or (differs and (held.has_changed or block.digest != held.base.block)):
            return Outcome.RECEIVE
        may_move = (held.base.origin or held.was_on_disk) and not (differs or held.entry.day)
        return Outcome.SEND if may_move and self.has_moved else Outcome.SAME

    @property
    def conflict(self) -> tuple[int | None, str, str | None]:
        """Returns a conflict's line, its reason, and what memgov has."""
        assert self.held
        if self.block is None:
            return None, "A line was deleted here, and has changed in memgov.", self.held.entry.text
        if self.held.is_gone:
            return self.block.start + 1, "It has changed here, and was removed in memgov.", None
        return self.block.start + 1, "It has changed both here and in memgov.", self.held.entry.text


def origin_digest(entry: Entry) -> str:
    return entry.origin["digest"] if entry.origin else ""


def was_synced(entry: Entry) -> bool:
    return "synced" in (entry.origin or {})


def is_standing(entry: Entry) -> bool:
    """Returns whether the entry is in force. A cold episode is, and one that has been corrected is not."""
    return not (entry.retired or entry.is_expired or entry.quarantined_at or entry.corrected_by)


def pair_up(
    blocks: Sequence[Block],
    held: Sequence[Held],
    *,
    may_be_edited: Callable[[Held], bool] = lambda each: True,
) -> list[Pair]:
    """Returns a pair for each block, in order, then for each entry with none."""
    paired: dict[Block, Pair] = {}
    taken: set[Held] = set()
    named = {each.key: each for each in sorted(held, key=lambda each: not each.is_gone) if each.key}
    for block in blocks:
        if block.key and (each := named.pop(block.key, None)):
            is_known = block.digest in (each.base.block, digest_of(each.entry.text), *each.earlier)
            paired[block] = Pair(block, each, is_edited=not is_known)
            taken.add(each)

    def match(digests_of: Callable[[Held], Iterable[str]], *, in_section: bool) -> None:
        waiting = defaultdict(list)
        for each in (each for each in reversed(held) if each not in taken):
            for digest in digests_of(each):
                waiting[digest, each.entry.section if in_section else None].append(each)
        for block in blocks if waiting else ():
            candidates = waiting[block.digest, block.section if in_section else None]
            while block not in paired and candidates:
                if (each := candidates.pop()) not in taken:
                    paired[block] = Pair(block, each)
                    taken.add(each)

    for digests_of in (
        lambda each: [] if each.has_changed else [each.base.block],
        lambda each: [each.base.block] if each.was_on_disk else [],
        lambda each: [] if each.is_gone else [digest_of(each.entry.text)],
        lambda each: [] if each.is_gone else [each.base.block],
        lambda each: [each.base.block, *each.earlier],
    ):
        match(digests_of, in_section=True)
        match(digests_of, in_section=False)

    left = [each for each in held if each not in taken and may_be_edited(each) and not each.key]
    for block, each in _alike([block for block in blocks if block not in paired], left):
        if block not in paired and each not in taken:
            paired[block] = Pair(block, each, is_edited=True)
            taken.add(each)
    return [paired.get(block, Pair(block, None)) for block in blocks] + [Pair(None, h) for h in held if h not in taken]


def is_reworded(old: str, new: str) -> bool:
    return _share(set(terms(old)), set(terms(new))) >= ALIKE


def _share(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def _alike(blocks: Sequence[Block], held: Sequence[Held]) -> list[tuple[Block, Held]]:
    """Returns the blocks and entries that share enough words to be an edit, most alike first."""
    words = [set(terms(each.said or each.entry.text)) for each in held]
    found = []
    for number, block in enumerate(blocks if held else ()):
        ours, middle = {*terms(block.text), *terms(block.left_out)}, number * len(held) // len(blocks)
        for other in range(max(middle - NEIGHBOURS, 0), min(middle + NEIGHBOURS, len(held))):
            share = _share(ours, words[other])
            if share >= ALIKE:
                is_elsewhere = block.section != held[other].entry.section
                found.append((-share, held[other].is_gone, is_elsewhere, abs(other - middle), number, other))
    return [(blocks[number], held[other]) for *_, number, other in sorted(found)]


def positions_for(pairs: Sequence[Pair]) -> dict[Block, float]:
    """Gives each block a position. A new one goes between its neighbours, so that no other entry has to change."""
    placed = [(pair.block, position_of(pair.held.entry) if pair.held else None) for pair in pairs if pair.block]
    positions, run, before = dict[Block, float](), list[Block](), 0.0
    for block, position in [*placed, (None, None)]:
        if block and position is None:
            run.append(block)
            continue
        step = (position - before) / (len(run) + 1) if position is not None and position > before else 1
        positions |= {each: round(before + step * number, 9) for number, each in enumerate(run, 1)}
        if block and position is not None:
            positions[block] = position
        run, before = [], position or 0
    return positions


def position_of(entry: Entry) -> float | None:
    return entry.origin.get("position") if entry.origin else None


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda each: (position_of(each) is None, position_of(each) or 0, each.created_at))
