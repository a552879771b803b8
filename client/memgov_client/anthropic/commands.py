"""Implements the six commands, as operations that the sync and async tools both run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from anthropic.tools import ToolError

from memgov_client.anthropic.paths import FOLDER, UNACCEPTABLE, Path, check_length, resolve
from memgov_client.anthropic.wording import describe_card, list_directory, number_lines
from memgov_client.calls import Steps
from memgov_client.errors import MemgovError
from memgov_client.results import Card, Entry, File, Pending, Written
from memgov_client.routes import cards, documents, entries

GOVERNED = ("workflow/", "shared/")
SNIPPET_MARGIN = 2


@dataclass(frozen=True)
class Place:
    """A place is what is at a path now: a file, a directory or nothing."""

    path: Path
    file: File | None
    below: list[File]
    is_under_a_file: bool

    @property
    def is_directory(self) -> bool:
        return not self.path.parts or (bool(self.below) and not self.file)

    @property
    def files(self) -> list[File]:
        return [self.file] if self.file else self.below

    def require_free(self) -> None:
        if self.is_under_a_file:
            raise self.path.fault("not a directory")
        if self.file or self.is_directory:
            raise self.path.fault("already exists")

    def require_movable(self) -> None:
        if not self.path.parts:
            raise self.path.fault(UNACCEPTABLE)
        if self.is_under_a_file and not self.files:
            raise self.path.fault("not a directory")


@dataclass(frozen=True)
class Commands:
    scope: str
    source: str | None

    def view(self, path: str, view_range: Sequence[int] | None) -> Steps[str]:
        place = yield from self._look(path)
        if place.is_directory:
            return list_directory(place.path, place.below)
        lines = (yield from self._read(place)).text.split("\n")
        first, last = view_range if view_range and len(view_range) == 2 else (1, -1)
        first = max(first, 1)
        shown = lines[first - 1 : None if last == -1 else last]
        return f"Here's the content of {path} with line numbers:\n{number_lines(shown, first)}"

    def create(self, path: str, file_text: str) -> Steps[str]:
        place = yield from self._look(path)
        place.require_free()
        written = yield from documents.put_file(place.path.key, file_text, scope=self.scope, source=self.source)
        return _report(written, f"Creating {path}", f"File created successfully at: {path}")

    def str_replace(self, path: str, old_str: str, new_str: str) -> Steps[str]:
        entry = yield from self._read((yield from self._look(path)))
        if old_str not in entry.text:
            raise ToolError(f"No replacement was performed, old_str `{old_str}` did not appear verbatim in {path}.")
        numbers = _lines_with(old_str, entry.text)
        if entry.text.count(old_str) > 1:
            raise ToolError(
                f"No replacement was performed. Multiple occurrences of old_str `{old_str}` in lines: "
                f"{', '.join(map(str, numbers))}. Please ensure it is unique"
            )
        written = yield from self._replace(entry, entry.text.replace(old_str, new_str))
        stored = entry if isinstance(written, Pending) else written.entry  # which the screen may have redacted
        first = max(numbers[0] - SNIPPET_MARGIN, 1)
        snippet = number_lines(stored.text.split("\n")[first - 1 : numbers[0] + SNIPPET_MARGIN], first)
        done = (
            f"The memory file has been edited. Here is the snippet showing the change (with line numbers):\n{snippet}"
        )
        return _report(written, f"The edit of {path}", done)

    def insert(self, path: str, insert_line: int, insert_text: str) -> Steps[str]:
        entry = yield from self._read((yield from self._look(path)))
        lines = entry.text.removesuffix("\n").split("\n") if entry.text else []
        if not 0 <= insert_line <= len(lines):
            raise ToolError(
                f"Invalid `insert_line` parameter: {insert_line}. It should be within the range [0, {len(lines)}]."
            )
        text = "\n".join([*lines[:insert_line], insert_text.rstrip("\n"), *lines[insert_line:]])
        written = yield from self._replace(entry, text.removesuffix("\n") + "\n")
        return _report(written, f"The edit of {path}", f"The file {path} has been edited.")

    def delete(self, path: str) -> Steps[str]:
        place = yield from self._look(path)
        place.require_movable()
        if not place.files:
            raise ToolError(f"The path {path} does not exist")
        moves = dict.fromkeys(place.files)
        return (yield from self._move(moves, f"Deleting {path}", f"Successfully deleted {path}"))

    def rename(self, old_path: str, new_path: str) -> Steps[str]:
        old, new = (yield from self._look(old_path)), (yield from self._look(new_path))
        old.require_movable()
        if not old.files:
            raise old.path.fault("no such file or directory")
        new.require_free()
        if old.path.key in new.path.parent_keys:
            raise ToolError(f"The directory {old_path} cannot be moved into itself.")
        keys = {file: new.path.key + file.path.removeprefix(old.path.key) for file in old.files}
        check_length(max(keys.values(), key=len))
        what = f"{old_path} to {new_path}"
        return (yield from self._move({**keys}, f"Renaming {what}", f"Successfully renamed {what}"))

    def clear(self) -> Steps[str]:
        place = yield from self._look(f"/{FOLDER}")
        return (yield from self._move(dict.fromkeys(place.below), "Clearing memory", "All memory cleared"))

    def _look(self, given: str) -> Steps[Place]:
        path = resolve(given)
        # From the top folder down, since a file may stand where the path wants a directory.
        listed = yield from documents.list_files(scope=self.scope, prefix=f"{FOLDER}/{''.join(path.parts[:1])}")
        files = {file.path: file for file in listed}
        below = [file for file in listed if file.path.startswith(f"{path.key}/")]
        return Place(path, files.get(path.key), below, any(key in files for key in path.parent_keys))

    def _read(self, place: Place) -> Steps[Entry]:
        if place.is_directory:
            raise place.path.fault("not a regular file")
        if place.file is None:
            raise ToolError(f"The path {place.path.given} does not exist. Please provide a valid path.")
        return (yield from entries.get_entry(place.file.id))

    def _replace(self, entry: Entry, text: str) -> Steps[Written]:
        source = None if text == entry.text else self.source  # a card cannot change only the source
        return (yield from entries.update(entry.id, entry.version, text=text, source=source))

    def _move(self, moves: dict[File, str | None], what: str, done: str) -> Steps[str]:
        """Gives each file its new key, or retires it if that is None."""
        if moves and self.scope.startswith(GOVERNED):
            changes = [_change(file, key) for file, key in moves.items()]
            return _report_card((yield from cards.propose(self.scope, changes, source=self.source)), what)
        waiting: list[str] = []
        for count, (file, key) in enumerate(moves.items()):
            try:
                written = yield from (
                    entries.update(file.id, file.version, key=key) if key else entries.forget(file.id, file.version)
                )
            except MemgovError as error:
                if not count:
                    raise
                stopped = f"{what} stopped at /{file.path}, after {count} of {len(moves)} files. {error}"
                raise ToolError("\n".join([stopped, *waiting])) from error
            if isinstance(written, Pending):
                if len(moves) == 1:
                    return _report_card(written.card, what)
                waiting.append(describe_card(written.card, f"The change to /{file.path}"))
        if not waiting:
            return done
        return "\n".join([f"{what} is done for {len(moves) - len(waiting)} of {len(moves)} files.", *waiting])


def _lines_with(part: str, text: str) -> list[int]:
    """Returns the line on which each occurrence starts, overlapping ones too."""
    numbers, line, counted, at = [], 1, 0, -1
    while (at := text.find(part, at + 1)) >= 0:
        line, counted = line + text.count("\n", counted, at), at
        numbers.append(line)
    return numbers


def _change(file: File, key: str | None) -> dict[str, Any]:
    named = {"entry": file.id, "version": file.version}
    return {"action": "replace", **named, "key": key} if key else {"action": "retire", **named}


def _report(written: Written, what: str, done: str) -> str:
    if isinstance(written, Pending):
        return _report_card(written.card, what)
    return f"{done}\n{written.notice}" if written.notice else done


def _report_card(card: Card, what: str) -> str:
    if card.was_refused:
        raise ToolError(describe_card(card, what))
    return describe_card(card, what)
