"""Collects the ids of what an erasure takes, following each thing to those that came of it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.models import Event
from corrections.models import Card, Case, Correction, Feedback, Move, Revision
from corrections.models.card import CardSubject
from memgov.gateway.models import Manifest
from memgov.notify.models import Notice
from memgov.privacy.lookups import rows_naming
from memgov.privacy.models import Erasure, Hold
from memgov.store.models import Entry, Scope, Session, Subject
from memgov.store.triples import entity_key
from memgov.tenancy.models import Principal


@dataclass
class ErasurePlan:
    ids: defaultdict[str, set[UUID]] = field(default_factory=lambda: defaultdict(set))
    subject: Subject | None = None
    principal: Principal | None = None

    @classmethod
    def of(cls, erasure: Erasure) -> "ErasurePlan":
        ids = defaultdict(set, {sort: set(map(UUID, each)) for sort, each in erasure.found.items()})
        return cls(ids, erasure.subject, erasure.principal)

    def __getitem__(self, sort: str) -> set[UUID]:
        return self.ids[sort]

    def add(self, sort: str, rows: QuerySet[Any], column: str = "id") -> None:
        self.ids[sort] |= {each for each in rows.order_by().values_list(column, flat=True) if each}

    def as_json(self) -> dict[str, list[str]]:
        return {sort: sorted(map(str, ids)) for sort, ids in self.ids.items() if ids}


def add_memory_of(plan: ErasurePlan, person: Principal) -> None:
    """Adds what the person has now. What is remembered for them afterwards is new, and stays."""
    plan.add("entries", Entry.objects.filter(scope__holder=person))
    plan.add("cards", Card.objects.filter(scope__holder=person, erased_at=None))
    plan.add("sessions", Session.objects.filter(Q(user=person) | Q(agent=person)))
    own = list(Scope.objects.filter(holder=person))
    plan.add("corrections", Correction.objects.filter(Q(user=person) | Q(sender=person) | Q(scope__in=own)))
    plan.add("questions", Manifest.objects.exclude(question="").filter(Q(user=person) | Q(reader=person)))
    plan.add("feedback", Feedback.objects.exclude(comment="").filter(Q(user=person) | Q(reader=person)))
    # A drafted card holds its speaker's question as a case.
    plan.add("cards", Card.objects.filter(Q(proposer=person) | Q(proposed_for=person), is_drafted=True, erased_at=None))
    if person.name:
        plan.add("notices", Notice.objects.filter(message__regex=rf"(?<!\w){re.escape(person.name)}(?!\w)"))


def add_entity(plan: ErasurePlan, entity: str) -> None:
    """Adds each typed fact that has ever had the entity at either end, and each card that proposed one."""
    wanted = entity_key(entity)

    def names_it(triple: Any) -> bool:
        return bool(triple) and wanted in (entity_key(triple["subject"]), entity_key(triple["object"]))

    versions = Entry.history.filter(triple__isnull=False).values_list("id", "triple")
    plan["entries"].update(entry_id for entry_id, triple in versions.iterator() if names_it(triple))
    plan["cards"].update(card for card, change in _proposed("triple") if names_it(change.get("triple")))


def _proposed(*fields: str) -> Iterator[tuple[UUID, dict[str, Any]]]:
    """Yields the changes, in any revision of any card, that may have one of these fields."""
    revisions = Revision.objects.filter(changes__regex=f'"({"|".join(fields)})": [^n]')
    for card_id, changes in revisions.values_list("card", "changes").iterator(100):
        yield from ((card_id, change) for change in changes)


def widen(plan: ErasurePlan, *, derived: bool) -> None:
    """Adds what is tagged with its subject, what was derived from its entries, and the cards and cases of all that."""
    if subject := plan.subject:
        plan.add("entries", Entry.objects.filter(subject=subject.ref))
        plan.add("cards", CardSubject.objects.filter(subject=subject), "card")
        plan.add("sessions", subject.sessions.all())
        plan["corrections"].update(rows_naming("corrections", [subject.id]))
        reads = Manifest.objects.exclude(subject="").filter(subject=subject.ref)
        asked = dict(reads.values_list("id", "question"))  # a filter could send the planner through every question
        plan["reads"].update(asked)
        plan["questions"].update(read for read, question in asked.items() if question)
        plan["feedback"].update(rows_naming("feedback", [subject.id]))
        plan.add("consents", subject.consents.all())
        plan.add("holds", subject.holds.exclude(lifted_at=None))
    if plan.principal:
        plan.add("holds", Hold.objects.filter(principal=plan.principal).exclude(lifted_at=None))
    if derived and plan["entries"]:
        _add_derived(plan)
    entries = list(plan["entries"])
    plan.add("cards", Entry.history.filter(id__in=entries), "card_id")
    plan.add("cards", Move.objects.filter(entry__in=entries, card__receipts=None), "card")
    plan["cards"].update(rows_naming("cards that change", entries))
    plan["corrections"].update(rows_naming("corrections", entries))
    tells_of_them = Q(card__in=plan["cards"], state=Correction.State.DRAFTED) | Q(entry__in=entries)
    plan.add("corrections", Correction.objects.filter(tells_of_them | Q(session_id__in=plan["sessions"])))
    plan.add("cases", Case.objects.filter(receipt__card__in=plan["cards"]))
    plan.add("scopes", Entry.with_erased.filter(id__in=entries), "scope")
    plan.add("scopes", Case.objects.filter(id__in=plan["cases"]), "scope")
    # From the log, which also has the scopes that a card has moved out of.
    plan.add("scopes", Event.objects.filter(target_id__in=plan["cards"]), "scope_id")
    plan.add("scopes", Card.objects.filter(id__in=plan["cards"]), "scope")


def _add_derived(plan: ErasurePlan) -> None:
    new = plan["entries"]
    while new := rows_naming("derived entries", new) - plan["entries"]:
        plan["entries"].update(new)
    plan["cards"].update(rows_naming("cards that derive", plan["entries"]))
