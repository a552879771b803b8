"""Exports Markdown for people to read: files as they are, and entries under their headings, each with its date."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath
from uuid import UUID

from django.db.models import F

from memgov.interchange import layouts
from memgov.interchange.bases import Version
from memgov.interchange.exports.pieces import Files, Served
from memgov.interchange.markdown import footer
from memgov.interchange.writing import dated, headings_between, lines_for
from memgov.store.kinds import Kind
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
    whole, homes = [], defaultdict[str, dict[str | None, list[UUID]]](lambda: defaultdict(list))
    for entry in served.entries(served.ids("created_at", kind=Kind.FILE)):
        whole.append(entry.key or "")
        yield whole[-1], served.whole(entry)
    lines = served.rows.filter(corrected_by=None).exclude(kind=Kind.FILE)
    lines = lines.order_by(F("origin__position").asc(nulls_last=True), "created_at", "id")
    free = cache(lambda path: unused(path, whole))
    for entry_id, origin, day, section in lines.values_list("id", "origin", "day", "section").iterator():
        homes[free(layouts.home_of(origin, day))][section].append(entry_id)
    taken = list(whole)
    for path, sections in homes.items():
        taken.append(unused(path, taken))
        yield taken[-1], _text(_pieces(scope, sections, served))


def _text(pieces: Iterable[list[str]]) -> Iterator[str]:
    """Yields the pieces' lines, making one blank line of two that meet between pieces."""
    is_after_blank = True
    for piece in filter(None, pieces):
        yield from (f"{line}\n" for line in (piece[1:] if is_after_blank and not piece[0] else piece))
        is_after_blank = not piece[-1]


def _pieces(scope: Scope, sections: dict[str | None, list[UUID]], served: Served) -> Iterator[list[str]]:
    zone, section, lines, held = tenant_zone(), None, list[str](), []
    # What has no heading comes first, or it would be under one.
    for entry in served.entries([each for section in sorted(sections, key=bool) for each in sections[section]]):
        if entry.section and entry.section != section:
            yield (lines := headings_between(section, entry.section))
        lines, section = lines_for(entry, lines), entry.section
        held.append(Version(entry.id, entry.version))
        yield dated(lines, entry, entry.dated_at.astimezone(zone).date())
    about = f"{scope}, {tenant_today()}. Each date is when that entry was last written."
    yield ["", footer(about, served.mark(held))]
