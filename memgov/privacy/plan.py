"""What an erasure takes, by id, and how one thing leads to another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.models import Event
from corrections.models import Card, Case, Move, Revision
from corrections.models.card import CardSubject
from memgov.notify.models import Notice
from memgov.privacy.models import Erasure, Hold
from memgov.store.models import Entry, Session, Subject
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


def add_memory_of(found: ErasurePlan, person: Principal) -> None:
    """What they have now. What is remembered for them afterwards is new, and stays."""
    found.add("entries", Entry.objects.filter(scope__holder=person))
    found.add("cards", Card.objects.filter(scope__holder=person, erased_at=None))
    found.add("sessions", Session.objects.filter(Q(user=person) | Q(agent=person)))
    if person.name:
        found.add("notices", Notice.objects.filter(message__regex=rf"(?<!\w){re.escape(person.name)}(?!\w)"))


def add_entity(found: ErasurePlan, entity: str) -> None:
    """Each typed fact that has ever had it at either end, and each card that proposed one."""
    wanted = entity_key(entity)

    def names_it(triple: Any) -> bool:
        return bool(triple) and wanted in (entity_key(triple["subject"]), entity_key(triple["object"]))

    versions = Entry.history.filter(triple__isnull=False).values_list("id", "triple")
    found["entries"].update(entry_id for entry_id, triple in versions.iterator() if names_it(triple))
    found["cards"].update(card for card, change in _proposed("triple") if names_it(change.get("triple")))


def _proposed(*fields: str) -> Iterator[tuple[UUID, dict[str, Any]]]:
    """The changes, in any revision of any card, that may have one of these fields."""
    revisions = Revision.objects.filter(changes__regex=f'"({"|".join(fields)})": [^n]')
    for card_id, changes in revisions.values_list("card", "changes").iterator(100):
        yield from ((card_id, change) for change in changes)


def widen(found: ErasurePlan, *, derived: bool) -> None:
    """Adds what is tagged with its subject, what was derived from its entries, and the cards and cases of all that."""
    if subject := found.subject:
        found.add("entries", Entry.objects.filter(subject=subject.ref))
        found.add("cards", CardSubject.objects.filter(subject=subject), "card")
        found.add("sessions", subject.sessions.all())
        found.add("consents", subject.consents.all())
        found.add("holds", subject.holds.exclude(lifted_at=None))
    if found.principal:
        found.add("holds", Hold.objects.filter(principal=found.principal).exclude(lifted_at=None))
    if derived and found["entries"]:
        _add_derived(found)
    entries = list(found["entries"])
    found.add("cards", Entry.history.filter(id__in=entries), "card_id")
    found.add("cards", Move.objects.filter(entry__in=entries, card__receipts=None), "card")
    touching = Revision.objects.exclude(entries=[]).values_list("card", "entries") if entries else ()
    found["cards"].update(card for card, touched in touching if not found["entries"].isdisjoint(touched))
    found.add("cases", Case.objects.filter(receipt__card__in=found["cards"]))
    found.add("scopes", Entry.with_erased.filter(id__in=entries), "scope")
    found.add("scopes", Case.objects.filter(id__in=found["cases"]), "scope")
    # From the log, which also has the scopes that a card has moved out of.
    found.add("scopes", Event.objects.filter(target_id__in=found["cards"]), "scope_id")
    found.add("scopes", Card.objects.filter(id__in=found["cards"]), "scope")


def _add_derived(found: ErasurePlan) -> None:
    children = defaultdict(set)
    linked = Entry.history.filter(~Q(derived_from=[]) | Q(corrects__isnull=False))
    for entry_id, origins, corrects in linked.values_list("id", "derived_from", "corrects").iterator():
        for origin in filter(None, (*origins, corrects)):
            children[UUID(origin)].add(entry_id)
    entries, waiting = found["entries"], list(found["entries"])
    while waiting:
        new = children[waiting.pop()] - entries
        entries |= new
        waiting += new
    for card_id, change in _proposed("derived_from", "corrects"):
        if any(UUID(each) in entries for each in (*change.get("derived_from", ()), change.get("corrects")) if each):
            found["cards"].add(card_id)
