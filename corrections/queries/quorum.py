"""Counts a card's approvals. Each fills the place of one approver: the person's own, or one whom they stood in for."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import TypeVar
from uuid import UUID

from corrections.models import Approval, Card
from memgov.store.queries import approving_people
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import expand_teams, with_stand_ins

K = TypeVar("K", bound=Hashable)
MOST_ARRANGEMENTS = 256


def _one_each(options: Mapping[K, Collection[UUID]]) -> dict[K, UUID]:
    """Gives as many of the keys as can be one of their options, and no option to two."""
    holders: dict[UUID, K] = {}

    def place(key: K, tried: set[UUID]) -> bool:
        for option in (each for each in sorted(options[key], key=holders.__contains__) if each not in tried):
            tried.add(option)
            if option not in holders or place(holders[option], tried):
                holders[option] = key
                return True
        return False

    for key in options:
        place(key, set())
    return {key: option for option, key in holders.items()}


@dataclass
class Quorum:
    card: Card

    @cached_property
    def eligible(self) -> list[Principal]:
        """Returns the approvers whom the card does not bar."""
        return [person for person in approving_people(self.card.scope) if person.id not in self.card.barred]

    @cached_property
    def approvals(self) -> list[Approval]:
        given = Approval.objects.filter(revision=self.card.current_id, approver__is_active=True)
        return list(given.select_related("approver").order_by("approver__handle"))

    @cached_property
    def _teams(self) -> dict[Principal, set[UUID]]:
        named = self.card.scope.approvers if self.card.scope.each_team else []
        return {each: set(expand_teams([each.id]).values_list("id", flat=True)) for each in named}

    def _teams_without(self, places: Collection[UUID]) -> list[Principal]:
        covered = _one_each({team: sorted(members.intersection(places)) for team, members in self._teams.items()})
        return [team for team in self._teams if team not in covered]

    def places_open_to(self, person_id: UUID, stood_for: Sequence[UUID]) -> list[UUID]:
        """A stand-in is bound both as themselves and as the person who is away."""
        eligible = {person.id for person in self.eligible} if person_id not in self.card.barred else set()
        return [each for each in (person_id, *stood_for) if each in eligible]

    @cached_property
    def places(self) -> dict[Principal, UUID]:
        """Returns whose place each counted person fills, arranged so as to cover the most teams."""
        options = {each.approver: self.places_open_to(each.approver_id, each.stood_for) for each in self.approvals}
        options = {person: places for person, places in options.items() if places}
        choices = islice(product(*options.values()), MOST_ARRANGEMENTS if self._teams else 0)
        arranged = [
            _one_each(options),
            *(_one_each({p: [c] for p, c in zip(options, each, strict=True)}) for each in choices),
        ]
        return max(arranged, key=lambda each: (-len(self._teams_without(each.values())), len(each)))

    @property
    def counted(self) -> list[Principal]:
        return [each.approver for each in self.approvals if each.approver in self.places]

    @property
    def stood_in(self) -> dict[Principal, Principal]:
        by_id = {person.id: person for person in self.eligible}
        return {person: by_id[place] for person, place in self.places.items() if place != person.id}

    @property
    def teams_missing(self) -> list[Principal]:
        return self._teams_without(self.places.values())

    @property
    def is_met(self) -> bool:
        return len(self.places) >= self.card.scope.quorum and not self.teams_missing

    @cached_property
    def urgent(self) -> Approval | None:
        """Returns the approval of someone who asked to publish the card alone, and is still on call."""
        asked = [each for each in self.approvals if each.urgent]
        on_call = with_stand_ins(expand_teams(each.id for each in self.card.scope.on_call)) if asked else []
        return next((each for each in asked if each.approver in on_call), None)

    @property
    def lets_it_through(self) -> bool:
        return self.is_met or self.urgent is not None

    @property
    def waits_for(self) -> list[Principal]:
        """Returns who could still add an approval that counts."""
        unfilled = [person for person in self.eligible if person.id not in self.places.values()]
        done = {each.approver_id for each in self.approvals} | self.card.barred
        return [person for person in with_stand_ins(unfilled) if person.id not in done]

    @property
    def shortage(self) -> str | None:
        """Returns a warning if the card has too few eligible approvers ever to be approved."""
        scope, count = self.card.scope, len(self.eligible)
        if count < scope.quorum:
            people = "1 eligible approver" if count == 1 else f"{count} eligible approvers"
            return f"This card has {people} and the quorum is {scope.quorum}. An admin must add an approver to {scope}."
        if teams := self._teams_without([person.id for person in self.eligible]):
            return f"Nobody else may approve this card for {teams[0]}. An admin must add someone to that team."
        return None
