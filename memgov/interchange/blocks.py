"""Defines the blocks that a file is read into, and the remarks on those that cannot be imported."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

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
    is_partial: bool = False  # some of its lines were refused
    left_out: str = ""  # those lines, masked
    is_refused: bool = False  # all were, and it is here only so that its entry is not taken for deleted

    @cached_property
    def digest(self) -> str:
        return digest_of(self.text, *([self.content] if self.content else []))


@dataclass
class Reading:
    """A reading holds the blocks, cases and remarks that came of one file."""

    path: str
    blocks: list[Block] = field(default_factory=list)
    cases: list[CaseDraft] = field(default_factory=list)
    refused: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def refuse(self, line: int | None, reason: str) -> None:
        self.refused.append(Remark(self.path, line, reason))

    def note(self, line: int | None, reason: str) -> None:
        self.notes.append(Remark(self.path, line, reason))


class Unreadable(Exception):
    """The whole file is refused, and what was imported from it before is left alone."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        self.reason, self.line = reason, line
