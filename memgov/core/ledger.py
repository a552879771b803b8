"""The ledger is an append-only file, outside the database, of what a restore must not undo. It holds no text."""

import fcntl
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.conf import settings

from memgov.core.errors import Conflict

FORMAT = 1


@dataclass(frozen=True)
class Mark:
    """A mark is the ledger's size and hash at a backup. Each ledger's first line is random, so no other matches."""

    size: int
    sha256: str

    @classmethod
    def of(cls, content: bytes) -> "Mark":
        return cls(len(content), hashlib.sha256(content).hexdigest())


@contextmanager
def _opened() -> Iterator[IO[bytes]]:
    with open(settings.MEMGOV_LEDGER, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if file.seek(0, os.SEEK_END) == 0:
            _write(file, {"format": FORMAT, "ledger": str(uuid.uuid4())})
        yield file


def _write(file: IO[bytes], line: dict[str, Any]) -> None:
    end = file.seek(0, os.SEEK_END)
    content = json.dumps(line, default=str).encode() + b"\n"
    try:
        if os.write(file.fileno(), content) < len(content):
            raise OSError("The ledger's disk is full.")
        os.fsync(file.fileno())
    except OSError:
        file.truncate(end)  # half of a line would spoil the next
        raise


def append(**line: Any) -> None:
    with _opened() as file:
        _write(file, line)


def identity() -> str:
    """Returns the ledger's random first line, or "" if the ledger cannot be opened."""
    try:
        with _opened() as file:
            file.seek(0)
            return file.readline().decode(errors="replace")
    except OSError:
        return ""


def mark() -> Mark:
    with _opened() as file:
        file.seek(0)
        return Mark.of(file.read())


def read(made: Mark) -> list[dict[str, Any]]:
    """Returns the ledger's records, after checking that it is the ledger that a backup marked and has lost none."""
    path = Path(settings.MEMGOV_LEDGER)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Conflict("no_ledger", f"The ledger {path} cannot be read: {error.strerror}.") from None
    if Mark.of(content[: made.size]) != made:
        raise Conflict("no_ledger", f"The ledger {path} is another installation's, or is older than the backup.")
    try:
        return [dict(json.loads(line)) for line in content.splitlines()[1:]]
    except (ValueError, TypeError):
        raise Conflict("no_ledger", f"The ledger {path} has a line that is not a JSON object.") from None
