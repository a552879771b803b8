"""Word-level differences between two versions of an entry."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

import regex
from django.utils import formats, timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memgov.store.content import CONTENT_FIELDS, Content, content_of

# A word with the space before it. In scripts with no spaces, each character stands alone.
_WORD = regex.compile(
    r"\s*+(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\p{M}*|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\X)|\s+",
    regex.VERSION1,
)
_DEFAULTS = content_of(Content.model_construct(text=""))


@dataclass(frozen=True)
class Diff:
    """`before` is None for a new entry and `after` for a retired one."""

    before: SafeString | None
    after: SafeString | None
    details: list[tuple[str, str, str]]  # each other field that differs: its name, before and after
    entry_id: Any = None
    note: str = ""


def diff(before: dict[str, Any] | None, after: dict[str, Any] | None, *, entry_id: Any = None, note: str = "") -> Diff:
    old, new = (_WORD.findall(side["text"]) if side else [] for side in (before, after))
    runs = SequenceMatcher(None, old, new).get_opcodes()
    details = [
        (name.replace("_", " "), _shown(before[name]) if before else "", _shown(after[name]))
        for name in CONTENT_FIELDS
        if after and name != "text" and _shown((before or _DEFAULTS)[name]) != _shown(after[name])
    ]
    return Diff(
        _marked("del", [(tag, old[start:end]) for tag, start, end, _, _ in runs]) if before else None,
        _marked("ins", [(tag, new[start:end]) for tag, _, _, start, end in runs]) if after else None,
        details,
        entry_id,
        note,
    )


def live_content(version: Any) -> dict[str, Any] | None:
    return content_of(version) if version and not version.retired else None


def _marked(element: str, runs: Sequence[tuple[str, list[str]]]) -> SafeString:
    def piece(tag: str, text: str) -> str:
        if tag == "equal":
            return text
        words = text.lstrip() or text
        return format_html("{1}<{0}>{2}</{0}>", element, text.removesuffix(words), words)

    return format_html_join("", "{}", ((piece(tag, "".join(words)),) for tag, words in runs if words))


def _shown(value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return formats.date_format(timezone.localtime(value), "j M Y, H:i T")
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
