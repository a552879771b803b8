"""The subjects that a card inherits, and which cards and cases that keeps from being used."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from corrections.models import Card, Revision
from corrections.models.card import CardSubject
from memgov.gateway.models import Manifest
from memgov.store.models import Entry, Session, Subject
from memgov.store.subjects import About, in_force


def inherit_from_changes(card: Card, revision: Revision) -> None:
    named = {About(each["subject"], each["purpose"]) for each in revision.changes if each.get("subject")}
    touched = Entry.objects.filter(id__in=revision.entries, subject__isnull=False)
    _inherit(card, {*named, *touched.values_list("subject", "purpose")})


def inherit_from_origins(card: Card, sessions: Sequence[UUID], manifest_id: UUID | None) -> None:
    """What is said about a subject's session, or about a read that was served their entries, may tell of them."""
    refs: set[str | None] = set(Session.objects.filter(id__in=sessions).values_list("subject__ref", flat=True))
    if manifest_id and (manifest := Manifest.objects.filter(id=manifest_id).first()):
        refs |= set(Entry.objects.filter(id__in=manifest.entries).values_list("subject", flat=True))
    _inherit(card, {(ref, "") for ref in refs if ref})


def _inherit(card: Card, named: Collection[tuple[Any, Any]]) -> None:
    ids = dict(Subject.objects.filter(ref__in=[ref for ref, _ in named]).values_list("ref", "id"))
    rows = [CardSubject(card=card, subject_id=ids[ref], purpose=purpose) for ref, purpose in named if ref in ids]
    CardSubject.objects.bulk_create(rows, ignore_conflicts=True)


def about_a_subject() -> QuerySet[CardSubject]:
    return CardSubject.objects.exclude(purpose="")


def lacking_basis() -> QuerySet[Any]:
    """The ids of cards whose text nobody is shown, for want of a basis."""
    basis = in_force().filter(subject=OuterRef("subject"), purpose=OuterRef("purpose"))
    return about_a_subject().filter(~Exists(basis), card__erased_at=None).values("card")


def lacks_basis(card_id: UUID) -> bool:
    return lacking_basis().filter(card=card_id).exists()


def abouts_of(card_ids: Iterable[UUID]) -> dict[UUID, frozenset[About]]:
    found: dict[UUID, frozenset[About]] = defaultdict(frozenset)
    rows = about_a_subject().filter(card__in=set(card_ids))
    for card_id, ref, purpose in rows.values_list("card", "subject__ref", "purpose"):
        found[card_id] |= {About(ref, purpose)}
    return found
