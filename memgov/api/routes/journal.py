from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone
from ninja import Query, Router, Status

from corrections.actions.journal import Episode, Promotion, add_episode, finish_pass, promote_episode
from corrections.upkeep.edits import require_owner
from corrections.upkeep.journal import passes_due, since_last_pass
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import NamedPaging, Paging
from memgov.core.errors import Forbidden
from memgov.core.inputs import Day, Input, Time
from memgov.gateway.reads import entries_in, served_page
from memgov.gateway.visibility import access_scope, scope_for_records
from memgov.store.kinds import Kind
from memgov.store.subjects import subject_access_for

router = Router(tags=["Journal"])


class NewEpisode(Episode):
    scope: str | None = None


class JournalFilter(NamedPaging):
    scope: str | None = None
    day: Day | None = None
    since: Day | None = None
    until: Day | None = None
    tag: str | None = None
    cold: bool = False


class PassFilter(Paging):
    scope: str


class PassEnd(Input):
    scope: str
    until: Time


class Pass(shapes.ServedEntries):
    due: bool
    until: datetime


class Passed(shapes.Shape):
    id: UUID
    scope: str
    until: datetime


@router.post("/journal", response=shapes.WRITTEN)
def write_episode(request: Request, body: NewEpisode) -> Status[Any]:
    """Adds an episode, by default to the user's journal or else the caller's. A correction names what it `corrects`."""
    scope = scope_for_records(body.scope, actor=request.actor)
    return present.written(add_episode(scope, body, actor=request.actor), request.actor)


@router.get("/journal", response=shapes.ServedEntries)
def list_episodes(request: Request, query: Query[JournalFilter]) -> dict[str, Any]:
    """Lists episodes in the order written. Both ends of a range of days count. `cold` adds cold ones, for people."""
    if query.cold and request.actor.is_agent:
        raise Forbidden("people_only", "Cold episodes are kept for audit, and are not served to agents.")
    asked = {
        "day": query.day,
        "day__gte": query.since,
        "day__lte": query.until,
        "tags__contains": query.tag and [query.tag],
    }
    subject_access = subject_access_for(query, actor=request.actor)
    episodes = entries_in(query.scope, subject_access=subject_access, cold=query.cold, actor=request.actor).filter(
        kind=Kind.EPISODE
    )
    episodes = episodes.filter(**{lookup: value for lookup, value in asked.items() if value})
    found = served_page(episodes, limit=query.limit, cursor=query.cursor, actor=request.actor)
    return present.served(*found, request.actor) | {"notice": subject_access.notice}


@router.get("/journal/pass", response=Pass)
def get_pass(request: Request, query: Query[PassFilter]) -> dict[str, Any]:
    """Lists a scope's episodes since the last maintenance pass, for its owner."""
    scope, until = access_scope(query.scope, actor=request.actor), timezone.now()
    require_owner(scope, request.actor)
    episodes = since_last_pass().filter(scope=scope).select_related("scope", "writer")
    found = served_page(episodes, limit=query.limit, cursor=query.cursor, actor=request.actor)
    return {**present.served(*found, request.actor), "until": until, "due": passes_due().filter(id=scope.id).exists()}


@router.post("/journal/pass", response=Passed)
def end_pass(request: Request, body: PassEnd) -> dict[str, Any]:
    """Says that its owner has been through the journal up to `until`."""
    scope = finish_pass(access_scope(body.scope, actor=request.actor), until=body.until, actor=request.actor)
    return {"id": scope.id, "scope": scope.address, "until": scope.passed_until}


@router.post("/journal/{id}/promote", response=shapes.WRITTEN)
def promote_line(request: Request, id: str, body: Promotion = Promotion()) -> Status[Any]:
    """Writes a curated entry that is `derived_from` the episode, by default with its text and in its scope."""
    return present.written(promote_episode(id, body, actor=request.actor), request.actor)
