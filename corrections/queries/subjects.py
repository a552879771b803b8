"""Finds the subjects that cards are about, and the cards that may not be used for want of a legal basis."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from corrections.models.card import CardSubject
from memgov.store.subjects import About, in_force


def about_a_subject() -> QuerySet[CardSubject]:
    return CardSubject.objects.exclude(purpose="")


def lacking_basis() -> QuerySet[Any]:
    """Returns the ids of the cards whose text nobody is shown, because a subject's basis is not in force."""
    basis = in_force().filter(subject=OuterRef("subject"), purpose=OuterRef("purpose"))
    return about_a_subject().filter(~Exists(basis), card__erased_at=None).values("card")


def lacks_basis(card_id: UUID) -> bool:
    return lacking_basis().filter(card=card_id).exists()


def subjects_of(card_ids: Iterable[UUID]) -> dict[UUID, frozenset[About]]:
    found: dict[UUID, frozenset[About]] = defaultdict(frozenset)
    rows = about_a_subject().filter(card__in=set(card_ids))
    for card_id, ref, purpose in rows.values_list("card", "subject__ref", "purpose"):
        found[card_id] |= {About(ref, purpose)}
    return found
