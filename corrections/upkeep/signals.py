"""Finds signs in an entry's wording, history and use that it needs its owner's attention. They change nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from typing import Literal
from uuid import UUID

from django.utils import timezone

from corrections.comparison import likeness
from corrections.models import Finding
from corrections.queries.sources import open_findings
from corrections.upkeep.comparing import conflicting_entries
from corrections.upkeep.edits import destinations
from memgov.gateway.index import index_of
from memgov.gateway.nearest import Nearest
from memgov.gateway.question import Question
from memgov.gateway.usage import Usage, usage_of
from memgov.store import embedder, setup
from memgov.store.conditions import as_change, compete
from memgov.store.embedder import Embedding
from memgov.store.kinds import RECORDS, STEERING, Kind
from memgov.store.models import Entry, Flag, Level, Scope
from memgov.store.plans import triple_that_follows
from memgov.store.queries import reader_ids
from memgov.store.sentences import disagrees
from memgov.store.subjects import about_of
from memgov.store.triples import Ontology
from memgov.store.vectors import vectors_for
from memgov.tenancy.actor import Actor

UNUSED_AFTER = timedelta(days=90)
WARNING = timedelta(days=14)  # before an entry lapses
CHURN_WEEKS, CHURN_WINDOW = 3, timedelta(weeks=5)
POPULAR_READERS, POPULAR_READS = 3, 3  # readers, and reads by each
SPRAWLING_LIST = 12  # items
SPRAWLING_SECTION = 20  # entries
NEAREST = 3  # entries that each is compared with

_PROJECT_STATE = re.compile(
    r"""\b(?:
        (?:currently|now|still|am|is|are|['’]m|['’]re)
            \ (?:working\ on|debugging|migrating|refactoring|drafting|waiting\ (?:on|for))
      | (?:next\ steps?|to-?do|status|progress|blockers?|remaining)\ ?:
      | next\ step\ is | in\ progress | blocked\ (?:on|by) | left\ off | \d{1,3}\ ?%\ (?:done|complete)
      | (?:this|next|current)\ sprint | sprint\ \d | (?:is|are)\ due\ (?:on|by|tomorrow|next|this)
      | (?:pr|pull\ request|ticket|issue|bug)\ \#?(?:[a-z]+-)?\d | (?:step|phase)\ \d+\ of\ \d
      | (?:open|pending)\ (?:tasks|tickets|prs) | (?:on|to)\ (?:the\ )?branch\ \S+[/-]
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;]\s|[、،\N{FULLWIDTH COMMA}]")
_LONGEST_ITEM = 4  # words; a longer piece between commas is a clause


@dataclass(frozen=True)
class Signal:
    type: Literal[
        "flagged",
        "unsupported",
        "misworded",
        "lapsing",
        "duplicate",
        "conflict",
        "churn",
        "project",
        "list",
        "section",
        "unused",
        "popular",
    ]
    count: int = 0
    other: Entry | None = None  # that it repeats or contradicts
    scope: Scope | None = None  # where it might go
    flags: Sequence[Flag] = ()
    finding: Finding | None = None
    is_mendable: bool = False  # the triple can be read from the sentence


class Signals:
    """Finds the signals for some entries of one scope."""

    def __init__(self, scope: Scope, entries: Sequence[Entry], *, actor: Actor) -> None:
        self.scope, self.actor, self.now = scope, actor, timezone.now()
        self._entries, self._ids = entries, [entry.id for entry in entries]
        self.usage: dict[UUID, Usage] = usage_of(self._ids)

    def of(self, entry: Entry) -> Iterator[Signal]:
        if entry.flagged_at:
            yield Signal("flagged", flags=self._flags[entry.id][:5], count=len(self._flags[entry.id]))
        if finding := self._findings.get(entry.id):
            yield Signal("unsupported", finding=finding)
        if entry.triple and disagrees(entry.text, entry.triple, self._ontology):
            yield Signal("misworded", is_mendable=bool(triple_that_follows(entry, {"text": entry.text})))
        if entry.expires_at and entry.expires_at <= self.now + WARNING:
            yield Signal("lapsing")
        if entry.kind not in RECORDS:
            yield from self._from_wording(entry)
        if max(entry.created_at, self.usage[entry.id].last_at or entry.created_at) <= self.now - UNUSED_AFTER:
            yield Signal("unused")
        yield from self._popular(entry)

    def _from_wording(self, entry: Entry) -> Iterator[Signal]:
        yield from self._overlap(entry)
        if (weeks := self._weeks_edited[entry.id]) >= CHURN_WEEKS and entry.kind not in STEERING:
            yield Signal("churn", weeks)
        if self.scope.level == Level.USER and is_project_state(entry.text):
            yield Signal("project", scope=self._best(entry, Level.WORKFLOW) or self._best(entry, Level.AGENT))
        if (items := list_length(entry.text)) >= SPRAWLING_LIST:
            yield Signal("list", items)
        if entry.id in self._crowded_out:
            yield Signal("section", self._crowded_out[entry.id])

    @cached_property
    def destinations(self) -> list[Scope]:
        return destinations(self.scope, actor=self.actor)

    @cached_property
    def _ontology(self) -> Ontology:
        return setup.ontology()

    @cached_property
    def _flags(self) -> dict[UUID, list[Flag]]:
        found = defaultdict(list)
        for flag in (
            Flag.objects.filter(entry__in=self._ids, answered=False).select_related("reader").order_by("-created_at")
        ):
            found[flag.entry_id].append(flag)
        return found

    @cached_property
    def _conflicts(self) -> dict[tuple[UUID, int], list[tuple[UUID, int]]]:
        return conflicting_entries(self.scope)

    @cached_property
    def _findings(self) -> dict[UUID, Finding]:
        return {each.entry_id: each for each in open_findings().filter(entry__in=self._ids)}

    @cached_property
    def _rivals(self) -> dict[UUID, Entry]:
        """Returns the live entries that these were found to conflict with."""
        own = set(self._ids)
        ids = [other for (entry_id, _), others in self._conflicts.items() if entry_id in own for other, _ in others]
        return self.scope.entries.live().select_related("writer").in_bulk(ids)

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(index_of(self.scope))

    @cached_property
    def _vectors(self) -> dict[str, Embedding]:
        model, texts = embedder.current(), [each.text for each in self._entries if each.kind not in RECORDS]
        return (
            dict(zip(texts, vectors_for(texts, scope_id=self.scope.id, embedder=model), strict=True)) if model else {}
        )

    def _overlap(self, entry: Entry) -> Iterator[Signal]:
        if entry.retired or entry.quarantined_at:
            return
        for other_id, version in self._conflicts.get((entry.id, entry.version), ()):
            if (other := self._rivals.get(other_id)) and other.version == version:
                yield Signal("conflict", other=other)
                return
        question = Question(entry.text, self._vectors.get(entry.text))
        for other, (score,) in self._nearest.to(question, NEAREST + 1, about=about_of(entry)):
            if other.id == entry.id or about_of(other) != about_of(entry) or (other.triple and entry.triple):
                continue
            if not compete(as_change(entry), other):
                continue
            if found := likeness(entry.text, other.text, score if self._nearest.by_meaning(question) else None):
                yield Signal(found, other=other)
                return

    @cached_property
    def _weeks_edited(self) -> dict[UUID, int]:
        """Returns, for each entry, in how many of the last few weeks it was reworded."""
        since = self.now - CHURN_WINDOW
        busy = self.scope.entries.filter(id__in=self._ids, version__gt=CHURN_WEEKS, updated_at__gt=since)
        versions = Entry.history.filter(id__in=busy.values("id")).order_by("id", "version")
        weeks = defaultdict(set)
        for before, after in pairwise(versions.values_list("id", "text", "updated_at")):
            if before[0] == after[0] and before[1] != after[1] and after[2] > since:
                weeks[after[0]].add((self.now - after[2]).days // 7)
        return defaultdict(int, {entry_id: len(each) for entry_id, each in weeks.items()})

    @cached_property
    def _crowded_out(self) -> dict[UUID, int]:
        """Returns all but the newest entries of each overlong section of personal memory, with its size."""
        sections = defaultdict(list)
        named = {each.section for each in self._entries if each.section and not self.scope.is_governed}
        beside = self.scope.entries.live().filter(section__in=named, pinned=False).exclude(kind__in=RECORDS)
        for entry_id, section in beside.order_by("updated_at", "created_at").values_list("id", "section"):
            sections[section].append(entry_id)
        return {entry_id: len(ids) for ids in sections.values() for entry_id in ids[:-SPRAWLING_SECTION]}

    def _popular(self, entry: Entry) -> Iterator[Signal]:
        if entry.kind in (Kind.PREFERENCE, Kind.REMINDER, Kind.IDENTITY) or self.scope.level == Level.SHARED:
            return
        uses = [use for use in self.usage[entry.id].uses if use.last_at > self.now - UNUSED_AFTER]
        reads: dict[UUID, int] = defaultdict(int)
        for use in uses:
            # A workflow is meant for many people, so there only agents count.
            counted: Sequence[UUID | None] = (
                [use.reader] * use.by_agent if self.scope.is_governed else [use.reader, use.user]
            )
            for each in filter(None, counted):
                reads[each] += use.count
        regulars = sum(count >= POPULAR_READS for count in reads.values())
        if regulars >= POPULAR_READERS:
            wider = None if self.scope.is_governed else self._best(entry, Level.WORKFLOW)
            yield Signal("popular", regulars, scope=wider or self._best(entry, Level.SHARED))

    @cached_property
    def _readers(self) -> dict[UUID, set[UUID]]:
        return {scope.id: reader_ids(scope) for scope in self.destinations}

    def _best(self, entry: Entry, level: Level) -> Scope | None:
        """Returns the scope of that level which most of the entry's writer and readers read."""
        users = {entry.writer_id, *(use.reader for use in self.usage[entry.id].uses)}
        scopes = [scope for scope in self.destinations if scope.level == level]
        return max(scopes, key=lambda scope: len(users & self._readers[scope.id]), default=None)


def is_project_state(text: str) -> bool:
    return bool(_PROJECT_STATE.search(text))


def list_length(text: str) -> int:
    """Counts the text's bullets or its longest run of short pieces between commas, whichever is more."""
    longest = run = 0
    for piece in _SEPARATOR.split(text):
        run = run + 1 if len(piece.split()) <= _LONGEST_ITEM and len(piece) < 60 else 1
        longest = max(longest, run)
    return max(len(_BULLET.findall(text)), longest)
