"""Finds the waiting card that already says what a draft says."""

from typing import Any

from corrections.comparison import exact, likeness
from corrections.comparison.difference import Difference
from corrections.comparison.inference import Models
from corrections.comparison.statement import Statement
from corrections.comparison.values import values_in
from corrections.models import UNDECIDED, Card, State
from memgov.store.models import Scope

LATEST = 500  # of the cards that only add entries
MOST_CHANGES = 20  # of a card that can be joined


def card_saying(scope: Scope, change: dict[str, Any], models: Models | None) -> Card | None:
    waiting = (
        Card.objects.filter(scope=scope, state__in=UNDECIDED, current__publish_at=None)
        .exclude(state=State.STALE)
        .select_related("current")
    )
    entry = change.get("entry")
    waiting = waiting.filter(current__entries__contains=[entry]) if entry else waiting.filter(current__entries=[])
    for card in reversed(
        waiting.filter(**{f"current__changes__{MOST_CHANGES}__isnull": True}).order_by("-created_at")[:LATEST]
    ):
        for other in card.current.changes:
            is_alike = other.get("entry") == entry and not (other.get("subject") or other.get("audience"))
            if is_alike and "text" in other and says_the_same(change["text"], other["text"], None if entry else models):
                return card
    return None


def says_the_same(one: str, other: str, models: Models | None) -> bool:
    """Says whether two texts give the same values and polarity, in the same words or, by the models, in others."""
    ours, theirs = ([each for each in values_in(text) if each.kind != "rate"] for text in (one, other))
    if len(ours) != len(theirs) or not all(each.is_in(theirs) for each in ours):
        return False
    one = exact.with_values_spelt_as_in(other, one)
    difference = Difference(Statement(one), Statement(other))
    if difference.is_identical or difference.is_rewording:
        return True
    if models is None or difference.is_opposite or difference.overlap < 0.4:
        return False
    if likeness(one, other, models.cosine(one, other)) == "conflict" or models.cosine(one, other) < 0.7:
        return False
    inferences = models.infer(one, other), models.infer(other, one)
    return max(each.entailment for each in inferences) > 0.5 and max(each.contradiction for each in inferences) < 0.2
