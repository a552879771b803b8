"""Reads and writes a folder of memory files, and nothing outside it, whether by `..` or through a link."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from memgov_client.cli.common import Stop

STATE = ".memgov-sync.json"
STATE_FORMAT = 1
MARKDOWN = (".md", ".mdc", ".markdown", ".cursorrules")
_NOT_MEMORY = ("node_modules", "__pycache__", "venv")
_HIDDEN_BUT_MEMORY = (".claude", ".cursor", ".cursorrules")
LONGEST_PATH = 200


def _is_passed_over(name: str) -> bool:
    return name.lower() in _NOT_MEMORY or (name.startswith(".") and name not in _HIDDEN_BUT_MEMORY)


@dataclass
class State:
    """Records what the last sync left. It holds ids and digests, and no text or token."""

    scope: str
    files: dict[str, Any] = field(default_factory=dict)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def listed(self) -> Iterator[str]:
        """Yields every file that is not hidden, links included."""
        for folder, folders, names in os.walk(self.root):
            linked = [name for name in folders if (Path(folder) / name).is_symlink()]
            folders[:] = sorted(name for name in folders if not _is_passed_over(name) and name not in linked)
            for name in sorted(each for each in (*names, *linked) if not _is_passed_over(each)):
                yield (Path(folder) / name).relative_to(self.root).as_posix()

    def why_not(self, path: str) -> str | None:
        """Returns why the path must not be touched, or None. A path from the server is trusted no more than another."""
        parts = path.split("/")
        if "\\" in path or ":" in parts[0] or {"", ".", ".."} & set(parts) or not path.isprintable():
            return "its name is not a plain path inside the folder"
        if len(path) > LONGEST_PATH:
            return f"its path is longer than {LONGEST_PATH} characters"
        # Settings, hooks and git's own files run code, and are no memory.
        is_hidden = any(part.startswith(".") for part in parts)
        if any(map(_is_passed_over, parts)) or (is_hidden and not path.lower().endswith(MARKDOWN)):
            return "it is hidden, or belongs to a tool"
        target = self.root.joinpath(*parts)
        if target.resolve() != target:
            return "it is a link, or is behind one"
        if (target.exists() and not target.is_file()) or any(each.is_file() for each in target.parents):
            return "something else is in its place"
        return None

    def read(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Stop(f"{path} cannot be read: {error.strerror}.") from None

    def write(self, path: str, content: bytes | None) -> None:
        """Writes the file whole or not at all, keeping its permissions. None deletes it."""
        target = self.root.joinpath(*PurePosixPath(path).parts)
        try:
            if content is None:
                return target.unlink(missing_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".memgov-", delete=False) as draft:
                draft.write(content)
            if target.exists():
                Path(draft.name).chmod(target.stat().st_mode)
            Path(draft.name).replace(target)
        except OSError as error:
            raise Stop(f"{path} cannot be written: {error.strerror}.") from None

    def state(self) -> State | None:
        content = self.read(STATE)
        try:
            fields = json.loads(content) if content is not None else None
            if fields and fields["format"] != STATE_FORMAT:
                raise Stop(f"{STATE} was written by a newer memgov-client. Upgrade this one.")
            return State(str(fields["scope"]), dict(fields["files"])) if content is not None and fields else None
        except (ValueError, LookupError, TypeError):
            raise Stop(f"{STATE} is damaged. Delete it: the next sync then deletes nothing, on either side.") from None

    def save(self, state: State) -> None:
        content = json.dumps({"format": STATE_FORMAT, "scope": state.scope, "files": state.files}).encode()
        if content != self.read(STATE):
            self.write(STATE, content)
