"""Keeps from agents the cards and cases that would give away the text of a quarantined entry."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from corrections.models import Card, Case, Revision
from corrections.replay.assertions import values_of
from memgov.store.kinds import is_main_only
from memgov.store.models import Entry
from memgov.store.queries import quarantined_ids
from memgov.store.words import folded
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode

SHORTEST_QUOTE = 12  # characters; a shorter phrase, such as "LLP", gives nothing away


@dataclass(frozen=True)
class Withheld:
    entries: set[str] = field(default_factory=set)
    writers: set[UUID] = field(default_factory=set)  # the cards that wrote those entries
    texts: set[str] = field(default_factory=set)  # of every version

    not_main: bool = False  # the token is a scheduled run's or a subagent's

    @classmethod
    def from_actor(cls, actor: Actor) -> "Withheld":
        entries = quarantined_ids() if actor.is_agent else set()
        versions = list(Entry.history.filter(id__in=entries).values_list("card_id", "text"))
        return cls(
            entries,
            {card for card, _ in versions if card},
            {folded(text) for _, text in versions},
            actor.mode != Mode.MAIN,
        )

    def has_card(self, card: Card) -> bool:
        revision = card.current
        if self.not_main and _is_for_main_sessions(revision):
            return True
        return bool(self.entries) and (
            card.id in self.writers
            or not self.entries.isdisjoint(revision.touched)
            or any(self._quotes(change.get("text", "")) for change in revision.changes)
            or any(self._case_quotes(case["question"], case["assert"]) for case in revision.cases)
        )

    def has_case(self, case: Case) -> bool:
        return case.receipt.card_id in self.writers or self._case_quotes(case.question, case.assertions)

    def _case_quotes(self, question: str, assertions: list[dict[str, Any]]) -> bool:
        phrases = [question.rstrip(" …?"), *(value for each in assertions for value in values_of(each))]
        return any(map(self._quotes, phrases))

    def _quotes(self, phrase: str) -> bool:
        phrase = folded(phrase)
        return any(
            phrase == text or (min(len(phrase), len(text)) >= SHORTEST_QUOTE and (phrase in text or text in phrase))
            for text in self.texts
        )


def _is_for_main_sessions(revision: Revision) -> bool:
    said = (each.get("main_only") or is_main_only(each.get("key") or "") for each in revision.changes)
    return any(said) or Entry.objects.filter(id__in=revision.entries, main_only=True).exists()
