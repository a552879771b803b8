"""Defines the replies, as OpenAPI describes them. `present` fills them in."""

from datetime import date, datetime
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, create_model

from corrections.models import CardVerdict, CaseKind, ReplayVerdict, State
from memgov.store.kinds import Kind, Merge

T = TypeVar("T")


class Shape(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)


class Problem(Shape):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable: match on this, not on the detail.")
    detail: str
    errors: list[dict[str, str]] = Field([], description="For invalid input: each field and what is wrong with it.")


class Listing(Shape, Generic[T]):
    items: list[T]
    next_cursor: str | None


class Entry(Shape):
    id: UUID
    scope: str
    version: int
    text: str
    key: str | None
    kind: Kind
    section: str | None
    tags: list[str]
    data: Any
    pinned: bool
    uncertain: bool
    expires_at: datetime | None
    subject: str | None
    purpose: str | None
    consent: UUID | None = Field(description="The record of the basis on which this version was written.")
    main_only: bool
    applies: dict[str, list[str]] | None = Field(description="Where it holds. Null is everywhere.")
    overrides: str | None
    on_trial: bool = Field(description="It is not published: the reader is trying its card.")
    origin: dict[str, Any] | None
    schema_version: str | None
    triple: dict[str, str] | None
    derived_from: list[str]
    day: date | None
    corrects: str | None
    corrected_by: UUID | None
    merge: Merge | None
    audience: list[str]
    redacted: list[str] = Field(description="The fields of `data` that the caller may not see, which are left out.")
    unreviewed: bool = Field(description="An agent wrote it, and no person has approved or kept it.")
    cold: bool
    retired: bool
    quarantined: bool
    stale: bool = Field(description="It is past review_at, and nobody has said since that it still holds.")
    flagged: bool = Field(description="A reader has said that it is wrong, and its owner has not answered.")
    writer: str
    source: str | None
    card: UUID | None
    created_at: datetime
    updated_at: datetime
    review_at: datetime


class ServedEntry(Entry):
    manifest: UUID | None


class ServedEntries(Listing[Entry]):
    manifest: UUID | None
    notice: str | None = None


class Hit(Entry):
    score: float
    path: str | None = Field(description="Of a file, whose `text` here is one passage.")
    heading: str | None
    line: int | None


class Omitted(Shape):
    reason: str
    count: int


class Recalled(Shape):
    results: list[Hit]
    omitted: list[Omitted]
    manifest: UUID
    search: Literal["hybrid", "keyword"]
    notice: str | None


class Item(Shape):
    id: UUID
    version: int


class Manifest(Shape):
    id: UUID
    items: list[Item]
    trials: list[UUID] = Field(
        description="The cards that were laid over the read. Their entries are not among `items`."
    )
    reader: str
    user: str | None
    at: datetime


class Read(Shape):
    manifest: UUID
    agent: str | None
    user: str | None
    version: int
    at: datetime


class Reader(Shape):
    version: int
    agent: str | None
    user: str | None
    reads: int
    first_at: datetime
    last_at: datetime


class WrongFlag(Shape):
    id: UUID
    entry: UUID
    version: int
    by: str
    reason: str | None = Field(description="Unreviewed text, so an agent gets only its own.")
    at: datetime


class Run(Shape):
    id: UUID
    agent: str
    at: datetime
    result: Literal["success", "partial", "failed", "missed"]
    summary: str | None
    coverage: dict[str, str]
    verdict: Literal["pass", "fail"] | None
    output: str | None
    contract: int | None = Field(description="The version of the agent's contract that was in force.")
    notice: str | None = None


class Agent(Shape):
    id: UUID
    handle: str
    owner: str
    paused: bool
    paused_at: datetime | None
    pause_reason: str | None
    contract: dict[str, Any]
    contract_version: int = Field(description="0 before the first.")
    contract_empty: list[str]
    report_by: datetime | None = Field(description="When its next scheduled run counts as missed.")


class Finding(Shape):
    type: str
    start: int
    end: int


class Findings(Shape):
    findings: list[Finding]


# The name is a Python keyword, and an alias would be lost on routes that do not ask for aliases.
_Asserting: Any = create_model("Asserting", __base__=Shape, **{"assert": (list[dict[str, Any]], ...)})  # type: ignore[call-overload]


class Case(_Asserting):
    id: UUID
    scope: str
    kind: CaseKind
    question: str
    top: int
    where: dict[str, str] | None = None
    context: bool = False


class CaseResult(Shape):
    case: UUID
    kind: CaseKind
    origin: Literal["card", "golden", "retiring"]
    runner: str
    before: bool
    after: bool
    blocks: bool
    answers: dict[str, list[str]] | None = Field(description="By phase, one for each repeat. For approvers.")


class Replay(Shape):
    id: UUID
    runner: str
    deciding: bool
    revision: int
    verdict: ReplayVerdict
    replayed: bool
    summary: str
    note: str
    results: list[CaseResult]
    at: datetime


class VersionChange(Shape):
    entry: UUID
    before: int | None
    after: int


class Passage(Shape):
    source: UUID
    source_name: str
    edition: int
    heading: str
    page: int | None
    text: str


class Check(Shape):
    name: str
    result: Literal["pass", "warn", "fail", "not_run"]
    reason: str
    passages: list[Passage] = Field(description="Only for those who may read the source.")


class EditionName(Shape):
    source: UUID
    edition: int


class Receipt(Shape):
    id: UUID
    versions: list[VersionChange]
    approvers: list[str]
    approvers_added_later: list[str] = Field(description="Those made approvers after the card was opened.")
    stood_in: dict[str, str] = Field(description="Each stand-in among the approvers, with whose place they took.")
    urgent: str | None = Field(description="Why someone on call published it alone.")
    urgent_by: str | None
    confirm_by: datetime | None
    writer: str
    rollback_owner: str
    review_at: datetime
    source: str | None
    checked_at: datetime | None
    checked_by: str | None
    policy: dict[str, Any]
    replay: UUID | None
    runner: str | None
    replayed: bool
    reverts: UUID | None
    verdict: CardVerdict | None
    override: str | None = Field(description="Why it was approved although a source contradicts it.")
    editions: list[EditionName]
    passages: list[Passage] = Field(description="Only for those who may read the source.")
    cases_added: list[UUID]
    cases_retired: list[UUID]
    at: datetime


class Related(Shape):
    entry: UUID
    relation: Literal["conflict", "duplicate", "similar"]
    reason: str
    version: int
    change: int
    blocks: bool


class Flag(Shape):
    type: str
    message: str
    change: int | None


class Comment(Shape):
    author: str
    text: str
    at: datetime


class Repeated(Shape):
    id: UUID
    state: State
    submissions: int
    reason: str | None
    notice: str


class Trial(Shape):
    agent: str
    until: datetime


class Card(Shape):
    id: UUID
    scope: str
    state: State
    revision: int
    missing: list[str]
    submissions: int
    voices: int = Field(description="How many people's corrections ask for it.")
    publish_at: datetime | None
    drafted: bool = Field(description="memgov wrote it from a correction, on behalf of its proposer.")
    reason: str | None
    warnings: list[str]
    verdict: CardVerdict | None = Field(description="Null until the checks of this revision have run.")
    checks: list[Check]
    related: list[Related]
    related_complete: bool
    flags: list[Flag]
    comments: list[Comment]
    attached: list[dict[str, Any]] = Field(description="Evidence that came with repeats.")
    claimed_by: str | None
    withheld: bool = Field(
        description="The card's text is left out: it is somebody else's, is in quarantine, or lacks a basis."
    )
    erased: bool
    replay: Replay | None
    receipt: Receipt | None
    rollback_receipt: Receipt | None
    proposer: str
    proposed_for: str | None
    correction: str | None
    source: str | None
    checked_at: datetime | None
    changes: list[dict[str, Any]]
    cases: list[Case]
    retire_cases: list[UUID]
    manifest: UUID | None
    session: UUID | None = Field(description="The caller's own, if it named one.")
    writer: str
    rollback_owner: str
    quorum: int
    teams_missing: list[str] = Field(description="With `each_team`, those that have still to approve.")
    confirm_by: datetime | None = Field(description="It is urgent, and is rolled back then unless its quorum approves.")
    trials: list[Trial]
    eligible_approvers: list[str]
    approvals: list[str]
    approvers_added_later: list[str] = Field(description="Those of `approvals` made approvers after it was opened.")
    created_at: datetime
    updated_at: datetime


class Live(Shape):
    status: Literal["live"] = "live"
    entry: Entry
    notice: str | None


class PendingCase(Case):
    assertions: list[dict[str, Any]] = Field(validation_alias="assert", description="The first release's name for it.")


class PendingCard(Card):
    cases: list[PendingCase]  # type: ignore[assignment]


class Pending(Shape):
    status: Literal["pending"] = "pending"
    card: PendingCard
    notice: str | None


WRITTEN: dict[int, type[Shape]] = {200: Live, 201: Live, 202: Pending}
