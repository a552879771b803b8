"""Applies what has changed in a file that is kept whole."""

from memgov.interchange.bases import base_of_file
from memgov.interchange.blocks import Reading
from memgov.interchange.imports.shapes import STAYS, STAYS_REMOVED, Check, OtherFile
from memgov.interchange.matching import Side, is_reworded
from memgov.interchange.merging import bare_lines, merge_texts
from memgov.interchange.outgoing import Outgoing
from memgov.store.models import Entry


def import_whole(
    reading: Reading, text: str, entry: Entry | None, out: Outgoing, prefer: Side | None, *, check: Check
) -> None:
    """Adds the file, or merges it with its entry. One that fails the `check` raises OtherFile."""
    if entry is None or entry.is_expired:
        return out.put_file(reading, text, None)
    if entry.text == text and not entry.retired:
        reading.unchanged += 1
        return None
    base = base_of_file(entry, text, or_any=not entry.retired)
    held = {line.strip() for line in (bare_lines(entry.text) if base is None else base)} - {""}
    shared = held & {line.strip() for line in bare_lines(text)}
    if entry.retired and (base is None or (held and not shared)):
        return out.put_file(reading, text, None)
    if check == Check.STRICT and held and not shared and not is_reworded(" ".join(held), text):
        raise OtherFile(0, len(held))
    if check != Check.NONE and len(held) >= 5 and len(shared) <= len(held) / 10:
        raise OtherFile(len(shared), len(held))

    merged, clashes = merge_texts(base, text, None if entry.retired else entry.text, prefer)
    for clash in clashes:
        reading.conflict(clash.line, clash.reason, None if entry.quarantined_at else clash.theirs)
    if clashes:
        out.quoted.append(entry)
    elif merged is None or (merged == entry.text and not entry.retired):
        reading.unchanged += 1
        reading.note(None, STAYS_REMOVED if merged is None else STAYS)
    else:
        out.put_file(reading, merged, None if entry.retired else entry, on_disk=text)
        if merged != text:
            reading.note(None, "It has changed in memgov too, and both changes are kept.")
    return None
