"""Runs a card's cases and the golden sets through the gateway, before and after. It takes no locks."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from corrections.models import Card, Replay
from corrections.queries import golden_set
from corrections.replay.assertions import holds
from corrections.replay.results import Origin, Outcome, Result, judge
from memgov.gateway.ranking import Question, Search, rank
from memgov.gateway.shelves import Overlay, Shelf, shelf_of
from memgov.store import embedder
from memgov.store.models import Entry, Level, Requirement, Scope
from memgov.store.plans import plan
from memgov.store.queries import workflows_read_with

RETRIEVAL_NOTE = "The agent was not asked: this checks the entries that it would be given."


@dataclass(frozen=True)
class Trial:
    case: str
    kind: str
    origin: Origin
    scope_id: UUID
    question: str
    assertions: list[dict[str, Any]]
    top: int


def scopes_replayed_for(scope: Scope) -> list[Scope]:
    return [scope, *workflows_read_with(scope)] if scope.level == Level.SHARED else [scope]


def heads_of(scopes: Sequence[Scope]) -> dict[str, int]:
    return {str(scope.id): scope.head for scope in scopes}


def is_current(replay: Replay, scopes: Sequence[Scope]) -> bool:
    return replay.heads == heads_of(scopes)


def run_replay(card: Card, *, deciding: bool) -> Replay:
    """Returns it unsaved. Raises Conflict if the card has gone stale."""
    scopes, model = scopes_replayed_for(card.scope), embedder.current()
    overlay, change_of = _overlay(card)
    before = {scope.id: shelf_of(scope, model) for scope in scopes}
    after = {**before, card.scope_id: before[card.scope_id].under(overlay)}
    basis = _basis(list(before.values()))
    earlier = Replay.objects.filter(basis=basis).order_by("-created_at").values_list("results", flat=True).first()
    known = {result["case"]: result["before"] for result in earlier or []}

    results: list[Result] = []
    for trial in _trials(card, scopes):
        question, read = Question(trial.question), sorted({card.scope_id, trial.scope_id})
        results.append(
            Result(
                case=trial.case,
                kind=trial.kind,
                origin=trial.origin,
                scope=str(trial.scope_id),
                before=known.get(trial.case) or _retrieve(trial, question, [before[each] for each in read], {}),
                after=_retrieve(trial, question, [after[each] for each in read], change_of),
            )
        )
    must_correct = Requirement.CORRECTED in card.scope.require and bool(card.current.changes)
    verdict, summary = judge(results, must_correct=must_correct)
    return Replay(
        revision=card.current,
        scope=card.scope,
        deciding=deciding,
        verdict=verdict,
        summary=summary,
        heads=heads_of(scopes),
        basis=basis,
        keyword_only=model is None,
        results=results,
    )


def _overlay(card: Card) -> tuple[Overlay, dict[UUID, int]]:
    """The entries as the card would leave them, and which change made each."""
    entries = []
    for step in plan(card.scope, card.current.load_changes()):
        entry = Entry(scope=card.scope, retired=step.retire, **step.content)
        entry.id = step.entry.id if step.entry else entry.id
        entries.append(entry)
    return Overlay(card.scope_id, entries), {entry.id: number for number, entry in enumerate(entries)}


def _basis(shelves: Sequence[Shelf]) -> str:
    """Everything that `before` depends on. Entries expire with no change of head, so that is counted too."""
    facts = [
        (str(shelf.scope.stamp), shelf.embedder and shelf.embedder.name, sum(i.entry.is_expired for i in shelf.items))
        for shelf in shelves
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _trials(card: Card, scopes: list[Scope]) -> Iterator[Trial]:
    for own in card.current.cases:
        yield Trial(own["id"], own["kind"], "card", card.scope_id, own["question"], own["assert"], own["top"])
    for case in golden_set(scopes):
        origin: Origin = "retiring" if case.id in card.current.retire_cases else "golden"
        yield Trial(str(case.id), case.kind, origin, case.scope_id, case.question, case.assertions, case.top)


def _retrieve(trial: Trial, question: Question, shelves: list[Shelf], change_of: dict[UUID, int]) -> Outcome:
    """The retrieval runner: the answer is the text of the top entries, best first, one to a line."""
    search = Search.model_construct(query=trial.question, limit=trial.top)
    entries = [hit.entry for hit in rank(shelves, question, search).hits]
    answer = "\n".join(entry.text for entry in entries)
    unmet = [number for number, assertion in enumerate(trial.assertions) if not holds(assertion, answer)]
    served: list[dict[str, Any]] = [
        {"change": change_of[entry.id]} if entry.id in change_of else {"entry": str(entry.id), "version": entry.version}
        for entry in entries
    ]
    return Outcome(passed=not unmet, unmet=unmet, served=served)
