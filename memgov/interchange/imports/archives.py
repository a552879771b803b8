"""Opens the zip files of an import, such as the console's own export."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import PurePosixPath

from django.conf import settings

from memgov.core.errors import TooLarge
from memgov.interchange import layouts
from memgov.interchange.blocks import Reading
from memgov.interchange.uploads import MAX_FILES, checked_path

EXPORT_NOTES = ".memgov-export-notes.txt"
_HIDDEN_BUT_MEMORY = (".claude", ".cursor", ".cursorrules")
_NAMED = 5


def unpacked(contents: Mapping[str, bytes | None]) -> tuple[dict[str, bytes], list[Reading]]:
    """Returns the files, with each zip's in its place; and for each zip, what was left in it."""
    files = {path: each or b"" for path, each in contents.items() if layouts.suffix_of(path) != ".zip"}
    readings = [Reading(path) for path in contents if path not in files]
    for reading in readings:
        try:
            with zipfile.ZipFile(io.BytesIO(contents[reading.path] or b"")) as archive:
                files |= _members(archive, reading, files)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
            reading.refuse(None, "This zip file is damaged, or has a password. Unpack it, and import its folder.")
    return files, readings


def _members(archive: zipfile.ZipFile, reading: Reading, others: Mapping[str, bytes]) -> dict[str, bytes]:
    members = [each for each in archive.infolist() if not each.is_dir()]
    size = sum(each.file_size for each in members) + sum(map(len, others.values()))
    if size > settings.MEMGOV_MAX_IMPORT_BYTES or len(members) + len(others) > MAX_FILES:
        raise TooLarge(
            "too_large",
            f"Unpacked, an import holds at most {settings.MEMGOV_MAX_IMPORT_BYTES:,} bytes in {MAX_FILES:,} files.",
        )
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise ValueError  # only these are unpacked a bounded piece at a time
    own_folder = f"{PurePosixPath(reading.path).stem}/"  # which zipping a folder puts before every name
    files, skipped = {}, []
    for member in (each for each in members if not each.filename.startswith("__MACOSX/")):
        path = member.filename.replace("\\", "/").removeprefix(own_folder)
        if not _is_usable(path):
            reading.refuse(
                None, "A file in it was left out, as its name is too long, leads outside it or holds a secret."
            )
        elif _is_hidden(path):
            skipped += [path] * (path != EXPORT_NOTES)
        elif path in files or path in others:
            reading.refuse(None, f"Two files would both be {path}, so the second was left out.")
        else:
            with archive.open(member) as opened:
                files[path] = opened.read(member.file_size)
    if skipped:
        more = f" and {len(skipped) - _NAMED} more" if len(skipped) > _NAMED else ""
        reading.note(None, f"Hidden files and tools' files were left out: {', '.join(skipped[:_NAMED])}{more}.")
    if not files:
        reading.refuse(None, "It holds no file to import.")
    return files


def _is_usable(path: str) -> bool:
    try:
        return len(checked_path(path)) <= 200
    except ValueError:
        return False


def _is_hidden(path: str) -> bool:
    hidden = [part for part in path.split("/") if part.startswith(".") or part == "node_modules"]
    return bool(hidden) and not (set(hidden) <= {*_HIDDEN_BUT_MEMORY} and layouts.suffix_of(path) in layouts.MARKDOWN)
