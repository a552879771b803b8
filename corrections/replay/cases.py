"""Prepares a case for a runner, and finds the entries that the gateway serves for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID, uuid5

from django.utils import timezone

from corrections.models import Revision
from corrections.queries.subjects import subjects_of
from corrections.replay.assertions import holds
from corrections.replay.results import Origin
from memgov.core.tenant import ensure_tenant
from memgov.gateway.context.build import DEFAULT_BUDGET, choose_lines
from memgov.gateway.context.gather import Gatherer
from memgov.gateway.index import Overlay, ScopeIndex
from memgov.gateway.question import Question
from memgov.gateway.ranking import rank
from memgov.gateway.search import Search
from memgov.store.models import Entry, Scope
from memgov.store.plans import plan
from memgov.store.subjects import About, SubjectAccess
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class ReplayCase:
    case: str
    kind: str
    origin: Origin
    scope_id: UUID
    question: str
    assertions: list[dict[str, Any]]
    top: int
    about: frozenset[About] = frozenset()  # it reads as one who names its card's subjects
    where: dict[str, str] | None = None
    context: bool = False

    @classmethod
    def of(
        cls,
        case_id: Any,
        draft: Mapping[str, Any],
        origin: Origin,
        scope_id: UUID,
        about: frozenset[About] = frozenset(),
    ) -> "ReplayCase":
        asked = (
            draft["question"],
            draft["assert"],
            draft["top"],
            about,
            draft.get("where"),
            bool(draft.get("context")),
        )
        return cls(str(case_id), draft["kind"], origin, scope_id, *asked)

    @cached_property
    def _query(self) -> Question:
        return Question(self.question)

    def served(self, indexes: Sequence[ScopeIndex]) -> list[Entry]:
        if self.context:
            with ensure_tenant(indexes[0].scope.tenant_id):
                gatherer = Gatherer(
                    indexes, Actor.process(), subject_access=SubjectAccess(self.about), where=self.where
                )
                chosen = choose_lines(gatherer, DEFAULT_BUDGET, cut_to_fit=True)
            return [line.entry for line in (*chosen.stable, *chosen.changing) if line.entry]
        search = Search.model_construct(query=self.question, limit=self.top, where=self.where)
        return [hit.entry for hit in rank(indexes, self._query, search, subject_access=SubjectAccess(self.about)).hits]

    def unmet(self, answer: str) -> list[int]:
        return [number for number, assertion in enumerate(self.assertions) if not holds(assertion, answer)]


def replay_cases_of(golden: Iterable[Any], retiring: Collection[UUID] = ()) -> list[ReplayCase]:
    """Turns rows of `golden_set` into replay cases, marking those that the card is `retiring`."""
    cases = list(golden)
    abouts = subjects_of(case.card_id for case in cases)
    return [
        ReplayCase.of(
            case.id, case.draft, "retiring" if case.id in retiring else "golden", case.scope_id, abouts[case.card_id]
        )
        for case in cases
    ]


def joined(entries: Sequence[Entry]) -> str:
    return "\n".join(entry.text for entry in entries)


def pointers(entries: Sequence[Entry], change_of: Mapping[UUID, int]) -> list[dict[str, Any]]:
    return [
        {"change": change_of[entry.id]} if entry.id in change_of else {"entry": str(entry.id), "version": entry.version}
        for entry in entries
    ]


def overlay_of(revision: Revision, scope: Scope) -> Overlay:
    """Returns the entries as the revision would leave them, in its order. Raises Conflict if it is stale."""
    entries, now = [], timezone.now()
    for number, step in enumerate(plan(scope, revision.load_changes(), keys_may_clash=True)):
        old = step.entry
        entries.append(
            Entry(
                id=old.id if old else uuid5(revision.id, str(number)),
                version=old.version + 1 if old else 1,
                created_at=old.created_at if old else revision.created_at,
                updated_at=now,
                review_at=scope.next_review(),
                scope=scope,
                writer=scope.named_writer,
                source=revision.source,
                card_id=revision.card_id,
                retired=step.retire or bool(old and old.quarantined_at and old.text == step.content["text"]),
                **step.content,
            )
        )
    return Overlay(scope.id, entries)
