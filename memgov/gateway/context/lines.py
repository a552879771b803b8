"""Formats a context as text. Only memgov's own words ever start a line or make a tag."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from memgov.store.models import Entry


class Section(StrEnum):
    """A context's sections are served in this order. The first four are its stable part."""

    IDENTITY = "identity"
    USER = "user"
    PINNED = "pinned"
    SKILLS = "skills"
    JOURNAL = "journal"
    HANDOFF = "handoff"
    SESSION = "session"
    SUBJECT = "subject"
    MATCHES = "matches"

    @property
    def opening(self) -> str:
        return f'<memory section="{self}">\n'


CLOSING = "</memory>\n"
BYTES_PER_TOKEN = 3  # English runs nearer to 4, and a Chinese or Hindi character, of 3 bytes, to about one token

_TAG_START = re.compile(r"[<\N{FULLWIDTH LESS-THAN SIGN}\N{SMALL LESS-THAN SIGN}](?!=|\s?\d)")
_TURN_MARK = re.compile(r"\[(?=/?\s*(?:INST|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS)\s*\])", re.IGNORECASE)
# Controls, direction overrides, and the tag characters that can spell out words unseen.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]")


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def _escape(text: str) -> str:
    return _TURN_MARK.sub("&#91;", _TAG_START.sub("&lt;", _INVISIBLE.sub("", text)))


def _label(text: str) -> str:
    return _escape(" ".join(text.split())).replace("]", "&#93;").replace(";", ",") if text else ""


@dataclass(eq=False)
class Line:
    """A line is one item of a context, written `- [who; when; labels] text`, with further text lines behind a bar."""

    section: Section
    about: Sequence[str]
    text: str
    why: str
    entry: Entry | None = None
    key: str | None = None  # of a session's value
    card: str | None = None  # of an unconfirmed change
    labels: Sequence[str] = field(default_factory=list)
    required: bool = False
    worth: float = 0  # when the budget is short, higher goes in first

    @cached_property
    def written(self) -> str:
        heading = "; ".join(_label(each) for each in (*self.about, *self.labels) if each)
        body = "\n  | ".join(_escape(line) for line in self.text.strip().splitlines())
        return f"- [{heading}] {body}\n"

    @cached_property
    def size(self) -> int:
        return len(self.written.encode())
