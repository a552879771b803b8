"""Finds what a card's changes contradict that is not live yet: its own other changes, and other waiting cards."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np

from corrections.checks.conflicts import is_large, nearest_for
from corrections.comparison.inference import Models
from corrections.comparison.neighbours import LONGEST, Neighbour, Neighbourhood
from corrections.models import UNDECIDED, Card
from corrections.queries.subjects import about_a_subject
from memgov.core.tenant import in_tenant
from memgov.store import embedder
from memgov.store.conditions import can_meet
from memgov.store.kinds import RECORDS
from memgov.store.vectors import vectors_for

CARDS_COMPARED = 1000  # the newest that wait in the scope
TEXTS_COMPARED = 5000
NEAREST, LEAST_COSINE = 5, 0.5
MOST_KEPT = 50


class Clash(TypedDict):
    change: int
    card: str  # the card's own id, if two of its changes clash
    other_change: int
    reason: str
    is_other_doubted: NotRequired[bool]  # the sources do not support the other card


def _compete(one: dict[str, Any], other: dict[str, Any]) -> bool:
    is_exception = any(a.get("overrides", "") == b.get("entry") is not None for a, b in ((one, other), (other, one)))
    return can_meet(one.get("applies"), other.get("applies")) and not is_exception


def _texts_of(card_id: Any, changes: list[dict[str, Any]]) -> Iterator[tuple[str, int, dict[str, Any]]]:
    for number, change in enumerate(changes):
        is_plain = change.get("kind") not in RECORDS and not (change.get("subject") or change.get("triple"))
        if is_plain and 0 < len(change.get("text", "")) <= LONGEST:
            yield str(card_id), number, change


def find_clashes(card: Card, models: Models | None) -> list[Clash]:
    """Returns the first clashes. It embeds text, so call it outside a transaction that holds a lock."""
    own, model = list(_texts_of(card.id, card.current.changes)), embedder.current()
    if not own or model is None:
        return []
    with in_tenant(card.tenant_id):
        if about_a_subject().filter(card=card).exists():
            return []
        waiting = Card.objects.filter(scope=card.scope_id, state__in=UNDECIDED).exclude(id=card.id)
        newest = waiting.exclude(id__in=about_a_subject().values("card")).order_by("-created_at")[:CARDS_COMPARED]
        others = [each for row in newest.values_list("id", "current__changes") for each in _texts_of(*row)]
        texts = own + others[:TEXTS_COMPARED]
        vectors = np.array(vectors_for([each["text"] for _, _, each in texts], scope_id=card.scope_id, embedder=model))
    found = []
    for place, (_, change, fields) in enumerate(own):
        cosines = vectors[place + 1 :] @ vectors[place]
        nearest = [at for at in _best(cosines, nearest_for(len(own), NEAREST)) if cosines[at] >= LEAST_COSINE]
        nearest = [at for at in nearest if _compete(fields, texts[place + 1 + at][2])]
        neighbours = [Neighbour(texts[place + 1 + at][2]["text"], float(cosines[at])) for at in nearest]
        relations = Neighbourhood(fields["text"], "", neighbours, model, None if is_large(own) else models).relations()
        for at, relation in zip(nearest, relations, strict=True):
            if relation and relation.kind == "conflict" and relation.is_sure:
                other, other_change, _ = texts[place + 1 + at]
                found.append(Clash(change=change, card=other, other_change=other_change, reason=relation.reason))
        if len(found) >= MOST_KEPT:
            break
    return found[:MOST_KEPT]


def _best(cosines: Any, count: int) -> list[int]:
    places = np.argpartition(-cosines, count)[:count] if len(cosines) > count else np.arange(len(cosines))
    return sorted(places.tolist(), key=lambda at: (-cosines[at], at))
