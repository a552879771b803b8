"""Exports Markdown for people to read: files as they are, and entries under their headings, each with its date."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from uuid import UUID

from django.db.models import F

from memgov.interchange import layouts
from memgov.interchange.exports.pieces import Files, Served
from memgov.interchange.markdown import EXPORTED
from memgov.interchange.writing import headings_between, lines_for
from memgov.store.kinds import Kind, is_path
from memgov.store.models import Scope
from memgov.tenancy.queries import tenant_today, tenant_zone


def unused(path: str, taken: Collection[str]) -> str:
    """Returns the path, numbered if it is taken. Case is ignored, as it is by some file systems."""
    wanted, folded, number = PurePosixPath(path), {each.casefold() for each in taken}, 1
    while path.casefold() in folded:
        number += 1
        path = str(wanted.with_stem(f"{wanted.stem}-{number}"))
    return path


def as_markdown(scope: Scope, served: Served) -> Files:
    taken, homes = [], defaultdict[str, dict[str | None, list[UUID]]](lambda: defaultdict(list))
    for entry in served.entries(served.ids("created_at", kind=Kind.FILE)):
        taken.append(entry.key or "")
        yield taken[-1], [entry.text]
    lines = served.rows.filter(corrected_by=None).exclude(kind=Kind.FILE)
    lines = lines.order_by(F("origin__position").asc(nulls_last=True), "created_at", "id")
    for entry_id, origin, day, section in lines.values_list("id", "origin", "day", "section").iterator():
        placed = origin["path"] if origin and origin["form"] != "record" else ""
        homes[placed if is_path(placed) else layouts.daily_path(day) if day else layouts.CATCH_ALL][section].append(
            entry_id
        )
    footer = f"{EXPORTED}: {scope}, {tenant_today()}. Each date is when that entry was last written. -->"
    for path, sections in homes.items():
        taken.append(unused(path, taken))
        yield taken[-1], _text(chain(_pieces(sections, served), [["", footer]]))


def _text(pieces: Iterable[list[str]]) -> Iterator[str]:
    """Yields the pieces' lines, making one blank line of two that meet between pieces."""
    is_after_blank = True
    for piece in filter(None, pieces):
        yield from (f"{line}\n" for line in (piece[1:] if is_after_blank and not piece[0] else piece))
        is_after_blank = not piece[-1]


def _pieces(sections: dict[str | None, list[UUID]], served: Served) -> Iterator[list[str]]:
    zone, previous = tenant_zone(), None
    # What has no heading comes first, or it would be under one.
    for entry in served.entries([each for section in sorted(sections, key=bool) for each in sections[section]]):
        if entry.section and entry.section != previous:
            yield headings_between(previous, entry.section)
        lines, previous = lines_for(entry), entry.section
        first = 0 if lines[0] else 1
        is_raw = first and entry.origin and entry.origin["form"] == "raw"
        if not (is_raw or lines[first].lstrip("- ").startswith(("```", "~~~"))):  # a date would be part of the code
            lines[first] += f" _({entry.updated_at.astimezone(zone).date()})_"
        yield lines
