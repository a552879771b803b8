"""Finds an agent's own note that contradicts an approved entry which that agent reads."""

from collections.abc import Sequence
from uuid import UUID, uuid5

import regex
from django.db.models import QuerySet

from corrections.checks.conflicts import NEAREST, relations_to
from corrections.comparison.inference import Models
from corrections.models import ScopeComparison
from memgov.core import jobs
from memgov.gateway.index import index_of
from memgov.gateway.nearest import Nearest
from memgov.gateway.question import Question
from memgov.store.conditions import can_meet
from memgov.store.kinds import RECORDS, Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import scopes_read_by
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

CHECK_NOTES = "entries.check_notes"
_OF_ONE_PERSON = regex.compile(
    r"""\b(?:me|my|he|she|his|her|him|this\ (?:user|customer|client|caller|person)
      | the\ user(?!\ (?:can|may|must|gets|is\ (?:allowed|entitled))\b)
      | (?-i:\p{Lu}\p{Ll}+\ \p{Lu}\p{Ll}+)['’]s
      | wants|wanted|prefers?|preferred|likes|wishes|would\ (?:like|rather)|asked\ (?:for|to|that)|requested
      | i(?:['’](?:d|m|ll|ve)|\ (?:want|like|need|get|got|have|had|am|was)))\b""",
    regex.IGNORECASE | regex.VERBOSE,
)
_OF_EVERYONE = regex.compile(
    r"\W*(?:(?:all |our )?(?:customers|users|clients)|(?:any|every)(?:one| customer| user| client))\b",
    regex.IGNORECASE,
)


def is_note(entry: Entry) -> bool:
    """Says whether the entry is an unreviewed statement of how things are, and not a record or about one person."""
    if entry.retired or entry.kind in RECORDS or entry.subject or not entry.is_unreviewed:
        return False
    if _OF_EVERYONE.match(entry.text):
        return True
    if entry.kind == Kind.PREFERENCE or _OF_ONE_PERSON.search(entry.text):
        return False
    if entry.scope.level != Level.USER:
        return True
    holder = _holder_of(entry)
    names = {each.casefold() for each in (holder.handle, *holder.name.split())}
    return names.isdisjoint(regex.findall(r"[\w.-]*\w", entry.text.casefold()))


def _holder_of(entry: Entry) -> Principal:
    """Returns whose memory the entry is in. That is mostly its writer, whom a write has already loaded."""
    return entry.writer if entry.writer_id == entry.scope.holder_id else entry.scope.holder or entry.writer


def approved_scopes(entry: Entry) -> list[Scope]:
    author = _holder_of(entry) if entry.scope.level == Level.AGENT else entry.writer
    return [scope for scope in scopes_read_by(Actor(author)) if scope.is_governed]


def queue_check(scope: Scope, written: Sequence[Entry]) -> None:
    note = next(filter(is_note, written), None)
    if note and approved_scopes(note):
        jobs.enqueue(CHECK_NOTES, scope.id, lane=uuid5(scope.id, CHECK_NOTES))


def unchecked(scope_id: UUID) -> QuerySet[Entry]:
    done = ScopeComparison.objects.filter(scope=scope_id).values_list("notes_seq", flat=True).first()
    live = Entry.objects.live().filter(scope=scope_id, subject=None, card_id=None, change_seq__gt=done or 0)
    return live.exclude(kind__in=RECORDS).select_related("scope__holder", "writer").order_by("change_seq")


def searches_for(note: Entry) -> list[Nearest]:
    return [Nearest(index_of(scope)) for scope in approved_scopes(note)]


def contradicted_by(note: Entry, searches: Sequence[Nearest], models: Models | None) -> Entry | None:
    """Returns the approved entry that the note most surely contradicts, unless it only repeats another approved one."""
    question, found = Question(note.text), []
    for nearest in searches:
        near = [each for each in nearest.to(question, NEAREST) if can_meet(note.applies, each.entry.applies)]
        for entry, relation in relations_to(note.text, "", near, models, by_meaning=nearest.by_meaning(question)):
            if relation and relation.kind == "duplicate":
                return None
            if relation and relation.kind == "conflict" and relation.is_sure:
                found.append((relation.strength, entry))
    return max(found, key=lambda each: each[0])[1] if found else None
