"""Finds the entries that a card conflicts with or duplicates, in its scope and in wider ones that its readers read.

Comparing embeds text, so it is done before any lock is taken.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NotRequired, TypedDict
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from corrections.comparison import Relation, relate
from corrections.comparison.inference import Models
from corrections.comparison.neighbours import Neighbour, Neighbourhood
from corrections.models import UNDECIDED, Card, Comparison, State
from memgov.core import jobs
from memgov.gateway.index import ScopeIndex, index_of
from memgov.gateway.nearest import Near, Nearest
from memgov.gateway.question import Question
from memgov.store import embedder, setup
from memgov.store.conditions import compete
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
NEAREST, FEWEST_NEAREST = 12, 2
MOST_PAIRS = 6000  # a card of many changes compares each with fewer entries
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


def nearest_for(changes: int, most: int = NEAREST) -> int:
    """Returns how many texts each change of a card is compared with."""
    return min(max(MOST_PAIRS // (changes or 1), FEWEST_NEAREST), most)


def compare(
    scope: Scope,
    changes: list[dict[str, Any]],
    comparison: Comparison | None = None,
    models: Models | None = None,
    *,
    skew: timedelta = CLOCK_SKEW,
) -> Comparison:
    """Brings a comparison up to date, unsaved. Only entries written since it was last made are looked at again.

    A request compares by words and embeddings. A worker then compares afresh with `models`, and its answers stand.
    `skew` is how long before the last comparison an entry may be dated, and yet have been committed after it.
    """
    comparison = comparison or Comparison()
    model, started = embedder.current(), timezone.now()
    touched = {change["entry"] for change in changes if "entry" in change}
    indexes = [index_of(each).without(map(UUID, touched)) for each in (scope, *wider_scopes_read_with(scope))]
    left = Entry.objects.live().filter(scope__in=[each.scope for each in indexes])
    found = _still_holding(comparison.related, left, touched)

    was = {
        str(each.id): each
        for each in scope.entries.filter(id__in=touched).only(
            "kind", "subject", "purpose", "text", "applies", "overrides"
        )
    }
    changes = [_as_it_will_be(change, was.get(change.get("entry", ""))) for change in changes]
    texts = {
        number: change["text"]
        for number, change in enumerate(changes)
        if "text" in change and change.get("kind") not in RECORDS
    }
    judged = {at: set(mark.get("judged", [])) for at, mark in comparison.seen.items()}
    is_personal, count = any(map(_about, changes)), nearest_for(len(texts))
    behind = [
        (Nearest(index), since)
        for index in indexes
        if (since := _unseen_since(index.scope, comparison, skew)) and (is_personal or not index.is_empty)
    ]
    vectors = vectors_for(list(texts.values()), scope_id=scope.id, embedder=model) if model and behind else []
    for position, (number, text) in enumerate(texts.items() if behind else ()):
        change, question = changes[number], Question(text, vectors[position] if vectors else None)
        old = was[change["entry"]].text if change.get("entry") in was else ""
        also = [(models or model).embed(old)] if old and model else []
        for nearest, since in behind:
            # Between two typed facts the ontology decides, and not the wording.
            near = nearest.to(question, count, also=also, about=_about(change), typed_facts=not change.get("triple"))
            near = [each for each in near if compete(change, each.entry)]
            if all(each.entry.updated_at <= since for each in near):
                continue
            settled = judged.setdefault(str(nearest.index.scope.id), set())
            for entry, relation in relations_to(text, old, near, models, by_meaning=nearest.by_meaning(question)):
                if entry.updated_at <= since or (pair := f"{number} {entry.id} {entry.version}") in settled:
                    continue
                settled.update([pair] if models else [])
                if relation:
                    each = _related(entry, number, relation.kind, relation.reason, round(relation.strength, 4))
                    found[number, each["entry"]] = each if relation.is_sure else each | {"is_sure": False}
    for each in (
        *_in_quarantine(scope, texts, touched),
        *_same_slot(left, changes, touched),
        *_same_key(scope, changes, touched),
    ):
        found[each["change"], each["entry"]] = each

    comparison.related = _trimmed(sorted(found.values(), key=lambda each: -each["strength"]))
    comparison.seen = {str(each.scope.id): _seen_marker(each, comparison, judged, started) for each in indexes}
    comparison.complete = True
    clashes = (
        each
        for each in comparison.related
        if each["relation"] != "similar" and each["scope"] == str(scope.id) and each.get("is_sure", True)
    )
    comparison.about = next((UUID(each["entry"]) for each in clashes), None)
    return comparison


def _as_it_will_be(change: dict[str, Any], entry: Entry | None) -> dict[str, Any]:
    if entry is None:
        return change
    kept = {name: getattr(entry, name) for name in ("kind", "subject", "purpose", "applies", "overrides")}
    is_moved = any(change.get(name, kept[name]) != kept[name] for name in ("applies", "overrides"))
    return kept | ({"text": entry.text} if is_moved else {}) | change  # where it now applies, it may meet other entries


def _about(change: dict[str, Any]) -> About | None:
    """Returns the change's subject and purpose. It is compared only with general entries and those that match."""
    return About(change["subject"], change.get("purpose", "")) if change.get("subject") else None


def _still_holding(related: list[Related], live: QuerySet[Entry], touched: set[str]) -> dict[tuple[int, str], Related]:
    """Returns the earlier findings whose entry is as it was then, by change and entry."""
    earlier = [each for each in related if each["reason"] not in _EXACT and each["entry"] not in touched]
    versions = dict(live.filter(id__in={each["entry"] for each in earlier}).values_list("id", "version"))
    return {
        (each["change"], each["entry"]): each
        for each in earlier
        if versions.get(UUID(each["entry"])) == each["version"]
    }


def _seen_marker(
    index: ScopeIndex, comparison: Comparison, judged: dict[str, set[str]], at: datetime
) -> dict[str, Any]:
    key = str(index.scope.id)
    # An entry that comes out of quarantine is old but unseen, so while any is out, nothing counts as seen.
    is_partial = index.withheld["quarantined"] or (embedder.current() and not index.has_vectors)
    return comparison.seen.get(key, {}) | {
        "stamp": str(index.scope.stamp),
        "until": None if is_partial else at.isoformat(),
        "judged": sorted(judged.get(key, ())),
    }


def _unseen_since(scope: Scope, comparison: Comparison, skew: timedelta) -> datetime | None:
    """Returns the time after which the scope's entries may not have been compared, or None if it has not changed."""
    mark = comparison.seen.get(str(scope.id), {})
    if mark.get("stamp") == str(scope.stamp):
        return None
    return datetime.fromisoformat(mark["until"]) - skew if mark.get("until") else datetime.min.replace(tzinfo=UTC)


def relations_to(
    text: str, old: str, near: Sequence[Near], models: Models | None, *, by_meaning: bool
) -> Iterator[tuple[Entry, Relation | None]]:
    """Yields how each of the entries nearest to a text, or to the `old` one that it replaces, relates to it."""
    neighbours = [Neighbour(each.entry.text, each.scores[0], each.scores[-1]) for each in near]
    relations = Neighbourhood(text, old, neighbours, embedder.current() if by_meaning else None, models).relations()
    return zip((each.entry for each in near), relations, strict=True)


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


def _same_slot(live: QuerySet[Entry], changes: list[dict[str, Any]], touched: set[str]) -> Iterator[Related]:
    triples = {number: change["triple"] for number, change in enumerate(changes) if change.get("triple")}
    if not triples:
        return
    ontology, in_slot = setup.ontology(), defaultdict(list)
    typed = live.filter(triple__isnull=False).exclude(id__in=touched)
    for entry in typed.only("scope", "version", "triple", "subject", "purpose", "applies", "overrides").order_by(
        "created_at", "id"
    ):
        assert entry.triple
        in_slot[slot_of(entry.triple)].append((entry, entry.triple))
    for number, triple in triples.items():
        for entry, stored in in_slot[slot_of(triple)]:
            if about_of(entry) not in (None, _about(changes[number])) or not compete(changes[number], entry):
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
