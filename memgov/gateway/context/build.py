from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memgov.core.errors import Invalid
from memgov.gateway.context.gather import BEST_MATCH, MATCHES, Gatherer
from memgov.gateway.context.lines import BYTES_PER_TOKEN, CLOSING, Line, Section, tokens_in
from memgov.gateway.manifests import record_manifest
from memgov.gateway.models import Manifest
from memgov.gateway.precedence import is_approved, is_outranked, is_same_matter

DEFAULT_BUDGET = 8000
# The stable part is chosen before the query or the session is looked at, or they would change it. It is served whole
# if it takes up to the first share of the budget, and is otherwise cut to the second.
WHOLE_SHARE, CUT_SHARE = 0.75, 0.5


@dataclass(frozen=True)
class Context:
    text: str
    stable_chars: int
    served: list[tuple[int, Line]]  # with the number of the line on which each starts
    over_budget: list[Line]
    withheld: Counter[str]
    manifest: Manifest
    notice: str | None

    @property
    def tokens(self) -> int:
        return tokens_in(self.text)


class _Selection:
    def __init__(self) -> None:
        self.lines: set[Line] = set()
        self.sections: set[Section] = set()
        self.size = 0

    def fill(self, lines: Iterable[Line], room: float) -> list[Line]:
        """Adds the lines that fit in `room`, highest worth first, and returns the others."""
        left = []
        for line in sorted(lines, key=lambda each: -each.worth):
            size = line.size + (0 if line.section in self.sections else len(line.section.opening) + len(CLOSING))
            if self.size + size > room:
                left.append(line)
                continue
            self.lines.add(line)
            self.sections.add(line.section)
            self.size += size
        return left


class Chosen(NamedTuple):
    stable: list[Line]
    changing: list[Line]
    cut: list[Line]  # the required lines that did not fit
    over_budget: list[Line]


def choose_lines(gatherer: Gatherer, budget_tokens: int, *, cut_to_fit: bool = False) -> Chosen:
    room, selection, stable = budget_tokens * BYTES_PER_TOKEN, _Selection(), list(gatherer.stable())
    required, most = [line for line in stable if line.required], room if cut_to_fit else float("inf")
    cut = selection.fill((line for line in required if line.section == Section.IDENTITY), most)
    cut += selection.fill((line for line in required if line.section != Section.IDENTITY), most)
    if selection.size > room:
        needed = -(-selection.size // BYTES_PER_TOKEN)
        detail = f"Identity and pinned entries alone take {needed:,} tokens. Raise budget_tokens, or unpin some."
        raise Invalid("budget_too_small", detail, needed=needed)

    fits_whole = not _Selection().fill(stable, room * WHOLE_SHARE)
    spilled = selection.fill((line for line in stable if not line.required), room * (1 if fits_whole else CUT_SHARE))
    stable = [line for line in stable if line in selection.lines]
    changing = gatherer.changing([*stable, *cut], spilled)
    if _Selection().fill([*stable, *changing], room):
        _fit_approved_first(stable, changing, gatherer)
    over_budget = cut + selection.fill(changing, room)
    changing = [line for line in changing if line in selection.lines]
    _put_approved_first(stable, changing, gatherer)
    return Chosen(stable, changing, cut, over_budget)


def _fit_approved_first(stable: list[Line], changing: list[Line], gatherer: Gatherer) -> None:
    """Gives each approved match more worth than the unreviewed lines on its matter, so that it gets the room."""
    notes = [
        (BEST_MATCH if line in stable else line.worth, line.entry)
        for line in (*stable, *changing)
        if line.entry and is_outranked(line.entry)
    ]
    for line in [each for each in changing if each.entry and is_approved(each.entry)][:MATCHES]:
        assert line.entry
        rivals = (worth for worth, note in notes if is_same_matter(note, line.entry, gatherer.vector_of))
        line.worth = max(line.worth, max(rivals, default=0) + 0.001)


def _put_approved_first(stable: list[Line], changing: list[Line], gatherer: Gatherer) -> None:
    """Moves each unreviewed line to just after the last approved line on its matter, in that line's section."""
    order = list(Section)
    lines = sorted([*stable, *changing], key=lambda line: order.index(line.section))
    approved = [(place, line) for place, line in enumerate(lines) if line.entry and is_approved(line.entry)]
    for place, line in reversed(list(enumerate(lines))):
        if line.entry and is_outranked(line.entry):
            later = (each for at, each in reversed(approved) if at > place)
            last = next((e for e in later if e.entry and is_same_matter(line.entry, e.entry, gatherer.vector_of)), None)
            if last:
                (stable if line in stable else changing).remove(line)
                part, line.section = stable if last in stable else changing, last.section
                part.insert(part.index(last) + 1, line)


def build_context(gatherer: Gatherer, budget_tokens: int, *, cut_to_fit: bool = False, **kept: Any) -> Context:
    stable, changing, cut, over_budget = choose_lines(gatherer, budget_tokens, cut_to_fit=cut_to_fit)
    text, served = render([*stable, *changing])
    manifest = record_manifest([line.entry for _, line in served if line.entry], actor=gatherer.actor, **kept)
    return Context(
        text,
        len(render(stable)[0]),
        served,
        over_budget,
        +gatherer.withheld,
        manifest,
        " ".join(filter(None, [gatherer.subject_access.notice, _say_cut(cut, budget_tokens) if cut else None])) or None,
    )


def _say_cut(cut: Sequence[Line], budget_tokens: int) -> str:
    scopes = ", ".join(sorted({line.entry.scope.address for line in cut if line.entry}))
    return f"{len(cut)} of the identity and pinned entries, in {scopes}, did not fit in {budget_tokens:,} tokens."


def render(lines: Sequence[Line]) -> tuple[str, list[tuple[int, Line]]]:
    parts, served, number = [], [], 1
    for section in Section:
        if inside := [line for line in lines if line.section == section]:
            parts += [section.opening, *(line.written for line in inside), CLOSING]
            number += 1
            for line in inside:
                served.append((number, line))
                number += line.written.count("\n")
            number += 1
    return "".join(parts), served
