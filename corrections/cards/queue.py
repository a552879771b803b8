from uuid import UUID

from django.db.models import BooleanField, Case, ExpressionWrapper, Func, Q, TextField, Value, When
from django.db.models.functions import Cast, Greatest
from django.utils import timezone

from corrections.models import Card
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

    def __init__(self, actor: Actor, at: UUID | None = None) -> None:
        """The card that the person is `at` keeps its place for `after`, even if it no longer waits for them."""
        reach = Case(*(When(scope__level=level, then=number) for number, level in enumerate(Level.values)))
        is_claimed = Q(claimed_at__gt=timezone.now() - CLAIM_LASTS) & ~Q(claimed_by=actor.id)
        waiting = waiting_for(actor)
        gone = str(at) if at and not waiting.filter(id=at).exists() else None
        rows = (
            (waiting | Card.objects.filter(id=gone) if gone else waiting)
            .order_by(reach.desc(), Greatest("voices", 1).desc(), "created_at")
            .values_list(
                Cast("id", TextField()),
                Func("current__entries", Value(" "), function="array_to_string", output_field=TextField()),
                Cast("current__comparison__about", TextField()),
                ExpressionWrapper(is_claimed, BooleanField()),
                "verdict",
            )
        )
        self.groups: list[list[str]] = []
        self.verdicts: dict[str, str] = {}
        self._passed_over: set[str] = set()
        group_of: dict[str, list[str]] = {}
        for card_id, entries, about, is_taken, verdict in rows:
            touched = [*entries.split(), about] if about else entries.split()
            group = next((group_of[entry] for entry in touched if entry in group_of), None) if touched else None
            if group is None:
                self.groups.append(group := [])
            group.append(card_id)
            self.verdicts[card_id] = verdict
            for entry in touched:
                group_of.setdefault(entry, group)
            if is_taken:
                self._passed_over.add(card_id)
        self._order = [card_id for group in self.groups for card_id in group]
        self.ids = [card_id for card_id in self._order if card_id != gone]
        actor.remembered("waiting", lambda: len(self.ids))

    def with_verdict(self, verdict: str) -> list[str]:
        """A blank verdict gives every card."""
        return [each for each in self.ids if verdict in ("", self.verdicts[each])]

    def after(self, card_id: UUID) -> list[str]:
        """Returns the other cards in order, wrapping round from this one, without those that others claimed."""
        position = self._order.index(str(card_id)) if str(card_id) in self._order else 0
        left_out = self._passed_over | {str(card_id)}
        return [each for each in self._order[position:] + self._order[:position] if each not in left_out]
