"""Merges a file that is kept whole, line by line."""

from typing import Any

from django.db.models import QuerySet

from memgov.interchange.bases import base_of_file
from memgov.interchange.cleaning import clean_file, require_utf8
from memgov.interchange.matching import Side, is_standing
from memgov.interchange.merging import Clash, bare_lines, merge_texts
from memgov.interchange.outgoing import Outgoing, file_digest
from memgov.interchange.sync.shapes import FileState, Merged
from memgov.store.models import Entry
from memgov.store.queries import visible_to


def merge_whole(file: Merged, out: Outgoing, prefer: Side | None) -> None:
    entry = out.files.get(file.reading.path)
    if entry and entry.quarantined_at and file.old != entry.text and not (file.old_state and file.old_state.entry):
        if file.old is not None:
            file.clashes.append(Clash(None, "In memgov it is in quarantine, so it was not sent."))
        return
    require_utf8(file.old or "")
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
    merged, clashes = merge_texts(_base(file, entry, out), ours, theirs, prefer)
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
    elif merged != theirs and (cleaned := clean_file(file.reading, merged, out.contacts)) != theirs:
        out.put_file(file.reading, cleaned, entry if entry and not entry.is_expired else None)
        file.state = (file.state or FileState()).model_copy(update={"sent": _sent(file, cleaned)})


def _sent(file: Merged, text: str) -> list[str]:
    return list(dict.fromkeys([*(file.old_state.sent if file.old_state else []), file_digest(text)]))[-20:]


def _base(file: Merged, entry: Entry | None, out: Outgoing) -> list[str] | None:
    """Returns the merge's base: a version that the folder has sent since its last merge, or else that merge's.

    For a folder that has never been synced it is a version that equals its file, or else the base of an import.
    """
    state = file.old_state or FileState()
    known = out.scope.entries.filter(visible_to(out.actor), key=file.reading.path, kind="file").values("id")
    versions = Entry.history.filter(id__in=known, retired=False).order_by("-history_id")
    if state.sent and (
        sent := versions.filter(origin__digest__in=state.sent).order_by("-origin__synced", "version").first()
    ):
        return bare_lines(sent.text) if state.version is None or sent.version > state.version else _at(versions, state)
    if state.entry or file.old is None or entry is None:
        return _at(versions, state)
    is_a_version = versions.filter(id=entry.id, text=file.old).exists()
    return bare_lines(file.old) if is_a_version else base_of_file(entry, file.old)


def _at(versions: QuerySet[Any], state: FileState) -> list[str] | None:
    row = versions.filter(id=state.entry, version=state.version).first() if state.entry else None
    return bare_lines(row.text) if row else None
