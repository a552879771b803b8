"""Two versions of an entry are compared word by word."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from difflib import SequenceMatcher
from typing import Any

import regex
from django.utils import formats, timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memgov.store.conditions import in_words
from memgov.store.content import CONTENT_FIELDS, DEFAULTS, content_of, without_fields
from memgov.store.kinds import Merge
from memgov.store.statefiles import schema_version_of

# A word with the space before it. In scripts with no spaces, each character stands alone.
_WORD = regex.compile(
    r"\s*+(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\p{M}*|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\X)|\s+",
    regex.VERSION1,
)
LONGEST_BY_WORD = 8000  # characters
_FIELD_NAMES = {"triple": "in the graph"}
CONTEXT_LINES = 3  # unchanged lines that are shown beside a change


@dataclass(frozen=True)
class Diff:
    """`before` is None for a new entry and `after` for a retired one."""

    before: SafeString | None
    after: SafeString | None
    details: list[tuple[str, str, str]]  # each other field that differs: its name, before and after
    entry_id: Any = None
    note: str = ""
    path: str | None = None  # of a file
    origins: Sequence[str] = ()  # the entries that it is newly derived from
    erased: bool = False


ERASED = Diff(None, None, [], erased=True)


def diff(
    before: dict[str, Any] | None,
    after: dict[str, Any] | None,
    *,
    entry_id: Any = None,
    note: str = "",
    hidden: Collection[str] = (),
) -> Diff:
    """Long texts are compared by line, and others by word. The `hidden` fields of `data` are left out."""
    before, after = (side and side | {"data": without_fields(side["data"], hidden)} for side in (before, after))
    texts = [side["text"] if side else "" for side in (before, after)]
    is_long = max(map(len, texts)) > LONGEST_BY_WORD
    old, new = (text.splitlines(keepends=True) if is_long else _WORD.findall(text) for text in texts)
    runs = SequenceMatcher(None, old, new).get_opcodes()
    fold = _fold_unchanged if is_long else lambda tag, pieces: (tag, pieces)
    details = [
        (
            _FIELD_NAMES.get(name, name.replace("_", " ")),
            _field_text(name, before[name]) if before else "",
            _field_text(name, after[name]),
        )
        for name in CONTENT_FIELDS
        if after and name not in ("text", "origin") and _as_text((before or DEFAULTS)[name]) != _as_text(after[name])
    ]
    schemas = [schema_version_of(text) for text in texts]
    if after and schemas[0] != schemas[1]:
        details.append(
            ("migration of schema version" if before else "schema version", schemas[0] or "", schemas[1] or "none")
        )
    return Diff(
        _mark_changes("del", [fold(tag, old[start:end]) for tag, start, end, _, _ in runs]) if before else None,
        _mark_changes("ins", [fold(tag, new[start:end]) for tag, _, _, start, end in runs]) if after else None,
        details,
        entry_id,
        note,
        next((side["key"] for side in (after, before) if side and side["kind"] == "file"), None),
        after["derived_from"] if after and not before else (),
    )


def _fold_unchanged(tag: str, lines: list[str]) -> tuple[str, list[str]]:
    if tag != "equal" or len(lines) <= 3 * CONTEXT_LINES:
        return tag, lines
    summary = f"[{len(lines) - 2 * CONTEXT_LINES:,} lines are the same]\n"
    return tag, [*lines[:CONTEXT_LINES], summary, *lines[-CONTEXT_LINES:]]


def live_content(version: Any) -> dict[str, Any] | None:
    return content_of(version) if version and not version.retired else None


def _mark_changes(element: str, runs: Sequence[tuple[str, list[str]]]) -> SafeString:
    def piece(tag: str, text: str) -> str:
        if tag == "equal":
            return text
        words = text.lstrip() or text
        return format_html("{1}<{0}>{2}</{0}>", element, text.removesuffix(words), words)

    return format_html_join("", "{}", ((piece(tag, "".join(words)),) for tag, words in runs if words))


def _field_text(name: str, value: Any) -> str:
    if name == "triple" and value:
        return " → ".join(value[part] for part in ("subject", "relation", "object"))
    if name == "applies":
        return f"only for {in_words(value)}" if value else "everywhere"
    if name in ("tags", "audience") and value:
        return ", ".join(value)
    if name == "merge" and value:
        return Merge(value).label
    if name == "overrides" and value:
        return "a more general entry"
    if name == "derived_from" and value:
        return "1 entry" if len(value) == 1 else f"{len(value)} entries"
    return _as_text(value)


def _as_text(value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return formats.date_format(timezone.localtime(value), "j M Y, H:i T")
    return str(value) if isinstance(value, str | date) else json.dumps(value, ensure_ascii=False, sort_keys=True)
