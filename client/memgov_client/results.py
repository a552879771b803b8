"""Defines what the operations return. Fields that are not named here are ignored, and enum values are strings."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, TypeAlias, dataclass_transform

from memgov_client.calls import T


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def result(shape: type[T]) -> type[T]:
    return dataclass(frozen=True, kw_only=True)(shape)


@result
class Me:
    handle: str
    kind: str
    mode: str
    user: str | None
    scope: str
    scopes: list[str]


@result
class Entry:
    id: str
    scope: str
    version: int
    text: str
    key: str | None
    kind: str
    section: str | None
    tags: list[str]
    data: Any
    pinned: bool
    uncertain: bool
    expires_at: datetime | None
    derived_from: list[str]
    day: date | None
    corrects: str | None
    corrected_by: str | None
    redacted: list[str]
    unreviewed: bool
    retired: bool
    stale: bool
    flagged: bool
    writer: str
    source: str | None
    card: str | None
    created_at: datetime
    updated_at: datetime
    review_at: datetime
    subject: str | None = None
    purpose: str | None = None
    applies: dict[str, list[str]] | None = None
    overrides: str | None = None
    on_trial: bool = False


@result
class Handoff(Entry):
    markdown: str


@result
class Hit(Entry):
    """A hit is a recalled entry. In a file, `text` is one passage, which `path`, `heading` and `line` locate."""

    score: float
    path: str | None = None
    heading: str | None = None
    line: int | None = None


@result
class Omitted:
    reason: str
    count: int
    id: str | None = None
    key: str | None = None


@result
class Recalled:
    results: list[Hit]
    omitted: list[Omitted]
    manifest: str
    search: str
    notice: str | None


@result
class ContextItem:
    id: str
    version: int
    scope: str
    section: str
    line: int
    labels: list[str]
    why: str


@result
class Context:
    text: str
    tokens: int
    stable_chars: int
    items: list[ContextItem]
    omitted: list[Omitted]
    manifest: str


@result
class Related:
    entry: str
    relation: str
    reason: str


@result
class Passage:
    source: str
    source_name: str
    edition: int
    heading: str
    page: int | None
    text: str


@result
class Check:
    name: str
    result: str
    reason: str
    passages: list[Passage] = field(default_factory=list)


@result
class Card:
    """A proposal that repeats an earlier card gets only `id`, `state`, `submissions`, `reason` and `notice`."""

    id: str
    state: str
    submissions: int
    reason: str | None
    notice: str | None = None
    scope: str | None = None
    revision: int | None = None
    missing: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    voices: int = 0
    drafted: bool = False
    verdict: str | None = None
    checks: list[Check] = field(default_factory=list)
    related: list[Related] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)
    approvals: list[str] = field(default_factory=list)
    replay: dict[str, Any] | None = None
    receipt: dict[str, Any] | None = None

    @property
    def was_refused(self) -> bool:
        """Returns whether it was rejected or rolled back. A repeat is then only counted, and nobody reviews it."""
        return self.state in ("rejected", "rolled_back")


@result
class Live:
    """The write is in memory."""

    status: Literal["live"] = "live"
    entry: Entry
    notice: str | None = None


@result
class Pending:
    """Memory is unchanged until the card is published."""

    status: Literal["pending"] = "pending"
    card: Card
    notice: str | None = None


Written: TypeAlias = Live | Pending


@result
class Bisection:
    """Its `state` is running, found, never_passed, passing or error."""

    state: str
    card: str | None
    entry: str | None
    version: int | None
    replays: int
    reason: str | None = None


@result
class Correction:
    """Its `state` is received, drafted, joined, needs_person or ignored."""

    id: str
    state: str
    card: str | None
    reason: str | None
    card_state: str | None = None
    notice: str | None = None


@result
class Source:
    id: str
    name: str
    scopes: list[str]
    state: str
    edition: int
    passages: int
    error: str | None
    url: str | None
    refresh_hours: int | None
    retired: bool


@result
class Finding:
    id: str
    entry: str
    result: str
    reason: str
    passage: Passage | None
    old_passage: Passage | None
    card: str | None


@result
class TextChecked:
    result: str
    reason: str | None
    passages: list[Passage]


@result
class Flag:
    id: str
    entry: str
    version: int
    by: str
    reason: str | None
    at: datetime


@result
class File:
    id: str
    scope: str
    path: str
    version: int
    bytes: int
    served_as: str
    updated_at: datetime


@result
class Session:
    id: str
    status: str
    use_case: str
    subject: str | None
    expires_at: datetime
    waits_for: dict[str, str] | None


@result
class SessionState(Session):
    state: dict[str, Any]
    pinned: list[str]
    promote: list[str]


@result
class Stored:
    key: str
    pinned: bool
    rotated: list[str]
    promote: bool
    notice: str | None


@result
class BoardChanges:
    items: list[Entry]
    cursor: str


@result
class Run:
    id: str
    agent: str
    at: datetime
    result: str
    summary: str | None
    coverage: dict[str, str]
    verdict: str | None
    output: str | None
    notice: str | None = None
