"""Finds the entries that a card conflicts with or duplicates, in its scope and in wider ones that its readers read.

Comparing embeds text, so it is done before any lock is taken.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from typing import Any, NotRequired, TypedDict
from uuid import UUID

import numpy as np
from django.utils import timezone

from corrections.comparison import Relation, relate
from corrections.comparison.inference import Models
from corrections.comparison.neighbours import Neighbour, Neighbourhood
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

COMPARE, CHECK = "cards.compare", "cards.check"
AT_ONCE = 50  # a card with more changes is compared by a job
NEAREST = 12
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
    is_sure: NotRequired[bool]  # False for a conflict that is only possible, which blocks nothing


def is_large(changes: Sequence[Any]) -> bool:
    return len(changes) > AT_ONCE


def compare(
    scope: Scope, changes: list[dict[str, Any]], comparison: Comparison | None = None, models: Models | None = None
) -> Comparison:
    """Brings a comparison up to date, unsaved. Only entries written since it was last made are looked at again.

    A request compares by words and embeddings. A worker then compares afresh with `models`, and its answers stand.
    """
    comparison = comparison or Comparison()
    model = embedder.current()
    indexes = [index_of(each, model) for each in (scope, *wider_scopes_read_with(scope))]
    touched = {change["entry"] for change in changes if "entry" in change}
    live = [_live_mask(index, touched) for index in indexes]
    found = {(each["change"], each["entry"]): each for each in comparison.related if each["reason"] not in _EXACT}
    found = {pair: each for pair, each in found.items() if any(map(partial(_still_holds, each), indexes, live))}

    was = {
        str(each.id): each for each in scope.entries.filter(id__in=touched).only("kind", "subject", "purpose", "text")
    }
    changes = [_as_it_will_be(change, was.get(change.get("entry", ""))) for change in changes]
    texts = {
        number: change["text"]
        for number, change in enumerate(changes)
        if "text" in change and change.get("kind") not in RECORDS
    }
    unseen = [mask & _unseen_mask(index, comparison) for index, mask in zip(indexes, live, strict=True)]
    judged = {at: set(mark.get("judged", [])) for at, mark in comparison.seen.items()}
    if any(mask.any() for mask in unseen):
        vectors = vectors_for(list(texts.values()), scope_id=scope.id, embedder=model) if model else []
        for position, (number, text) in enumerate(texts.items()):
            question, old = (
                Question(text, vectors[position] if vectors else None),
                was.get(changes[number].get("entry", "")),
            )
            for index, mask, is_unseen in zip(indexes, live, unseen, strict=True):
                # Between two typed facts the ontology decides, and not the wording.
                among = mask & ~index.column("typed") if changes[number].get("triple") and mask.any() else mask
                among = among & index.open_to(_about(changes[number]))
                settled = judged.setdefault(str(index.scope.id), set())
                for entry, relation in related_by_text(
                    question, old.text if old else "", index, among, models, is_unseen
                ):
                    if (pair := f"{number} {entry.id} {entry.version}") in settled:
                        continue
                    settled.update([pair] if models else [])
                    if relation:
                        each = _related(entry, number, relation.kind, relation.reason, round(relation.strength, 4))
                        found[number, each["entry"]] = each if relation.is_sure else each | {"is_sure": False}
    for each in (
        *_in_quarantine(scope, texts, touched),
        *_same_slot(indexes, changes, live),
        *_same_key(scope, changes, touched),
    ):
        found[each["change"], each["entry"]] = each

    comparison.related = _trimmed(sorted(found.values(), key=lambda each: -each["strength"]))
    comparison.seen = {str(each.scope.id): _seen_marker(each, comparison, judged) for each in indexes}
    comparison.complete = True
    clashes = (
        each
        for each in comparison.related
        if each["relation"] != "similar" and each["scope"] == str(scope.id) and each.get("is_sure", True)
    )
    comparison.about = next((UUID(each["entry"]) for each in clashes), None)
    return comparison


def _as_it_will_be(change: dict[str, Any], entry: Entry | None) -> dict[str, Any]:
    return {"kind": entry.kind, "subject": entry.subject, "purpose": entry.purpose, **change} if entry else change


def _about(change: dict[str, Any]) -> About | None:
    """Returns the change's subject and purpose. It is compared only with general entries and those that match."""
    return About(change["subject"], change.get("purpose", "")) if change.get("subject") else None


def _live_mask(index: ScopeIndex, touched: set[str]) -> Any:
    """Returns a mask of the index's items that the card will leave live."""
    mask = index.unexpired(timezone.now())
    mask[[position for each in touched for position in index.positions_of(UUID(each))]] = False
    return mask


def _still_holds(found: Related, index: ScopeIndex, live: Any) -> bool:
    return any(
        live[at] and index[at].entry.version == found["version"] for at in index.positions_of(UUID(found["entry"]))
    )


def _seen_marker(index: ScopeIndex, comparison: Comparison, judged: dict[str, set[str]]) -> dict[str, Any]:
    latest = index.column("written").max(initial=0)
    # An entry that comes out of quarantine is old but unseen, so while any is out, nothing counts as seen.
    until = datetime.fromtimestamp(latest, UTC).isoformat() if latest and not index.quarantined else None
    key = str(index.scope.id)
    return comparison.seen.get(key, {}) | {
        "stamp": str(index.scope.stamp),
        "until": until,
        "judged": sorted(judged.get(key, ())),
    }


def _unseen_mask(index: ScopeIndex, comparison: Comparison) -> Any:
    mark = comparison.seen.get(str(index.scope.id), {})
    since = (datetime.fromisoformat(mark["until"]) - CLOCK_SKEW).timestamp() if mark.get("until") else 0
    return (mark.get("stamp") != str(index.scope.stamp)) & ~index.column("record") & (index.column("written") > since)


def related_by_text(
    question: Question, old: str, index: ScopeIndex, among: Any, models: Models | None, wanted: Any = True
) -> Iterator[tuple[Entry, Relation | None]]:
    """Yields the `wanted` entries nearest to a text, or to the `old` one that it replaces, and how they relate."""
    if not (among & wanted).any():
        return
    vector, model = question.vector, models or index.embedder
    scores = to_old = bm25([index], question.terms) if vector is None else index.cosines(vector)
    if old and vector is not None and model:
        to_old = index.cosines(model.embed(old))
    nearest = best_of(np.maximum(scores, to_old), among, NEAREST)
    is_wanted = (among & wanted)[nearest]
    if is_wanted.any():
        neighbours = [Neighbour(index[at].entry.text, float(scores[at]), float(to_old[at])) for at in nearest]
        near = Neighbourhood(question.text, old, neighbours, None if vector is None else index.embedder, models)
        yield from compress(zip((index[at].entry for at in nearest), near.relations(), strict=True), is_wanted)


def _in_quarantine(scope: Scope, texts: dict[int, str], touched: set[str]) -> Iterator[Related]:
    """Yields the quarantined entries that the card repeats, since an agent may propose a bad rule again."""
    quarantined = scope.entries.filter(retired=False, subject=None, quarantined_at__isnull=False)
    entries = list(quarantined.exclude(id__in=touched).exclude(kind=Kind.FILE))
    for number, text in texts.items() if entries else ():
        for entry, relation in zip(entries, relate(text, [each.text for each in entries], None, None), strict=True):
            if relation and relation.kind == "duplicate":
                yield _related(
                    entry, number, "conflict", "It says the same as that entry, which is in quarantine.", 1.5
                )


def _same_slot(indexes: list[ScopeIndex], changes: list[dict[str, Any]], live: list[Any]) -> Iterator[Related]:
    triples = {number: change["triple"] for number, change in enumerate(changes) if change.get("triple")}
    if not triples:
        return
    ontology, in_slot = setup.ontology(), defaultdict(list)
    for index, mask in zip(indexes, live, strict=True):
        for entry in index.entries_at(mask & index.column("typed")):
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
    """Returns whether the card was compared with its own scope as it is now. Only conflicts there block it."""
    comparison = card.current.comparison
    return comparison.complete and comparison.seen[str(card.scope_id)]["stamp"] == str(card.scope.stamp)


def was_judged(card: Card) -> bool:
    return "judged_at" in card.current.comparison.seen.get(str(card.scope_id), {})


def is_judged(card: Card) -> bool:
    """Returns whether a worker, and not only a request, has compared the card with its scope as it is now."""
    return card.current.comparison.seen.get(str(card.scope_id), {}).get("judged_at") == str(card.scope.stamp)


def judge(card: Card, models: Models | None) -> Comparison:
    """Returns the worker's comparison, unsaved. A large card is compared without the entailment model, for speed."""
    stored, changes = card.current.comparison, card.current.changes
    if models and not is_large(changes):
        stored.related, stored.seen = [], {}
    comparison = compare(card.scope, changes, stored, None if is_large(changes) else models)
    marker = comparison.seen[str(card.scope_id)]
    marker["judged_at"] = marker["stamp"]
    return comparison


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
    """Queues a new comparison for a large card that is behind. A small one catches up when it is opened."""
    comparison = card.current.comparison
    if is_large(card.current.changes) and comparison.complete and not is_up_to_date(card):
        comparison.complete = False
        comparison.save()
        jobs.enqueue(COMPARE, card.current_id)


def unresolved(card: Card) -> list[Related]:
    """Returns the conflicts in the card's own scope that no approver of this revision has marked compatible."""
    compatible = {tuple(pair) for approval in card.current.approvals.all() for pair in approval.compatible}
    return [
        each
        for each in card.current.comparison.related
        if each["relation"] == "conflict"
        and each.get("is_sure", True)
        and each["scope"] == str(card.scope_id)
        and (each["entry"], each["version"]) not in compatible
    ]


def readable_scope_ids(actor: Actor) -> set[str]:
    return {str(each) for each in ids_of(readable_scopes, actor)}
