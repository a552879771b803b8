from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions.correct import NewCorrection, receive_correction
from corrections.models import Correction as StoredCorrection
from corrections.models import State
from corrections.models.correction import CorrectionState
from corrections.queries.corrections import access_correction, visible_corrections
from memgov.api import shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.core.pages import page
from memgov.tenancy.actor import Actor

router = Router(tags=["Corrections"])


class CorrectionFilter(Paging):
    state: CorrectionState | None = None


class Correction(shapes.Shape):
    id: UUID
    state: CorrectionState
    card: UUID | None
    reason: str | None
    card_state: State | None
    speaker: str
    text: str | None = Field(description="Only a person is given it.")
    created_at: datetime
    notice: str | None = None


def _correction(row: StoredCorrection, actor: Actor) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "state", "created_at")},
        "card": row.card_id,
        "card_state": row.card and row.card.state,
        "reason": row.reason or None,
        "speaker": row.speaker.handle,
        "text": row.text if actor.is_person else None,
    }


@router.post("/corrections", response={201: Correction})
def correct(request: Request, body: NewCorrection) -> Status[Any]:
    """Takes what a person said when an agent was wrong. It answers at once, and a worker then drafts the card."""
    correction, notice = receive_correction(body, actor=request.actor)
    return Status(201, {**_correction(correction, request.actor), "notice": notice})


@router.get("/corrections", response=shapes.Listing[Correction])
def list_corrections(request: Request, query: Query[CorrectionFilter]) -> dict[str, Any]:
    """Lists the corrections that the caller said or sent, and those in the scopes that they approve."""
    rows = visible_corrections(request.actor)
    found = page(rows.filter(state=query.state) if query.state else rows, limit=query.limit, cursor=query.cursor)
    return {"items": [_correction(each, request.actor) for each in found.items], "next_cursor": found.next_cursor}


@router.get("/corrections/{id}", response=Correction)
def get_correction(request: Request, id: str) -> dict[str, Any]:
    return _correction(access_correction(id, actor=request.actor), request.actor)
