from uuid import UUID

from django.db.models import BooleanField, Case, ExpressionWrapper, Func, Q, TextField, Value, When
from django.db.models.functions import Cast, Greatest
from django.utils import timezone

from corrections.models.card import CLAIM_LASTS
from corrections.queries import waiting_for
from memgov.store.models import Level
from memgov.tenancy.actor import Actor


def count_waiting(actor: Actor) -> int:
    return actor.remembered("waiting", lambda: waiting_for(actor).count())


class Queue:
    """A person's queue has the widest scopes first, then the cards with the most voices, then the oldest.

    Cards that touch one entry are grouped. Ids are held as text, since thousands of UUIDs are slow to make.
    """

    def __init__(self, actor: Actor) -> None:
        reach = Case(*(When(scope__level=level, then=number) for number, level in enumerate(Level.values)))
        is_claimed = Q(claimed_at__gt=timezone.now() - CLAIM_LASTS) & ~Q(claimed_by=actor.id)
        rows = (
            waiting_for(actor)
            .order_by(reach.desc(), Greatest("voices", 1).desc(), "created_at")
            .values_list(
                Cast("id", TextField()),
                Func("current__entries", Value(" "), function="array_to_string", output_field=TextField()),
                Cast("current__comparison__about", TextField()),
                ExpressionWrapper(is_claimed, BooleanField()),
            )
        )
        self.groups: list[list[str]] = []
        self._claimed_by_others: set[str] = set()
        group_of: dict[str, list[str]] = {}
        for card_id, entries, about, is_taken in rows:
            touched = [*entries.split(), about] if about else entries.split()
            group = next((group_of[entry] for entry in touched if entry in group_of), None) if touched else None
            if group is None:
                self.groups.append(group := [])
            group.append(card_id)
            for entry in touched:
                group_of.setdefault(entry, group)
            if is_taken:
                self._claimed_by_others.add(card_id)
        self.ids = [card_id for group in self.groups for card_id in group]
        actor.remembered("waiting", lambda: len(self.ids))

    def after(self, card_id: UUID) -> list[str]:
        """Returns the other cards in order, wrapping round from this one, without those that others claimed."""
        position = self.ids.index(str(card_id)) if str(card_id) in self.ids else 0
        left_out = self._claimed_by_others | {str(card_id)}
        return [each for each in self.ids[position:] + self.ids[:position] if each not in left_out]

    def beside(self, card_id: UUID) -> list[str]:
        wanted = str(card_id)
        return [each for group in self.groups if wanted in group for each in group if each != wanted]
