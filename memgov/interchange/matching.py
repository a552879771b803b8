"""Works out which entry each block of a file is, and which side has changed it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memgov.interchange.blocks import Block, digest_of
from memgov.store.models import Entry
from memgov.store.words import terms

ALIKE = 0.5  # the share of words in common at which a line counts as edited, and not as replaced by another
KEPT = "A line of this was refused, so its entry stays as it was."
OLD_COPY = "This is older than what a sync has sent since, so those changes stay. To undo one, sync or restore it."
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


def origin_digest(entry: Entry) -> str:
    return entry.origin["digest"] if entry.origin else ""


def was_synced(entry: Entry) -> bool:
    return "synced" in (entry.origin or {})


def outdated_by_a_sync(pairs: Sequence[Pair]) -> list[Pair]:
    """Returns the pairs that would undo a sync, if the file is an old copy with a synced entry's earlier wording."""
    synced = [(pair, pair.held.entry) for pair in pairs if pair.held and was_synced(pair.held.entry)]
    edited = {entry.id: pair for pair, entry in synced if pair.block and pair.is_edited}
    earlier = set(Entry.history.filter(id__in=edited).values_list("id", "text"))
    reverting = [pair for entry_id, pair in edited.items() if pair.block and (entry_id, pair.block.text) in earlier]
    return reverting and reverting + [pair for pair, _ in synced if pair.block is None]


def is_standing(entry: Entry) -> bool:
    """Returns whether the entry is in force. A cold episode is, and one that has been corrected is not."""
    return not (entry.retired or entry.is_expired or entry.quarantined_at or entry.corrected_by)


def pair_up(
    blocks: Sequence[Block],
    held: Sequence[Held],
    *,
    may_be_edited: Callable[[Held], bool],
    earlier: Mapping[Held, Collection[str]] | None = None,
) -> list[Pair]:
    """Returns a pair for each block, in order, then for each entry with none. `earlier` has old versions' digests."""
    paired: dict[Block, Pair] = {}
    taken: set[Held] = set()

    def match(digests_of: Callable[[Held], Iterable[str]], *, in_section: bool) -> None:
        waiting = defaultdict(list)
        for each in reversed(held):
            for digest in digests_of(each):
                waiting[digest, each.entry.section if in_section else None].append(each)
        for block in blocks:
            candidates = waiting[block.digest, block.section if in_section else None]
            while block not in paired and candidates:
                if (each := candidates.pop()) not in taken:
                    paired[block] = Pair(block, each)
                    taken.add(each)

    for digests_of in (
        lambda each: [] if each.is_gone else [digest_of(each.entry.text)],
        lambda each: [] if each.is_gone else [each.base.block],
        lambda each: [each.base.block, *(earlier or {}).get(each, ())],
    ):
        match(digests_of, in_section=True)
        match(digests_of, in_section=False)

    left = [each for each in held if each not in taken and may_be_edited(each)]
    for block, each in _alike([block for block in blocks if block not in paired], left):
        if block not in paired and each not in taken:
            paired[block] = Pair(block, each, is_edited=True)
            taken.add(each)
    return [paired.get(block, Pair(block, None)) for block in blocks] + [Pair(None, h) for h in held if h not in taken]


def _alike(blocks: Sequence[Block], held: Sequence[Held]) -> list[tuple[Block, Held]]:
    """Returns the blocks and entries that share enough words to be an edit, most alike first."""
    words = [set(terms(each.entry.text)) for each in held]
    found = []
    for number, block in enumerate(blocks if held else ()):
        ours, middle = {*terms(block.text), *terms(block.left_out)}, number * len(held) // len(blocks)
        for other in range(max(middle - NEIGHBOURS, 0), min(middle + NEIGHBOURS, len(held))):
            share = 2 * len(ours & words[other]) / (len(ours) + len(words[other]) or 1)
            if share >= ALIKE:
                found.append((-share, block.section != held[other].entry.section, abs(other - middle), number, other))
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
