"""Finds the entries that a card conflicts with or duplicates, in its scope and in wider ones that its readers read.

Comparing embeds text, so it is done before any lock is taken.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypedDict
from uuid import UUID

from django.utils import timezone

from corrections.comparison import relate
from corrections.models import UNDECIDED, Card, Comparison, State
from memgov.core import jobs
from memgov.gateway.index import ScopeIndex, best_of, bm25, index_of
from memgov.gateway.ranking import Question
from memgov.store import embedder, setup
from memgov.store.kinds import RECORDS, Kind
from memgov.store.models import Entry, Scope
from memgov.store.plans import key_holders
from memgov.store.queries import ids_of, readable_scopes, wider_scopes_read_with
from memgov.store.subjects import About, about_of
from memgov.store.triples import same_value, slot_of
from memgov.store.vectors import vectors_for
from memgov.tenancy.actor import Actor

COMPARE = "cards.compare"
AT_ONCE = 50  # a card with more changes is compared by a job
NEAREST = 8
SIMILAR_KEPT = 3  # for each change; conflicts and duplicates are all kept
CLOCK_SKEW = timedelta(minutes=5)
SAME_KEY = "It has the same key, and a key has one live entry."
SAME_FACT = "It is the same typed fact."
SECOND_VALUE = "It gives another value for a relation that takes one."
_EXACT = (SAME_KEY, SAME_FACT, SECOND_VALUE)  # looked for afresh each time


class Related(TypedDict):
    entry: str
    version: int
    scope: str
    change: int
    relation: str
    reason: str
    strength: float


def is_large(changes: Sequence[Any]) -> bool:
    return len(changes) > AT_ONCE


def compare(scope: Scope, changes: list[dict[str, Any]], comparison: Comparison | None = None) -> Comparison:
    """Brings a comparison up to date, unsaved. Only entries written since it was last made are looked at again."""
    comparison = comparison or Comparison()
    model = embedder.current()
    indexes = [index_of(each, model) for each in (scope, *wider_scopes_read_with(scope))]
    touched = {change["entry"] for change in changes if "entry" in change}
    live = [_live(scope_index, touched) for scope_index in indexes]
    found = {(each["change"], each["entry"]): each for each in comparison.related if each["reason"] not in _EXACT}
    found = {pair: each for pair, each in found.items() if any(map(partial(_still_holds, each), indexes, live))}

    was = {str(each.id): each for each in scope.entries.filter(id__in=touched).only("kind", "subject", "purpose")}
    changes = [_as_it_will_be(change, was.get(change.get("entry", ""))) for change in changes]
    texts = {
        number: change["text"]
        for number, change in enumerate(changes)
        if "text" in change and change.get("kind") not in RECORDS
    }
    unseen = [
        (scope_index, mask & _unseen(scope_index, comparison)) for scope_index, mask in zip(indexes, live, strict=True)
    ]
    if any(mask.any() for _, mask in unseen):
        vectors = vectors_for(list(texts.values()), scope_id=scope.id, embedder=model) if model else []
        for position, (number, text) in enumerate(texts.items()):
            question = Question(text, vectors[position] if vectors else None)
            for scope_index, mask in unseen:
                # Between two typed facts the ontology decides, and not the wording.
                among = mask & ~scope_index.column("typed") if changes[number].get("triple") and mask.any() else mask
                among = among & scope_index.open_to(_about(changes[number]))
                found |= {(number, each["entry"]): each for each in _near(question, number, scope_index, among)}
    for each in (
        *_in_quarantine(scope, texts, touched),
        *_same_slot(indexes, changes, live),
        *_same_key(scope, changes, touched),
    ):
        found[each["change"], each["entry"]] = each

    comparison.related = _trimmed(sorted(found.values(), key=lambda each: -each["strength"]))
    comparison.seen = {str(scope_index.scope.id): _mark(scope_index) for scope_index in indexes}
    comparison.complete = True
    rivals = (each for each in comparison.related if each["relation"] != "similar" and each["scope"] == str(scope.id))
    comparison.about = next((UUID(each["entry"]) for each in rivals), None)
    return comparison


def _as_it_will_be(change: dict[str, Any], entry: Entry | None) -> dict[str, Any]:
    return {"kind": entry.kind, "subject": entry.subject, "purpose": entry.purpose, **change} if entry else change


def _about(change: dict[str, Any]) -> About | None:
    """A change is compared with general entries, and with those about its own subject for its own purpose."""
    return About(change["subject"], change.get("purpose", "")) if change.get("subject") else None


def _live(scope_index: ScopeIndex, touched: set[str]) -> Any:
    """Which items the card will leave standing."""
    mask = scope_index.unexpired(timezone.now())
    mask[[position for each in touched for position in scope_index.positions_of(UUID(each))]] = False
    return mask


def _still_holds(found: Related, scope_index: ScopeIndex, live: Any) -> bool:
    return any(
        live[at] and scope_index[at].entry.version == found["version"]
        for at in scope_index.positions_of(UUID(found["entry"]))
    )


def _mark(scope_index: ScopeIndex) -> dict[str, Any]:
    latest = scope_index.column("written").max(initial=0)
    # An entry that comes out of quarantine is old but unseen, so while any is out, nothing counts as seen.
    until = datetime.fromtimestamp(latest, UTC).isoformat() if latest and not scope_index.quarantined else None
    return {"stamp": str(scope_index.scope.stamp), "until": until}


def _unseen(scope_index: ScopeIndex, comparison: Comparison) -> Any:
    mark = comparison.seen.get(str(scope_index.scope.id), {})
    since = (datetime.fromisoformat(mark["until"]) - CLOCK_SKEW).timestamp() if mark.get("until") else 0
    return (
        (mark.get("stamp") != str(scope_index.scope.stamp))
        & ~scope_index.column("record")
        & (scope_index.column("written") > since)
    )


def _near(question: Question, change: int, scope_index: ScopeIndex, mask: Any) -> Iterator[Related]:
    if not mask.any():
        return
    vector = question.vector
    scores = bm25([scope_index], question.terms) if vector is None else scope_index.cosines(vector)
    nearest = best_of(scores, mask, NEAREST)
    entries = [scope_index[at].entry for at in nearest]
    cosines = None if vector is None else [float(scores[at]) for at in nearest]
    relations = relate(
        question.text, [each.text for each in entries], cosines, None if vector is None else scope_index.embedder
    )
    for entry, relation in zip(entries, relations, strict=True):
        if relation:
            yield _related(entry, change, relation.kind, relation.reason, round(float(relation.strength), 4))


def _in_quarantine(scope: Scope, texts: dict[int, str], touched: set[str]) -> Iterator[Related]:
    """An agent that has learnt a bad rule is likely to propose it again."""
    quarantined = scope.entries.filter(retired=False, subject=None, quarantined_at__isnull=False)
    stopped = list(quarantined.exclude(id__in=touched).exclude(kind=Kind.FILE))
    for number, text in texts.items() if stopped else ():
        for entry, relation in zip(stopped, relate(text, [each.text for each in stopped], None, None), strict=True):
            if relation and relation.kind == "duplicate":
                yield _related(
                    entry, number, "conflict", "It says the same as that entry, which is in quarantine.", 1.5
                )


def _same_slot(indexes: list[ScopeIndex], changes: list[dict[str, Any]], live: list[Any]) -> Iterator[Related]:
    triples = {number: change["triple"] for number, change in enumerate(changes) if change.get("triple")}
    if not triples:
        return
    ontology, in_slot = setup.ontology(), defaultdict(list)
    for scope_index, mask in zip(indexes, live, strict=True):
        for entry in scope_index.entries_at(mask & scope_index.column("typed")):
            assert entry.triple
            in_slot[slot_of(entry.triple)].append((entry, entry.triple))
    for number, triple in triples.items():
        for entry, stored in in_slot[slot_of(triple)]:
            if about_of(entry) not in (None, _about(changes[number])):
                continue
            if same_value(stored, triple):
                yield _related(entry, number, "duplicate", SAME_FACT, 1)
            elif ontology.is_single(triple["relation"]):
                yield _related(entry, number, "conflict", SECOND_VALUE, 1.8)


def _same_key(scope: Scope, changes: list[dict[str, Any]], touched: set[str]) -> Iterator[Related]:
    wanted = {(each.get("subject"), each["key"]): n for n, each in enumerate(changes) if each.get("key") is not None}
    for entry in key_holders(scope, wanted):
        if str(entry.id) not in touched and not entry.is_expired:
            yield _related(entry, wanted[entry.subject, entry.key], "conflict", SAME_KEY, 2)


def _related(entry: Entry, change: int, relation: str, reason: str, strength: float) -> Related:
    return Related(
        entry=str(entry.id),
        version=entry.version,
        scope=str(entry.scope_id),
        change=change,
        relation=relation,
        reason=reason,
        strength=strength,
    )


def _trimmed(strongest_first: list[Related]) -> list[Related]:
    kept, similar = [], dict[int, int]()
    for each in strongest_first:
        similar[each["change"]] = similar.get(each["change"], 0) + (each["relation"] == "similar")
        if each["relation"] != "similar" or similar[each["change"]] <= SIMILAR_KEPT:
            kept.append(each)
    return kept


def is_up_to_date(card: Card) -> bool:
    """With the card's own scope, which is the one whose conflicts block."""
    comparison = card.current.comparison
    return comparison.complete and comparison.seen[str(card.scope_id)]["stamp"] == str(card.scope.stamp)


def refresh_comparison(card: Card) -> Card:
    """Catches a small, undecided card up with what has been published since it was compared. It saves nothing."""
    if card.state in UNDECIDED and not is_large(card.current.changes):
        compare(card.scope, card.current.changes, card.current.comparison)
    return card


def compare_large_cards_again(scope: Scope) -> None:
    waiting = Card.objects.filter(scope=scope, state__in=[State.INCOMPLETE, State.OPEN])
    large = waiting.filter(**{f"current__changes__{AT_ONCE}__isnull": False}, current__comparison__complete=True)
    for revision_id in large.values_list("current", flat=True):
        Comparison.objects.filter(revision=revision_id).update(complete=False)
        jobs.enqueue(COMPARE, revision_id)


def compare_again_if_behind(card: Card) -> None:
    """For a large card that comes back to its approvers. A small one catches up when it is opened."""
    comparison = card.current.comparison
    if is_large(card.current.changes) and comparison.complete and not is_up_to_date(card):
        comparison.complete = False
        comparison.save()
        jobs.enqueue(COMPARE, card.current_id)


def unresolved(card: Card) -> list[Related]:
    """The conflicts in the card's own scope that no approver of this revision has marked compatible."""
    waved = {tuple(pair) for approval in card.current.approvals.all() for pair in approval.compatible}
    return [
        each
        for each in card.current.comparison.related
        if each["relation"] == "conflict"
        and each["scope"] == str(card.scope_id)
        and (each["entry"], each["version"]) not in waved
    ]


def readable_scope_ids(actor: Actor) -> set[str]:
    return {str(each) for each in ids_of(readable_scopes, actor)}
