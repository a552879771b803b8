"""Verifies an exported log bundle a line at a time, with no Django and no database."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from audit.chain import CHECKPOINT, EVENTS, FORMAT, KEY, Statement, next_hash

MAX_LINE_BYTES = 4 * 1024 * 1024

Place = Path | zipfile.Path  # a file or a folder, on disk or in a zip


class NotWhole(Exception):
    """A bundle, pack or certificate failed verification. The message names the first fault."""

    @classmethod
    def unreadable(cls, error: OSError) -> "NotWhole":
        return cls(f"{error.filename or 'It'} cannot be read: {error.strerror or error}.")


def verify(folder: Place, *, key_file: Path | None = None, checkpoint_file: Path | None = None) -> Statement:
    """Verifies a bundle and returns its checkpoint. A key or an earlier checkpoint, kept apart, says whom to trust."""
    try:
        own = read_checkpoint(folder / CHECKPOINT)
        if read_key(folder / KEY) != own.key:
            raise NotWhole(f"Its {KEY} is not the key that signed it, which is {own.key}.")
        kept = read_checkpoint(checkpoint_file) if checkpoint_file else own
        key = read_key(key_file) if key_file else kept.key
        if own.key != key:
            raise NotWhole(
                f"The bundle is signed by the key {own.key}, which is not the one in {key_file or checkpoint_file}."
            )
        if kept.tenant != own.tenant:
            raise NotWhole("The checkpoint that you gave is another tenant's.")
        if kept.seq > own.seq:
            raise NotWhole(f"The log ends at event {own.seq}, and the checkpoint that you gave is of event {kept.seq}.")
        if kept.seq < own.first - 1:
            raise NotWhole(f"The log is kept from event {own.first}, so event {kept.seq} cannot be checked against it.")
        _check_chain(folder / EVENTS, own, kept)
    except OSError as error:
        raise NotWhole.unreadable(error) from None
    return own


def _check_chain(file: Place, own: Statement, kept: Statement) -> None:
    for seq, reached in _hashes(file, own):
        if seq == kept.seq and reached != kept.hash:
            raise NotWhole(f"The log was rewritten: up to event {seq}, it is not what the checkpoint was made for.")
    if seq < own.seq:
        raise NotWhole(f"The log is cut off after event {seq}, and its checkpoint is of event {own.seq}.")
    if seq > own.seq:
        raise NotWhole(f"The events after {own.seq} are covered by no checkpoint.")
    if reached != own.hash:
        raise NotWhole("The log was rewritten: it is not what its checkpoint was made for.")


def _hashes(file: Place, own: Statement) -> Iterator[tuple[int, str]]:
    """Yields (seq, chain hash) before the first event and after each one, checking every line."""
    seq, reached = own.first - 1, own.before
    yield seq, reached
    with open_file(file) as opened:
        for number, line in enumerate(iter(lambda: opened.readline(MAX_LINE_BYTES), b""), 1):
            if not line.strip():
                continue
            event, seq = _parse_object(line, f"Line {number} of {file.name}"), seq + 1
            if event.get("seq") != seq:
                raise NotWhole(f"Line {number} should be event {seq}: one was dropped, added or moved.")
            claimed = event.pop("hash", None)
            if (reached := next_hash(reached, event)) != claimed:
                raise NotWhole(f"Line {number}, event {seq}, was edited.")
            yield seq, reached


def open_file(file: Place) -> IO[bytes]:
    if not file.exists() or file.is_dir():
        raise NotWhole(f"{file} cannot be read: there is no such file.")
    return file.open("rb")


def _read_capped(file: Place) -> bytes:
    with open_file(file) as opened:
        return opened.read(MAX_LINE_BYTES)


def read_key(file: Place) -> str:
    return _read_capped(file).decode("utf-8-sig", "replace").strip().lower()


def read_object(file: Place) -> dict[str, Any]:
    return _parse_object(_read_capped(file), str(file))


def read_checkpoint(file: Place) -> Statement:
    found = read_object(file)
    if found.get("format", FORMAT) != FORMAT:
        raise NotWhole(f"{file} is not of format {FORMAT}. Use the memgov that wrote it, or a later one.")
    if {name: type(value) for name, value in found.items()} != {each.name: each.type for each in fields(Statement)}:
        raise NotWhole(f"{file} is not a checkpoint.")
    if not (statement := Statement(**found)).is_signed:
        raise NotWhole(f"{file} was edited: its signature does not match.")
    return statement


def _parse_object(text: bytes, what: str) -> dict[str, Any]:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Refuses a repeated field, since a person would read its first value and the hash cover its second."""
        if len(named := dict(pairs)) < len(pairs):
            raise NotWhole(f"{what} was edited: it has a field twice.")
        return named

    try:
        found = json.loads(text, object_pairs_hook=refuse_repeats)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise NotWhole(f"{what} is not a whole JSON object.")
    return found
