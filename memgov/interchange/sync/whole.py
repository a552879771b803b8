"""Merges a file that is kept whole, line by line."""

from typing import Any

from django.db.models import QuerySet
from merge3 import Merge3

from memgov.interchange.imports import clean_file
from memgov.interchange.markdown import lines_of
from memgov.interchange.matching import is_standing, origin_digest
from memgov.interchange.outgoing import Outgoing, file_digest
from memgov.interchange.sync.shapes import Clash, FileState, Merged, Side
from memgov.store.models import Entry
from memgov.store.queries import visible_to

VERSIONS_SEARCHED = 200


def merge_whole(file: Merged, out: Outgoing, prefer: Side | None) -> None:
    entry = out.files.get(file.reading.path)
    if entry and entry.quarantined_at and file.old != entry.text and not (file.old_state and file.old_state.entry):
        if file.old is not None:
            file.clashes.append(Clash(None, "In memgov it is in quarantine, so it was not sent."))
        return
    was = file.old_state and file.old_state.entry
    if (
        was
        and file.old is not None
        and not prefer
        and Entry.with_erased.filter(id=was).exclude(erased_at=None).exists()
    ):
        file.clashes.append(Clash(None, "It was erased in memgov, so it was not sent. Delete it here."))
        return
    theirs, ours = entry.text if entry and is_standing(entry) else None, file.old
    base = _base(file, entry, out)
    if ours == theirs or theirs == base:
        merged = ours
    elif ours == base:
        merged = theirs
    else:
        merged, clashes = _merged(base, ours, theirs, prefer)
        if clashes:
            file.clashes += clashes
            return

    file.new = merged
    file.state = FileState(entry=str(entry.id), version=entry.version) if entry and theirs is not None else None
    if merged != ours:
        file.down(None, "removed" if merged is None else "added" if ours is None else "changed")
    if merged is None:
        if entry and theirs is not None:
            out.remove(file.reading, entry)
    elif merged != theirs and (cleaned := clean_file(file.reading, merged, out.contacts)) not in (None, theirs):
        assert cleaned is not None
        out.put_file(file.reading, cleaned, entry if entry and not entry.is_expired else None)
        file.state = (file.state or FileState()).model_copy(update={"sent": _sent(file, cleaned)})


def _sent(file: Merged, text: str) -> list[str]:
    return list(dict.fromkeys([*(file.old_state.sent if file.old_state else []), file_digest(text)]))[-20:]


def _base(file: Merged, entry: Entry | None, out: Outgoing) -> str | None:
    """Returns the merge's base: a version that the folder has sent since its last merge, or else that merge's.

    For a folder that has never been synced it is a version that equals its file, or else the one that was imported.
    """
    state = file.old_state or FileState()
    known = out.scope.entries.filter(visible_to(out.actor), key=file.reading.path, kind="file").values("id")
    versions = Entry.history.filter(id__in=known, retired=False).order_by("-history_id")
    if state.sent and (
        sent := versions.filter(origin__digest__in=state.sent).order_by("-origin__synced", "version").first()
    ):
        return str(sent.text) if state.version is None or sent.version > state.version else _at(versions, state)
    if state.entry or file.old is None or entry is None:
        return _at(versions, state)
    texts = list(versions.filter(id=entry.id).values_list("text", flat=True)[:VERSIONS_SEARCHED])
    return file.old if file.old in texts else next((t for t in texts if file_digest(t) == origin_digest(entry)), None)


def _at(versions: QuerySet[Any], state: FileState) -> str | None:
    return (
        versions.filter(id=state.entry, version=state.version).values_list("text", flat=True).first()
        if state.entry
        else None
    )


def _merged(
    base: str | None, ours: str | None, theirs: str | None, prefer: Side | None
) -> tuple[str | None, list[Clash]]:
    if base is None or ours is None or theirs is None:
        if prefer:
            return ours if prefer == "disk" else theirs, []
        reasons = [
            (ours is None, "It was deleted here, and has changed in memgov."),
            (theirs is None, "It has changed here, and was removed in memgov."),
            (True, "It differs from memgov's, and the two have no version in common."),
        ]
        return ours, [Clash(None, next(reason for holds, reason in reasons if holds), theirs)]
    sides = [lines_of(each) for each in (base, ours, theirs)]
    lines, clashes = list[str](), []
    for kind, *span in Merge3(sides[0], sides[1], sides[2]).merge_regions():
        if kind != "conflict":
            lines += sides[{"unchanged": 0, "a": 1, "same": 1, "b": 2}[kind]][span[0] : span[1]]
            continue
        was, here, there = (side[start:end] for side, start, end in zip(sides, span[::2], span[1::2], strict=True))
        settled = _line_by_line(was, here, there)
        if settled is None and prefer is None:
            clashes.append(Clash(span[2] + 1, "These lines have changed both here and in memgov.", "".join(there)))
        lines += settled if settled is not None else here if prefer == "disk" else there
    return "".join(lines), clashes


def _line_by_line(was: list[str], here: list[str], there: list[str]) -> list[str] | None:
    """Merges edits to neighbouring lines, or additions at one place, which in a list of notes do not conflict."""
    if not was and here[-1:] and here[-1].endswith(("\n", "\r")):
        return here + [line for line in there if line not in here or not line.strip()]
    if len(was) == len(here) == len(there) and all(
        w in (h, t) or h == t for w, h, t in zip(was, here, there, strict=True)
    ):
        return [t if h == w else h for w, h, t in zip(was, here, there, strict=True)]
    return None
