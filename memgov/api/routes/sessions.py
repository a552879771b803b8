import json
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import F
from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions.sessions import Closing, ValuePromotion, close_session, promote_value
from corrections.models import Card
from corrections.queries import followed_by
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.shapes import Shape
from memgov.core.errors import NotFound
from memgov.core.inputs import Input, parse_id
from memgov.store import models
from memgov.store.sessions import life, state
from memgov.store.sessions.access import Binding, access_session

router = Router(tags=["Sessions"])


class Session(Shape):
    id: UUID
    status: Literal["open", "suspended", "ended"]
    use_case: str
    subject: str | None
    expires_at: datetime
    waits_for: dict[str, str] | None = Field(description="The card that it is suspended for, and its state.")


class Closed(Session):
    summary: shapes.Live | shapes.Pending | None


class SessionWithState(Session):
    state: dict[str, Any]
    pinned: list[str]
    bytes: int
    promote: list[str] = Field(description="Keys whose values have been derived in session after session.")


class Stored(Shape):
    id: UUID = Field(description="The session's.")
    key: str
    pinned: bool
    rotated: list[str] = Field(description="The unpinned keys that were dropped to make room.")
    promote: bool
    notice: str | None


class Change(Shape):
    at: datetime
    change: Literal["set", "removed", "rotated"]
    key: str
    preview: str


class Suspension(Input):
    card: str | None = None


def _session(session: models.Session) -> dict[str, Any]:
    card = Card.objects.filter(id=session.waits_for).first() if session.waits_for else None
    return {
        **{name: getattr(session, name) for name in ("id", "status", "use_case", "expires_at")},
        "subject": session.subject and session.subject.ref,
        "waits_for": card and {"card": str(card.id), "state": card.state},
    }


@router.post("/sessions", response={201: Session})
def start_session(request: Request, body: life.SessionSpec) -> Status[Any]:
    """Starts a session for the caller and the user in On-Behalf-Of. Any other agent or user gets 404 for it."""
    return Status(201, _session(life.start_session(body, actor=request.actor)))


@router.get("/sessions/{id}", response=SessionWithState)
def get_session(request: Request, id: str, binding: Query[Binding]) -> dict[str, Any]:
    session = access_session(id, binding, actor=request.actor)
    values = list(session.state.order_by("key"))
    return {
        **_session(session),
        "state": {each.key: json.loads(each.json) for each in values},
        "pinned": [each.key for each in values if each.pinned],
        "bytes": sum(each.size for each in values),
        "promote": state.worth_promoting(session, values),
    }


@router.put("/sessions/{id}/state/{path:key}", response=Stored)
def set_value(request: Request, id: str, key: str, body: state.Setting, binding: Query[Binding]) -> dict[str, Any]:
    stored = state.set_value(id, key, body, binding, actor=request.actor)
    notices = [
        (stored.redacted, "Emails and phone numbers were taken out."),
        (stored.rotated, "The session was full, so the keys in `rotated` were dropped."),
        (stored.worth_promoting, "This value has been derived in several sessions. Consider promoting it."),
    ]
    return {
        "id": stored.value.session_id,
        "key": key,
        "pinned": stored.value.pinned,
        "rotated": stored.rotated,
        "promote": stored.worth_promoting,
        "notice": " ".join(sentence for holds, sentence in notices if holds) or None,
    }


@router.delete("/sessions/{id}/state/{path:key}", response=Session)
def remove_value(request: Request, id: str, key: str, binding: Query[Binding]) -> dict[str, Any]:
    return _session(state.remove_value(id, key, binding, actor=request.actor))


@router.get("/sessions/{id}/trace", response=shapes.Listing[Change])
def get_trace(request: Request, id: str, binding: Query[Binding]) -> dict[str, Any]:
    """Lists the latest changes to the session's state, oldest first."""
    trace = access_session(id, binding, actor=request.actor).trace.order_by("created_at")
    return {"items": list(trace.values("change", "key", "preview", at=F("created_at"))), "next_cursor": None}


@router.post("/sessions/{id}/extend", response=Session)
def extend_session(
    request: Request, id: str, binding: Query[Binding], body: life.Extension = life.Extension()
) -> dict[str, Any]:
    return _session(life.extend_session(id, body, binding, actor=request.actor))


@router.post("/sessions/{id}/suspend", response=Session)
def suspend_session(
    request: Request, id: str, binding: Query[Binding], body: Suspension = Suspension()
) -> dict[str, Any]:
    """Stops its clock, for up to 30 days. Its state can be read meanwhile, and not changed."""
    access_session(id, binding, actor=request.actor)
    card_id = None if body.card is None else parse_id(body.card, "card")
    if card_id and not followed_by(request.actor).filter(id=card_id).exists():
        raise NotFound("card")
    return _session(life.suspend_session(id, card_id, binding, actor=request.actor))


@router.post("/sessions/{id}/resume", response=Session)
def resume_session(request: Request, id: str, binding: Query[Binding]) -> dict[str, Any]:
    return _session(life.resume_session(id, binding, actor=request.actor))


@router.post("/sessions/{id}/promote", response=shapes.WRITTEN)
def promote(request: Request, id: str, body: ValuePromotion, binding: Query[Binding]) -> Status[Any]:
    """Writes the value at the key `from` as an entry, or as a card that names this session."""
    return present.written(promote_value(id, body, binding, actor=request.actor), request.actor)


@router.post("/sessions/{id}/close", response=Closed)
def close(request: Request, id: str, binding: Query[Binding], body: Closing = Closing()) -> dict[str, Any]:
    """Ends it, leaving the summary, if there is one, as an episode."""
    session, written = close_session(id, body, binding, actor=request.actor)
    return {**_session(session), "summary": written and present.written(written, request.actor).value}


@router.delete("/sessions/{id}", response=Session)
def end_session(request: Request, id: str, binding: Query[Binding]) -> dict[str, Any]:
    """Ends it, and deletes its state and its trace."""
    return _session(life.end_session(id, binding, actor=request.actor))
