"""Defines the blocks that a file is read into, and the remarks on those that cannot be imported."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from corrections.cards.proposals import CaseDraft
from memgov.store.origins import Form


def digest_of(*parts: Any) -> str:
    text = unicodedata.normalize("NFC", json.dumps(parts, sort_keys=True, ensure_ascii=False, default=str))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Remark:
    """A remark is about one line of a file or, with no line, all of it. It never quotes the file."""

    path: str
    line: int | None
    reason: str
    settled_by: Literal["prefer", "same_name"] | None = None  # the choice that a conflict waits for
    theirs: str | None = None  # what memgov has in its place


@dataclass(frozen=True, eq=False)
class Block:
    """A block is the part of a file that becomes one entry."""

    text: str
    form: Form
    start: int  # its first line, from 0
    end: int
    section: str | None = None
    marker: str = ""  # of a list item, with the space before and after
    header: tuple[str, ...] = ()  # of a table's row
    content: dict[str, Any] = field(default_factory=dict)  # other fields of its entry
    key: str | None = None  # what the file itself calls the entry, where it has a name for it
    was: dict[str, Any] = field(default_factory=dict)  # its dates and the like in another system
    is_partial: bool = False  # some of its lines were refused
    left_out: str = ""  # those lines, masked
    is_refused: bool = False  # all were, and it is here only so that its entry is not taken for deleted

    @cached_property
    def digest(self) -> str:
        return digest_of(self.text, *([self.content] if self.content else []))

    @property
    def number(self) -> int | None:
        """Returns its number, if it is a step of a numbered list."""
        digits = self.marker.strip()[:-1]
        return int(digits) if digits.isdecimal() else None


@dataclass
class Reading:
    """A reading holds the blocks, cases and remarks that came of one file."""

    path: str
    blocks: list[Block] = field(default_factory=list)
    cases: list[CaseDraft] = field(default_factory=list)
    refused: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    unchanged: int = 0
    stored_as: str = ""  # its path in the scope, which is another if a different file had its name first

    def __post_init__(self) -> None:
        self.stored_as = self.path

    def conflict(self, line: int | None, reason: str, theirs: str | None = None) -> None:
        self.refused.append(Remark(self.path, line, reason, "prefer", theirs))

    def refuse(self, line: int | None, reason: str) -> None:
        self.refused.append(Remark(self.path, line, reason))

    def note(self, line: int | None, reason: str) -> None:
        self.notes.append(Remark(self.path, line, reason))


class Unreadable(Exception):
    """The whole file is refused, and what was imported from it before is left alone."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        self.reason, self.line = reason, line
