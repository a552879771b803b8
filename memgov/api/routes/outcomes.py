from dataclasses import asdict
from typing import Any, Literal
from uuid import UUID

from ninja import Router, Status
from pydantic import Field

from corrections.actions.feedback import NewFeedback, give_feedback
from corrections.checks.impact import impact_of, refresh_impact
from corrections.models import Bisection as StoredBisection
from corrections.models import CardOutcome
from corrections.models.outcome import BisectionState
from corrections.outcomes.preview import changed_answers
from corrections.outcomes.results import outcome_of
from corrections.queries import access_card
from corrections.replay.bisect import access_bisection, request_bisection
from memgov.api import shapes
from memgov.api.requests import Request

router = Router(tags=["Outcomes"])


class Feedback(shapes.Shape):
    id: UUID
    manifest: UUID
    outcome: Literal["good", "bad"]


class ChangedAnswer(shapes.Shape):
    question: str
    count: int = Field(description="How many times it was asked, in these words or nearly.")
    before: list[str]
    after: list[str]
    displaced: list[str] = Field(description="The entries that it needs and that the card pushes out.")
    case: dict[str, Any] | None = Field(description="The question as a case, ready to add to the card.")


class Impact(shapes.Shape):
    state: Literal["pending", "ready", "no_questions"]
    asked: int
    changed: int
    items: list[ChangedAnswer]


class AnswerCounts(shapes.Shape):
    good: int
    bad: int


class Outcome(shapes.Shape):
    result: CardOutcome
    served: int
    before: AnswerCounts
    after: AnswerCounts


class Bisection(shapes.Shape):
    state: BisectionState
    card: UUID | None
    entry: UUID | None
    version: int | None
    replays: int
    reason: str | None


@router.post("/feedback", response={201: Feedback})
def feedback(request: Request, body: NewFeedback) -> Status[Any]:
    """Says whether the answer built on one of the caller's reads was good. A later one replaces the earlier."""
    given = give_feedback(body, actor=request.actor)
    return Status(201, {"id": given.id, "manifest": given.manifest_id, "outcome": body.outcome})


@router.get("/cards/{id}/impact", response=Impact)
def get_impact(request: Request, id: str) -> dict[str, Any]:
    """Lists the scope's kept questions for which the card changes what is served. It is for the scope's approvers."""
    card = access_card(id, actor=request.actor)
    items = [asdict(each) for each in changed_answers(card, actor=request.actor)]
    refresh_impact(card)
    impact = impact_of(card)
    state = "pending" if impact and impact.is_pending else "ready" if impact and impact.asked else "no_questions"
    return {
        "state": state,
        "asked": impact.asked if impact else 0,
        "changed": impact.changed if impact else 0,
        "items": items,
    }


@router.get("/cards/{id}/outcome", response=Outcome)
def get_outcome(request: Request, id: str) -> dict[str, Any]:
    """Counts the good and bad answers to a card's questions, before its publication and after."""
    outcome = outcome_of(access_card(id, actor=request.actor))
    return {"result": outcome.result, **asdict(outcome)}


def _bisection(row: StoredBisection) -> dict[str, Any]:
    found = {"card": row.card_id, "entry": row.entry_id, "version": row.version}
    return {"state": row.state, "replays": row.replays, "reason": row.reason or None, **found}


@router.post("/cases/{id}/bisect", response={202: Bisection})
def bisect_case(request: Request, id: str) -> Status[Any]:
    """Starts to look for the card or the write after which the case stopped passing."""
    return Status(202, _bisection(request_bisection(id, actor=request.actor)))


@router.get("/cases/{id}/bisect", response=Bisection)
def get_bisection(request: Request, id: str) -> dict[str, Any]:
    return _bisection(access_bisection(id, actor=request.actor))
