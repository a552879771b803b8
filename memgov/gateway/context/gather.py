"""Gathers every line that a context could hold, each with its reason and its worth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memgov.gateway.context.lines import Line, Section
from memgov.gateway.index import ScopeIndex
from memgov.gateway.question import Question
from memgov.gateway.ranking import Hit, overridden_in, rank
from memgov.gateway.search import Search
from memgov.gateway.skills import Skill
from memgov.store.conditions import in_words, rules_out
from memgov.store.embedder import Embedding
from memgov.store.kinds import RECORDS, Kind, served_as
from memgov.store.models import Entry, Level, Session
from memgov.store.models.entry import STANDS_OUT, unexpired
from memgov.store.queries import may_see, visible_to
from memgov.store.statefiles import is_on_request
from memgov.store.subjects import NO_SUBJECT, SubjectAccess
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_zone

MATCHES, MIN_SCORE = 10, 0.2
SCORED = 1000  # the best this many lend their scores to lines that are served for other reasons
# A relevance score is about 0 to 1.2. Lines with no score get these worths, which rank above it.
UNCONFIRMED, PINNED_VALUE, BEST_MATCH, HANDOFF, VALUE = 6, 5, 4, 3, 2


@dataclass(frozen=True)
class Unconfirmed:
    """Describes a change that this session has proposed and nobody has decided yet."""

    card: UUID
    scope: str
    proposer: str
    at: datetime
    text: str


@dataclass
class Gatherer:
    indexes: Sequence[ScopeIndex]
    actor: Actor
    query: str | None = None
    task: str | None = None
    session: Session | None = None
    unconfirmed: Sequence[Unconfirmed] = ()
    subject_access: SubjectAccess = NO_SUBJECT
    rerank: bool | None = None
    where: dict[str, str] | None = None
    withheld: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.zone = tenant_zone()
        self.today = timezone.localdate(timezone=self.zone)
        self.task = self.task or (self.session.use_case if self.session else None)
        self.question = Question(self.query) if self.query else None
        self._overridden = overridden_in(self.indexes, self.where, self.subject_access, self.actor)
        self._gather(MATCHES)

    def _gather(self, limit: int) -> None:
        """With a small limit, a large scope puts forward just the entries that it would for a recall."""
        self.hits, self.has_more = list[Hit](), False
        if self.question:
            search = Search.model_construct(query=self.question.text, limit=limit, rerank=self.rerank, where=self.where)
            how: dict[str, Any] = {"subject_access": self.subject_access, "actor": self.actor, "keeping": SCORED}
            self.hits = (ranking := rank(self.indexes, self.question, search, **how)).hits
            self.has_more = limit < SCORED and ranking.omitted["over_limit"] > 0
        self.scores = {hit.entry.id: hit.score for hit in reversed(self.hits)}
        found = _with_pins_passed_on(list(self._unsearched()))
        elsewhere = {each.id for each in found if rules_out(self.where, each.applies)}
        self.entries = [each for each in found if each.id not in elsewhere and each.id not in self._overridden]
        self.withheld["applies_elsewhere"] = len(elsewhere)
        self.withheld["overridden"] = len(found) - len(elsewhere) - len(self.entries)

    @cached_property
    def _vectors(self) -> dict[tuple[UUID, int], Embedding]:
        items = (item for index in self.indexes for item in index.recent.table.items)
        return {
            (each.entry.id, each.entry.version): each.vectors[0] for each in items if each.vectors and not each.passage
        }

    def vector_of(self, entry: Entry) -> Embedding | None:
        return self._vectors.get((entry.id, entry.version))

    def _unsearched(self) -> Iterator[Entry]:
        """Yields the entries that may be served whatever the query, and the corrections of those that match it."""
        scopes = [index.scope for index in self.indexes]
        subjects = [about.subject for about in self.subject_access.about]
        apart = Entry.objects.filter(STANDS_OUT, scope__in=scopes, quarantined_at=None, cold_at=None)
        apart = apart.filter(visible_to(self.actor, self.subject_access))
        self.withheld["expired"] = apart.filter(expires_at__lte=timezone.now()).count()
        self.withheld["quarantined"] = sum(index.withheld["quarantined"] for index in self.indexes)
        corrections = [hit.entry.corrected_by for hit in self.hits if hit.entry.corrected_by]
        wanted = Q(id__in=[*self._ids_by_role(apart.filter(unexpired())), *corrections]) | Q(subject__in=subjects)
        wanted |= Q(kind=Kind.EPISODE, day__gte=self.today - timedelta(days=1)) | Q(overrides__isnull=False)
        for index in sorted(self.indexes, key=lambda each: (-each.scope.reach, each.scope.name)):
            own = ~Q(kind__in=RECORDS) & Q(subject=None) if index.scope.level == Level.USER else Q()
            yield from (each for each in index.entries(wanted | own) if may_see(each, self.actor, self.subject_access))

    def _ids_by_role(self, live: QuerySet[Entry]) -> Iterator[UUID]:
        """Yields the ids of the identities, skills, files of rules and pins, and of the handoffs that may be chosen."""
        rows = live.filter(Q(pinned=True) | Q(kind__in=[Kind.IDENTITY, Kind.SKILL, Kind.FILE, Kind.HANDOFF]))
        handoffs = {}
        for row in rows.order_by("updated_at").values_list("id", "scope", "kind", "key", "pinned", named=True):
            if row.pinned or served_as(row.kind, row.key) not in (Kind.FILE, Kind.HANDOFF):
                yield row.id
            if row.kind == Kind.HANDOFF and self.task in (None, row.key):
                handoffs[row.scope] = row.id
        yield from handoffs.values()

    def _date(self, time: datetime) -> str:
        return time.astimezone(self.zone).date().isoformat()

    def _line(
        self, section: Section, entry: Entry, why: str, *, name: str = "", text: str | None = None, **more: Any
    ) -> Line:
        date = entry.day.isoformat() if entry.day else self._date(entry.dated_at)
        name = name or (entry.key if entry.kind in (Kind.FILE, Kind.HANDOFF) else entry.section) or ""
        about = [date, entry.scope.address, f"by {entry.writer.handle}", name]
        labels = {
            f"only for {in_words(entry.applies).replace(';', ' and')}": entry.applies,
            "on trial": entry.is_on_trial,
            "unreviewed": entry.is_unreviewed,
            "uncertain": entry.uncertain,
            "flagged wrong": entry.flagged_at,
            "stale": entry.is_stale,
            "corrected later": entry.corrected_by,
            "a correction": entry.corrects,
        }
        shown = [label for label, holds in labels.items() if holds]
        return Line(section, about, entry.text if text is None else text, why, entry, labels=shown, **more)

    def stable(self) -> Iterator[Line]:
        """Yields the lines that do not depend on the query, the session, the subject or the day."""
        skills = set()
        for entry in (each for each in self.entries if each.subject is None):
            role = entry.served_as
            is_pinned = entry.pinned and entry.scope.level != Level.BOARD
            # Another writer's unreviewed pin is optional, or one agent could overflow every other's budget.
            required = is_pinned and not (entry.is_unreviewed and entry.writer_id != self.actor.id)
            is_users = entry.scope.level == Level.USER and role not in (Kind.EPISODE, Kind.HANDOFF, Kind.FILE)
            if role == Kind.RULE and entry.kind == Kind.FILE and not is_pinned and is_on_request(entry.text):
                continue  # it is served where it matches the query
            if role == Kind.IDENTITY:
                yield self._line(Section.IDENTITY, entry, "Identity is always served.", required=True)
            elif role == Kind.SKILL:
                skill = Skill.of(entry, actor=self.actor)
                if skill.name in skills:  # a wider scope has one of that name
                    continue
                skills.add(skill.name)
                why, text = "Skills are named, and their bodies load on demand.", f"{skill.name}: {skill.description}"
                yield self._line(Section.SKILLS, entry, why, text=text, required=required, worth=_priority(entry) + 1)
            elif is_users:
                why = "It is the user's own memory."
                yield self._line(Section.USER, entry, why, required=required, worth=_priority(entry) + is_pinned)
            elif is_pinned:
                yield self._line(Section.PINNED, entry, "It is pinned.", required=required, worth=1)
            elif role == Kind.RULE and entry.kind == Kind.FILE:
                yield self._line(Section.PINNED, entry, "It is a file of rules.", worth=_priority(entry) + 2)

    def changing(self, served: Sequence[Line], spilled: Sequence[Line]) -> list[Line]:
        """Returns the lines that vary by read. Stable lines that did not fit (`spilled`) compete as matches."""
        taken = {line.entry.id for line in served if line.entry}
        lines = [line for line in (*self._journal(), *self._handoff()) if line.entry and line.entry.id not in taken]
        lines += self._session()
        lines += self._subject({line.entry.id for line in lines if line.entry})
        matches = list(self._matches(taken | {line.entry.id for line in lines if line.entry}))
        matched = {line.entry.id for line in matches if line.entry}
        for line in spilled:
            assert line.entry
            if line.entry.id not in matched:
                line.section, line.why = Section.MATCHES, f"{line.why} It did not fit in the stable part."
                line.worth = self.scores.get(line.entry.id, 0) + line.worth / 1000
                matches.append(line)
        return lines + sorted(matches, key=lambda line: -line.worth)

    def _subject(self, taken: set[UUID]) -> list[Line]:
        """Returns a line for each entry about the named subject, except records, which are served as usual."""
        held = (each for each in self.entries if each.subject and each.kind not in RECORDS and each.id not in taken)
        why = "It is about the subject."
        return [self._line(Section.SUBJECT, e, why, worth=1 + e.pinned + self.scores.get(e.id, 0)) for e in held]

    def _journal(self) -> Iterator[Line]:
        recent = [each for each in self.entries if each.day and each.day >= self.today - timedelta(days=1)]
        for number, entry in enumerate(sorted(recent, key=lambda each: (each.day, each.created_at)), 1):
            worth = self.scores.get(entry.id, 0) if self.query else 0.5 + number / len(recent) / 2
            yield self._line(Section.JOURNAL, entry, "It is from today or yesterday.", worth=worth)

    def _handoff(self) -> Iterator[Line]:
        handoffs = [entry for entry in self.entries if entry.kind == Kind.HANDOFF]
        if self.task:
            chosen, why = [each for each in handoffs if each.key == self.task], "It is this task's handoff."
        else:
            chosen, why = handoffs, "No task was named, and this is the latest handoff."
        if chosen:
            yield self._line(
                Section.HANDOFF,
                max(chosen, key=lambda each: (each.scope.level != Level.BOARD, each.updated_at)),
                why,
                worth=HANDOFF,
            )

    def _session(self) -> Iterator[Line]:
        values = list(self.session.state.order_by("updated_at")) if self.session else []
        for number, value in enumerate(values):
            about = [self._date(value.updated_at), "this session", value.key]
            worth = (PINNED_VALUE if value.pinned else VALUE) + number / len(values) / 2
            yield Line(Section.SESSION, about, value.json, "It is this session's state.", key=value.key, worth=worth)
        for each in self.unconfirmed:
            about, why = [self._date(each.at), each.scope, f"by {each.proposer}"], "This session proposed it."
            yield Line(
                Section.SESSION, about, each.text, why, card=str(each.card), labels=["unconfirmed"], worth=UNCONFIRMED
            )

    def _matches(self, taken: set[UUID]) -> Iterator[Line]:
        def unserved() -> list[Hit]:
            return [hit for hit in self.hits if hit.entry.id not in taken and hit.entry.served_as != Kind.SKILL]

        if self.has_more and len(unserved()) < MATCHES:
            self._gather(SCORED)
        hits = [hit for hit in unserved() if hit.score >= MIN_SCORE]
        self.withheld["over_limit"] = len(hits) - MATCHES
        hits, by_id = hits[:MATCHES], {entry.id: entry for entry in self.entries}
        for hit in list(hits):  # a correction may share no word with the query
            correction = by_id.get(hit.entry.corrected_by) if hit.entry.corrected_by else None
            if correction and correction.id not in taken and all(each.entry.id != correction.id for each in hits):
                hits.insert(hits.index(hit), Hit(correction, hit.score))
        worths = [BEST_MATCH, *sorted((hit.score for hit in hits), reverse=True)[1:]]  # they keep a reranker's order
        for hit, worth in zip(hits, worths, strict=False):
            heading = hit.passage and hit.passage.heading
            why = f"It matches the query, with a score of {hit.score:.2f}."
            yield self._line(
                Section.MATCHES, hit.entry, why, name=f"{hit.entry.key} > {heading}" if heading else "", worth=worth
            )


def _with_pins_passed_on(entries: list[Entry]) -> list[Entry]:
    """Pins each exception to a pinned entry, since it is served in that entry's place."""
    pinned = {str(each.id) for each in entries if each.pinned}
    while more := {str(each.id) for each in entries if each.overrides in pinned} - pinned:
        pinned |= more
    for place, entry in enumerate(entries):
        if str(entry.id) in pinned and not entry.pinned:
            entries[place] = copy(entry)
            entries[place].pinned = True
    return entries


def _priority(entry: Entry) -> float:
    """Ranks an entry without a query: guidance goes up, what may be wrong goes down, and age does not count."""
    doubts = (entry.is_unreviewed, entry.uncertain, entry.flagged_at is not None, entry.is_stale)
    return (entry.kind in (Kind.RULE, Kind.PREFERENCE, Kind.REMINDER)) - sum(doubts) / 2
