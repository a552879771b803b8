"""Asks a scope's kept questions with and without a card, in a worker, and notes those whose entries differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NotRequired, TypedDict
from uuid import UUID, uuid5

from django.utils import timezone

from corrections.models import UNDECIDED, Card, CaseKind, Impact, State
from corrections.models.case import DEFAULT_TOP
from corrections.replay.cases import overlay_of
from corrections.replay.past import overlay_with
from memgov.core import jobs
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.gateway.index import ScopeIndex, index_of
from memgov.gateway.manifests import BUILT_ON
from memgov.gateway.question import Question
from memgov.gateway.questions import questions_of
from memgov.gateway.ranking import RERANKED, Hit, rank
from memgov.gateway.search import Search
from memgov.store import reranker
from memgov.store.models import Entry
from memgov.store.queries import versions_at
from memgov.store.subjects import About, SubjectAccess
from memgov.store.words import terms

MEASURE = "cards.impact"
LATEST = 1000  # questions
FEW, FRESH_FOR = 50, timedelta(hours=1)  # newer questions matter at once to a preview of few, and later to any
GROUPS_KEPT = 100
SAME_QUESTION, SAME_SUBJECT = 0.88, 0.75  # how alike two questions are, from 0 to 1
NEEDED_SCORE, NEEDED_SHARE = 0.35, 0.75  # an entry below either was only filling the last places


class Pointer(TypedDict):
    """A pointer names an entry's version, or one of the card's changes, and for a file the passage's line."""

    entry: NotRequired[str]
    version: NotRequired[int]
    change: NotRequired[int]
    line: NotRequired[int]


class Item(TypedDict):
    reads: list[str]  # the manifests of the questions, the commonest wording first
    before: list[Pointer]
    after: list[Pointer]
    displaced: list[Pointer]
    top: int  # how many entries were compared


@dataclass
class _Group:
    question: Question
    before: list[Hit]
    after: list[Hit]
    displaced: list[Hit]
    top: int
    reads: list[UUID] = field(default_factory=list)


def impact_of(card: Card) -> Impact | None:
    return getattr(card.current, "impact", None)


def queue_impact(card: Card) -> None:
    """Queues the work if the scope has kept questions. It has a lane of its own, so that no approval waits for it."""
    revision = card.current
    if not (card.scope.keep_questions_days and revision.changes and questions_of(card.scope).exists()):
        return
    if impact_of(card) is None:
        revision.impact = Impact.objects.get_or_create(revision=revision)[0]
    if not Job.objects.filter(name=MEASURE, target=revision.id, state=Job.State.QUEUED).exists():
        jobs.enqueue(MEASURE, revision.id, lane=uuid5(card.scope_id, MEASURE))


def refresh_impact(card: Card) -> None:
    """Queues the work again for a waiting card that is opened after its scope has changed or been asked more."""
    impact = impact_of(card)
    if card.state not in UNDECIDED or card.state == State.STALE or (impact and impact.is_pending):
        return
    if impact and impact.measured_at and impact.stamp == card.scope.stamp:
        is_thin = impact.asked < FEW or impact.measured_at < timezone.now() - FRESH_FOR
        if not (is_thin and questions_of(card.scope).filter(created_at__gt=impact.measured_at).exists()):
            return
    queue_impact(card)


def _alike(one: Question, other: Question) -> float:
    if one.vector is not None and other.vector is not None:
        return float(one.vector @ other.vector)
    return len(set(one.terms) & set(other.terms)) / (len({*one.terms, *other.terms}) or 1)


def _indexes(card: Card) -> tuple[ScopeIndex, ScopeIndex, list[UUID]]:
    """Returns the scope without the card and with it, and the id of the entry that each change is about."""
    now = index_of(card.scope)
    if card.receipt is None:
        overlay = overlay_of(card.current, card.scope)
        return now, now.under(overlay), [entry.id for entry in overlay.entries]
    ids = [UUID(each["entry"]) for each in card.receipt.versions]
    earlier = versions_at((each["entry"], each["before"]) for each in card.receipt.versions).values()
    return now.under(overlay_with(card.scope, Entry.with_erased.filter(id__in=ids), earlier)), now, ids


def _served(
    question: Question, limit: int, access: SubjectAccess, indexes: Sequence[ScopeIndex], own: set[UUID]
) -> list[list[Hit]]:
    """Ranks over each index as a recall would. The reranker is spared a question that the card comes nowhere near."""

    def ranked(**how: Any) -> list[list[Hit]]:
        search = Search.model_construct(query=question.text, **how)
        return [rank([index], question, search, subject_access=access).hits for index in indexes]

    if reranker.for_search(None):
        nearby = ranked(limit=RERANKED, rerank=False)
        if own.isdisjoint(hit.entry.id for hits in nearby for hit in hits):
            return [[], []]
    return ranked(limit=limit)


def measure(card: Card) -> dict[str, Any]:
    """Returns the fields of the card's impact. Raises Conflict if the card is stale."""
    with in_tenant(card.tenant_id):
        before, after, ids = _indexes(card)
        kept = list(questions_of(card.scope).values_list("id", "question", "limit", "subject", "purpose")[:LATEST])
    same = defaultdict(list)
    for read in kept:
        same[" ".join(terms(read[1])), min(read[2] or DEFAULT_TOP, DEFAULT_TOP), *read[3:]].append(read)
    own, added = set(ids), set(ids) - set(card.current.entries)
    meant = [Question(case["question"]) for case in card.current.cases[:50] if case["kind"] == CaseKind.CORRECTED]
    groups, reads = list[_Group](), list[UUID]()
    for (_, limit, subject, purpose), asked in sorted(same.items(), key=lambda each: -len(each[1])):
        question, access = Question(asked[0][1]), SubjectAccess(frozenset([About(subject, purpose)] if subject else []))
        with in_tenant(card.tenant_id):
            old, new = _served(question, limit, access, (before, after), own)
        reads += [read[0] for read in asked if read[2] and any(hit.entry.id in added for hit in new[:BUILT_ON])]
        # A card also moves keyword weights a little, which can swap two other entries in the last place.
        if _texts(old) == _texts(new) or own.isdisjoint(hit.entry.id for hit in (*old, *new)):
            continue
        displaced = [] if any(_alike(question, each) >= SAME_SUBJECT for each in meant) else _displaced(old, new, own)
        alike = (
            each
            for each in groups
            if _texts(each.after[:1]) == _texts(new[:1]) and bool(each.displaced) == bool(displaced)
        )
        if (group := next((each for each in alike if _alike(each.question, question) >= SAME_QUESTION), None)) is None:
            groups.append(group := _Group(question, old, new, displaced, limit))
        group.reads += [read[0] for read in asked]
    groups.sort(key=lambda each: (not each.displaced, -len(each.reads)))
    change_of = (
        {} if card.receipt else {entry_id: number for number, entry_id in enumerate(ids[: len(card.current.changes)])}
    )
    return {
        "asked": len(kept),
        "changed": sum(len(each.reads) for each in groups),
        "displaced": sum(len(each.reads) for each in groups if each.displaced),
        "items": [_item(each, change_of) for each in groups[:GROUPS_KEPT]],
        "reads": reads,
    }


def _texts(hits: Sequence[Hit]) -> tuple[list[str], set[str]]:
    """Returns what tells two answers apart: the first entry, and the others in any order."""
    return [hit.entry.text for hit in hits[:1]], {hit.entry.text for hit in hits}


def _displaced(old: Sequence[Hit], new: Sequence[Hit], own: set[UUID]) -> list[Hit]:
    """Returns the entries that a question needed and loses, unless its best answer is one that the card changes."""
    if not old or old[0].entry.id in own:
        return []
    still, least = own | {hit.entry.id for hit in new}, max(NEEDED_SCORE, NEEDED_SHARE * old[0].score)
    return [hit for hit in old if hit.score >= least and hit.entry.id not in still]


def _item(group: _Group, change_of: dict[UUID, int]) -> Item:
    def pointer(hit: Hit, changes: dict[UUID, int]) -> Pointer:
        entry = hit.entry
        named = (
            Pointer(change=changes[entry.id])
            if entry.id in changes
            else Pointer(entry=str(entry.id), version=entry.version)
        )
        return named | {"line": hit.passage.line} if hit.passage else named

    return Item(
        reads=list(map(str, group.reads)),
        top=group.top,
        before=[pointer(hit, {}) for hit in group.before],
        after=[pointer(hit, change_of) for hit in group.after],
        displaced=[pointer(hit, {}) for hit in group.displaced],
    )
