"""For people to read: files as they are, and entries under their headings, each with its date."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from memgov.interchange import layouts
from memgov.interchange.markdown import EXPORTED
from memgov.interchange.matching import in_order
from memgov.interchange.writing import headings_between, joined, lines_for
from memgov.store.kinds import Kind, is_path
from memgov.store.models import Entry, Scope
from memgov.tenancy.queries import tenant_today, tenant_zone


def unused(path: str, taken: Collection[str]) -> str:
    """Some file systems do not tell capitals apart."""
    wanted, folded, number = PurePosixPath(path), {each.casefold() for each in taken}, 1
    while path.casefold() in folded:
        number += 1
        path = str(wanted.with_stem(f"{wanted.stem}-{number}"))
    return path


def as_markdown(scope: Scope, entries: Sequence[Entry]) -> dict[str, str]:
    files = {entry.key or "": entry.text for entry in entries if entry.kind == Kind.FILE}
    homes = defaultdict(list)
    for entry in (each for each in entries if each.kind != Kind.FILE and not each.corrected_by):
        placed = entry.origin["path"] if entry.origin and entry.origin["form"] != "record" else ""
        homes[placed if is_path(placed) else layouts.daily_path(entry.day) if entry.day else layouts.CATCH_ALL].append(
            entry
        )
    footer = f"{EXPORTED}: {scope}, {tenant_today()}. Each date is when that entry was last written. -->"
    for path, held in homes.items():
        files[unused(path, files)] = "\n".join([*_lines(held), "", footer]).lstrip("\n") + "\n"
    return files


def _lines(entries: list[Entry]) -> list[str]:
    sections = defaultdict(list)
    for entry in in_order(entries):
        sections[entry.section].append(entry)
    zone, pieces, previous = tenant_zone(), [], None
    for section in sorted(sections, key=bool):  # what has no heading comes first, or it would be under one
        pieces.append(headings_between(previous, section) if section else [])
        for entry in sections[section]:
            lines = lines_for(entry)
            first = 0 if lines[0] else 1
            is_raw = first and entry.origin and entry.origin["form"] == "raw"
            if not (is_raw or lines[first].lstrip("- ").startswith(("```", "~~~"))):  # a date would be part of the code
                lines[first] += f" _({entry.updated_at.astimezone(zone).date()})_"
            pieces.append(lines)
        previous = section
    return joined(pieces)
