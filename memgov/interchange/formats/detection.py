"""Parses a file that is not Markdown by the ending of its name."""

import re
from contextlib import suppress
from typing import Any

from memgov.interchange import layouts
from memgov.interchange.blocks import Unreadable
from memgov.interchange.cleaning import require_utf8
from memgov.interchange.formats.parsing import is_json_lines, load_json, load_json_lines, load_yaml
from memgov.interchange.formats.promptfoo.config import Table
from memgov.interchange.formats.promptfoo.table import has_assertions, tests_in_table
from memgov.interchange.markdown import BOM
from memgov.interchange.uploads import require_text


def _plain(text: str) -> str:
    require_utf8(text)
    return re.sub(r"\r\n?", "\n", text.removeprefix(BOM))


def load_records(path: str, text: str) -> tuple[list[Any] | None, list[Unreadable]]:
    """Returns the objects of a JSON Lines file and its broken lines, or None for any other file."""
    suffix, text = layouts.suffix_of(path), _plain(text)
    is_one_line = bool(re.fullmatch(r'\s*\{\s*"type"\s*:\s*"entity"[^\n]*\s*', text))
    if suffix in (".jsonl", ".ndjson") and text.lstrip().startswith("["):
        with suppress(Unreadable):  # or else its first line is at fault
            return load_json(text), []
    if suffix in (".jsonl", ".ndjson") or (suffix == ".json" and (is_json_lines(text) or is_one_line)):
        return load_json_lines(text)
    return None, []


def load(path: str, text: str, *, as_tests: bool = False) -> Any:
    """Returns what the file holds, or None if it is of no known kind. With `as_tests`, any table is taken for tests."""
    suffix, (listed, faults) = layouts.suffix_of(path), load_records(path, text)
    if faults:
        raise faults[0]
    if listed is not None:
        return listed
    require_text(text := _plain(text), limited=suffix != ".json")
    if suffix in (".csv", ".tsv") and (as_tests or has_assertions(text)):
        return Table(tests_in_table(text))
    return load_json(text) if suffix == ".json" else load_yaml(text) if suffix in (".yaml", ".yml") else None
