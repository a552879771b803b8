from typing import Any

from django.db.models import Q
from ninja import Query, Router, Status
from pydantic import AwareDatetime, Field

from audit.models import Event
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.api.shapes import Listing, Shape
from memgov.core.inputs import Id, Time
from memgov.core.pages import cursor_at, position_of
from memgov.gateway.activity import events_seen_by
from memgov.tenancy.actions.log import ToolCall, report_tool_call

router = Router(tags=["The log"])


class LoggedEvent(Shape):
    id: str
    seq: int | None = Field(description="Its place in the chain. Null until it is sealed.")
    at: AwareDatetime
    action: str
    actor: str | None
    user: str | None
    scope: str | None
    target_type: str | None
    target: str | None
    details: dict[str, Any]


class EventFilter(Paging):
    action: str | None = Field(None, description="Such as card.published, or card for all that begin so.")
    actor: str | None = Field(None, description="A handle.")
    scope: str | None = None
    target: Id | None = None
    since: Time | None = None
    until: Time | None = None

    def condition(self) -> Q:
        given = {
            "actor": self.actor,
            "scope": self.scope,
            "target_id": self.target,
            "at__gte": self.since,
            "at__lt": self.until,
        }
        action = Q(action=self.action) | Q(action__startswith=f"{self.action}.") if self.action else Q()
        return action & Q(**{name: value for name, value in given.items() if value is not None})


def _event(event: Any) -> dict[str, Any]:
    plain = {name: getattr(event, name) for name in ("seq", "at", "action", "actor", "user", "scope", "details")}
    target = {"target_type": event.target_type or None, "target": event.target_id and str(event.target_id)}
    return {"id": str(event.id), **plain, **target}


@router.post("/events", response={201: LoggedEvent})
def add_event(request: Request, body: ToolCall) -> Status[Any]:
    """Records a tool that the calling agent called, with no payload."""
    added: Event = report_tool_call(body, actor=request.actor)
    return Status(201, _event(events_seen_by(request.actor).get(id=added.id)))


@router.get("/events", response=Listing[LoggedEvent])
def list_events(request: Request, query: Query[EventFilter]) -> dict[str, Any]:
    """Lists the caller's own activity, or all of it for an auditor, compliance or an admin."""
    (after,) = position_of(query.cursor, int) if query.cursor else (0,)
    events = list(
        events_seen_by(request.actor).filter(query.condition(), id__gt=after).order_by("id")[: query.limit + 1]
    )
    more = cursor_at(events[query.limit - 1].id) if len(events) > query.limit else None
    return {"items": [_event(each) for each in events[: query.limit]], "next_cursor": more}
