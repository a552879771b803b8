"""Reports what an agent wrote, proposed and read. All who manage it see counts, but only text that they may read."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Count, QuerySet

from corrections.models import UNDECIDED, Card, State
from corrections.queries import visible_cards
from memgov.gateway.usage import served_to
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import Subjects, ids_of, readable_scopes, visible_to
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

SHOWN = 8
PEOPLE = "People’s own memory"  # counted together, since whom an agent serves is not the viewer's business


@dataclass
class Activity:
    agent: Principal
    viewer: Actor
    most_listed = SHOWN

    @cached_property
    def _versions(self) -> QuerySet[Any]:
        return Entry.history.filter(writer=self.agent)

    @cached_property
    def _served(self) -> list[tuple[UUID, UUID, int]]:
        return served_to(self.agent.id)

    @cached_property
    def _states(self) -> Counter[str]:
        cards = Card.objects.filter(proposer=self.agent)
        return Counter(dict(cards.values_list("state").annotate(Count("id"))))

    @property
    def by_scope(self) -> list[tuple[str, int, int, int]]:
        """Returns each scope with the numbers of versions written, cards proposed and entries served there."""
        counts = [
            list(self._versions.order_by().values_list("scope").annotate(Count("history_id"))),
            list(Card.objects.filter(proposer=self.agent).values_list("scope").annotate(Count("id"))),
            [(scope_id, count) for _, scope_id, count in self._served],
        ]
        scopes = Scope.objects.filter(id__in={each for column in counts for each, _ in column})
        names = {scope.id: scope.address for scope in scopes.exclude(level=Level.USER)}
        wrote, proposed, read = totals = [Counter[str]() for _ in counts]
        for total, column in zip(totals, counts, strict=True):
            for scope_id, count in column:
                total[names.get(scope_id, PEOPLE)] += count
        return [(name, wrote[name], proposed[name], read[name]) for name in sorted({*wrote, *proposed, *read})]

    @property
    def wrote(self) -> list[Any]:
        visible = self._versions.filter(
            visible_to(self.viewer, Subjects.ANSWERED_FOR), scope__in=readable_scopes(self.viewer)
        )
        return list(visible.select_related("scope").order_by("-updated_at")[:SHOWN])

    @property
    def proposed(self) -> list[Card]:
        return list(visible_cards(self.viewer).filter(proposer=self.agent).order_by("-created_at")[:SHOWN])

    @property
    def read(self) -> list[tuple[Entry, int]]:
        readable = ids_of(readable_scopes, self.viewer)
        most = [(entry_id, count) for entry_id, scope_id, count in self._served if scope_id in readable][:SHOWN]
        entries = Entry.objects.filter(visible_to(self.viewer, Subjects.ANSWERED_FOR)).in_bulk(
            [entry_id for entry_id, _ in most]
        )
        return [(entries[entry_id], count) for entry_id, count in most if entry_id in entries]

    @property
    def outcomes(self) -> dict[str, int | None]:
        """Counts the agent's cards by outcome. The approval rate leaves out withdrawn and undecided cards."""
        states = self._states
        approved = states[State.PUBLISHED] + states[State.ROLLED_BACK]
        decided = approved + states[State.REJECTED]
        return {
            "approved": approved,
            "decided": decided,
            "rate": round(100 * approved / decided) if decided else None,
            "rolled_back": states[State.ROLLED_BACK],
            "undecided": sum(states[each] for each in UNDECIDED),
        }
