from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from memgov.core.errors import Invalid
from memgov.gateway.context.gather import Gatherer
from memgov.gateway.context.lines import BYTES_PER_TOKEN, CLOSING, Line, Section, tokens_in
from memgov.gateway.manifests import record_manifest
from memgov.gateway.models import Manifest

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


def build_context(gatherer: Gatherer, budget_tokens: int, *, cut_to_fit: bool = False, **kept: Any) -> Context:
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
    over_budget = cut + selection.fill(changing, room)

    text, served = _render([*stable, *(line for line in changing if line in selection.lines)])
    manifest = record_manifest([line.entry for _, line in served if line.entry], actor=gatherer.actor, **kept)
    return Context(
        text,
        len(_render(stable)[0]),
        served,
        over_budget,
        +gatherer.withheld,
        manifest,
        " ".join(filter(None, [gatherer.subject_access.notice, _say_cut(cut, budget_tokens) if cut else None])) or None,
    )


def _say_cut(cut: Sequence[Line], budget_tokens: int) -> str:
    scopes = ", ".join(sorted({line.entry.scope.address for line in cut if line.entry}))
    return f"{len(cut)} of the identity and pinned entries, in {scopes}, did not fit in {budget_tokens:,} tokens."


def _render(lines: Sequence[Line]) -> tuple[str, list[tuple[int, Line]]]:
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
