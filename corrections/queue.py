"""The order in which a person works their cards."""

from uuid import UUID

from django.db.models import Case, When
from django.utils import timezone

from corrections.models.card import CLAIM_LASTS
from corrections.queries import waiting_for
from memgov.store.models import Level
from memgov.tenancy.actor import Actor


class Queue:
    """Widest reach first, then oldest. Cards that touch one entry follow the first of them, as a group."""

    def __init__(self, actor: Actor) -> None:
        reach = Case(*(When(scope__level=level, then=number) for number, level in enumerate(Level.values)))
        columns = ("id", "current__entries", "current__comparison__about", "claimed_by", "claimed_at")
        self.groups: list[list[UUID]] = []
        self._taken: set[UUID] = set()
        group_of: dict[UUID, list[UUID]] = {}
        held_since = timezone.now() - CLAIM_LASTS
        rows = waiting_for(actor).order_by(reach.desc(), "created_at").values_list(*columns)
        for card_id, entries, about, claimed_by, claimed_at in rows:
            touched = [*entries, about] if about else entries
            group = next((group_of[entry] for entry in touched if entry in group_of), None)
            if group is None:
                self.groups.append(group := [])
            group.append(card_id)
            group_of |= {entry: group for entry in touched if entry not in group_of}
            if claimed_by not in (None, actor.id) and claimed_at and claimed_at > held_since:
                self._taken.add(card_id)
        self.ids = [card_id for group in self.groups for card_id in group]

    def after(self, card_id: UUID) -> list[UUID]:
        """The other cards in the order to offer them, going round from this one, without those that others claimed."""
        position = self.ids.index(card_id) if card_id in self.ids else 0
        return [
            each for each in self.ids[position:] + self.ids[:position] if each != card_id and each not in self._taken
        ]

    def beside(self, card_id: UUID) -> list[UUID]:
        return [each for group in self.groups if card_id in group for each in group if each != card_id]
