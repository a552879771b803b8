"""Finds what an entry looked like when a file last agreed with it: the base of a three-way comparison.

A file comes either of an export, whose mark says which versions it held, or of nothing but earlier imports and syncs
of its path. Whatever it has written since then is a newer base, which the entry's `origin` records.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from corrections.models import ExportedFile
from memgov.interchange import layouts
from memgov.interchange.blocks import Block, digest_of
from memgov.interchange.markdown import read_markdown
from memgov.interchange.matching import Held, Link, in_order, was_synced
from memgov.interchange.merging import as_on_disk, bare_lines
from memgov.interchange.outgoing import Outgoing, file_digest
from memgov.interchange.writing import dated, headings_between, lines_for
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.origins import claims_in
from memgov.store.queries import visible_to
from memgov.tenancy.queries import tenant_zone

EXPORTS_REMEMBERED = timedelta(days=400)
VERSIONS_SEARCHED = 200  # of a whole file
Row = Any  # an entry, or one of its versions


class Version(NamedTuple):
    id: UUID
    version: int


@dataclass(frozen=True)
class Base:
    held: list[Held]
    mark: str | None = None
    has_hidden: bool = False  # the export held an entry that is erased, or that the actor may not see


def mark_of(versions: Iterable[tuple[UUID, int]]) -> str:
    return digest_of(*versions)


def remember_export(scope: Scope, files: Mapping[str, Sequence[Version]]) -> None:
    now = timezone.now()
    rows = [
        ExportedFile(
            scope=scope, mark=mark, entries=[e.id for e in held], versions=[e.version for e in held], exported_at=now
        )
        for mark, held in sorted(files.items())  # in one order, so that two exports cannot deadlock
    ]
    how: dict[str, Any] = {
        "update_conflicts": True,
        "unique_fields": ["scope", "mark"],
        "update_fields": ["exported_at"],
    }
    ExportedFile.objects.bulk_create(rows, batch_size=500, **how)
    ExportedFile.objects.filter(scope=scope, exported_at__lt=now - EXPORTS_REMEMBERED).delete()


def versions_exported(scope: Scope, mark: str | None) -> dict[UUID, int] | None:
    found = ExportedFile.objects.filter(scope=scope, mark=mark).first() if mark else None
    return dict(zip(found.entries, found.versions, strict=True)) if found else None


def histories(entries: Iterable[Entry]) -> dict[UUID, list[Row]]:
    """Returns each entry's versions, oldest first."""
    rows: dict[UUID, list[Row]] = {entry.id: [entry] if entry.version == 1 else [] for entry in entries}
    for row in Entry.history.filter(id__in=[each for each in rows if not rows[each]]).order_by("version"):
        rows[row.id].append(row)
    return rows


def last_written(rows: Sequence[Row], mark: str | None) -> Row | None:
    """Returns the last version that a file wrote: a copy of the export with this mark, or with None any other file.

    An edit in memgov keeps the origin, and so does not count. An undo puts the earlier origin back, and so cancels one.
    """
    written: list[Row] = []
    for row in rows:
        if len(written) > 1 and row.origin == written[-2].origin:
            written.pop()
        elif not written or row.origin != written[-1].origin:
            written.append(row)
    return next((row for row in reversed(written) if row.origin and row.origin.get("export") == mark), None)


def _as_written(entry: Entry, row: Row, rows: Sequence[Row]) -> Held:
    digest = row.origin["digest"]
    text = digest_of(row.text) if row.origin["form"] == "record" else digest  # a reviewer may have reworded a line
    later = (each for each in rows if each.version > row.version)
    mark = row.origin.get("export")  # what the same file wrote later has been undone, and may be written again
    standing = [each for each in later if each.origin in (None, row.origin) or each.origin.get("export") != mark]
    known = {digest_of(each.text) for each in (rows if was_synced(entry) else standing)}
    if claims_in(row.origin):  # a record that has dates is never the same twice, so an earlier one is an old copy
        known |= {each.origin["digest"] for each in rows if each.origin and each.origin["form"] == "record"}
    return Held(entry, Link(digest, text, digest_of(row.section), digest), True, row.text, known)


def _uncorrected(held: Sequence[Held]) -> list[Held]:
    """Leaves out each episode that the same file has corrected, since its line is now the correction's."""
    ids = {each.entry.id for each in held}
    return [each for each in held if each.entry.corrected_by not in ids]


def base_of_imports(entries: Sequence[Entry]) -> Base:
    """Returns the base of a file that is no export. `entries` are those whose origin has its path."""
    rows = histories(entries)
    written = ((entry, last_written(rows[entry.id], None)) for entry in in_order(entries))
    return Base(_uncorrected([_as_written(entry, row, rows[entry.id]) for entry, row in written if row]))


def as_listed(row: Row) -> Block:
    """Returns the block that is read from the lines which a Markdown export gives this version."""
    text = row.text
    if not (text[:1].isalnum() and text.isprintable() and text == text.strip()):
        lines = dated(lines_for(row), row, date.min)
        text = "\n".join(each.text for each in read_markdown("\n".join(lines).strip("\n"), is_dated=True).blocks)
    return Block(text, "item", 0, 0, section=_as_heading(row.section))


@lru_cache(maxsize=64)
def _as_heading(section: str | None) -> str | None:
    text = "\n".join([*headings_between(None, section), "."]) if section else "."
    return read_markdown(text, is_dated=True).blocks[-1].section


def base_of_export(
    out: Outgoing,
    mark: str,
    listed: Mapping[UUID, int],
    blocks: Collection[Block],
    as_exported: Callable[[Row], Block] = as_listed,
    path: str = "",
) -> Base:
    """Returns the base of a copy of an export, which held the `listed` versions and now has these blocks."""
    found = out.by_ids(listed)
    added = {each.id: each for each in (*out.by_export[mark], *out.by_path.get(path, ())) if each.id not in listed}
    entries = [*(found[each] for each in listed if each in found), *in_order(added.values())]
    rows, on_disk = histories(entries), {block.digest for block in blocks}
    written = {entry.id: row for entry in entries if (row := last_written(rows[entry.id], mark))}
    # A copy with no trace of those imports may be an untouched one, and so undoes none of them.
    has_trace = any(row.origin["digest"] in on_disk for row in written.values())
    held = []
    for entry in entries:
        left = next((row for row in rows[entry.id] if row.version == listed.get(entry.id)), None)
        block = as_exported(left) if left else None
        if row := written.get(entry.id):
            each = _as_written(entry, row, rows[entry.id])
            untouched = replace(
                each, was_on_disk=bool(block), earlier={*each.earlier, *([block.digest] if block else [])}
            )
            held.append(each if has_trace else untouched)
        elif left and block:
            link = Link(block.digest, digest_of(left.text), digest_of(block.section), "")
            since = [row for row in rows[entry.id] if row.version > left.version]
            # What a copy of this export wrote has been undone, and may be written again.
            later = {as_exported(row).digest for row in since if entry.retired or _export_of(row) != mark}
            held.append(Held(entry, link, True, left.text, later))
    mine = {each.entry.id for each in held if each.entry.id in written and (has_trace or each.base.block in on_disk)}
    return Base([each for each in held if each.entry.corrected_by not in mine], mark, len(found) < len(listed))


def _export_of(row: Row) -> str | None:
    return row.origin.get("export") if row.origin else None


def base_by_date(out: Outgoing, path: str, day: date) -> Base:
    """Returns the likely base of an export with no known mark, from its latest date. Nothing counts as deleted."""
    home = Q(origin__path=path) | Q(origin__isnull=True) | Q(origin__form="record")
    entries = in_order(out.scope.entries.filter(visible_to(out.actor), home).exclude(kind=Kind.FILE))
    entries = [each for each in entries if layouts.day_of(path) == each.day or layouts.placed_in(each.origin)]
    rows, zone, held = histories(entries), tenant_zone(), []
    for entry in entries:
        if by_then := [row for row in rows[entry.id] if row.updated_at.astimezone(zone).date() <= day]:
            block, wordings = as_listed(left := by_then[-1]), {as_listed(row).digest for row in rows[entry.id]}
            link = Link(block.digest, digest_of(left.text), digest_of(block.section), "")
            held.append(Held(entry, link, False, left.text, wordings))
    return Base(held)


def base_of_file(entry: Entry, text: str, *, or_any: bool = False) -> list[str] | None:
    """Returns the lines from which a whole file was most likely edited: the nearest that were imported or exported.

    With `or_any`, a file that was never either is taken to be a copy of one of its versions.
    """
    rows = list(reversed(entry.history.order_by("-version")[:VERSIONS_SEARCHED]))
    live = {mark_of([(row.id, row.version)]): row for row in rows if not row.retired}
    marks = set(ExportedFile.objects.filter(scope=entry.scope_id, mark__in=live).values_list("mark", flat=True))
    candidates = [bare_lines(row.text) for mark, row in live.items() if mark in marks]
    if (row := last_written(rows, None) if entry.origin else None) and row.origin["form"] == "file":
        if row.origin["digest"] == file_digest(text):
            return bare_lines(text)
        if "differs" in row.origin or row.origin["digest"] == file_digest(row.text):  # or a reviewer reworded it
            candidates.insert(0, as_on_disk(row.text, row.origin.get("differs", []), text))
        if was_synced(entry):
            candidates += [bare_lines(each.text) for each in live.values() if each.text == text]
    elif or_any and not candidates:
        candidates = [bare_lines(row.text) for row in reversed(live.values())]
    lines, words = bare_lines(text), Counter(text.split())

    def distance(candidate: list[str]) -> tuple[bool, int]:
        theirs = Counter(word for line in candidate for word in line.split())
        return candidate != lines, (theirs - words).total() + (words - theirs).total()

    return min(candidates, key=distance, default=None)
