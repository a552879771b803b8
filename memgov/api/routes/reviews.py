from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone
from ninja import Query, Router
from pydantic import Field, StrictBool

from corrections.actions.scope_review import decide_entry, finish_review, keep_the_rest, undo_decision
from corrections.cards.proposals import Prose
from corrections.upkeep.edits import OwnerEdit
from corrections.upkeep.progress import Progress, access_reviewed_scope, reviewable
from corrections.upkeep.signals import Signals
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.core.errors import NotFound
from memgov.core.inputs import Input, Time, parse_id
from memgov.core.pages import page
from memgov.store.queries import scopes_owned_by

router = Router(tags=["Reviews"])


class Review(shapes.Shape):
    id: UUID = Field(description="The same for each review of the scope.")
    scope: str
    due_at: datetime | None
    due: bool
    entries: int
    undecided: int
    seen_at: datetime = Field(description="Send it when you finish, so that nothing written since is kept unseen.")
    card: UUID | None = Field(description="The card that the call made, if any.")


class ReviewedEntry(shapes.Shape):
    entry: shapes.Entry
    decision: str | None
    signals: list[str] = Field(description="Why it is worth a look, such as duplicate or unused.")


class Finish(Input):
    seen_at: Time
    keep_rest: StrictBool = False
    source: Prose | None = None


def _review(review_id: str | UUID, request: Request, card: Any = None) -> dict[str, Any]:
    progress = Progress(scope := access_reviewed_scope(review_id, actor=request.actor))
    counts = {"due": progress.is_due, "entries": progress.total, "undecided": progress.left, "card": card and card.id}
    return {"id": scope.id, "scope": scope.address, "due_at": scope.review_at, "seen_at": timezone.now(), **counts}


@router.get("/reviews", response=shapes.Listing[Review])
def list_reviews(request: Request, query: Query[Paging]) -> dict[str, Any]:
    """Lists the review of each scope that the caller looks after, whether or not it is due."""
    found = page(reviewable(scopes_owned_by(request.actor)), limit=query.limit, cursor=query.cursor)
    return {"items": [_review(scope.id, request) for scope in found.items], "next_cursor": found.next_cursor}


@router.get("/reviews/{id}/entries", response=shapes.Listing[ReviewedEntry])
def list_reviewed_entries(request: Request, id: str, query: Query[Paging]) -> dict[str, Any]:
    progress = Progress(access_reviewed_scope(id, actor=request.actor))
    found = page(progress.entries.select_related("scope"), limit=query.limit, cursor=query.cursor)
    signals, items = Signals(progress.scope, found.items, actor=request.actor), []
    for entry in found.items:
        decision = progress.decisions.get(entry.id)
        signs = [] if decision else [each.type for each in signals.of(entry)]
        items.append(
            {"entry": present.entry(entry, request.actor), "decision": decision and decision.verb, "signals": signs}
        )
    return {"items": items, "next_cursor": found.next_cursor}


@router.post("/reviews/{id}/decisions", response=Review)
def decide(request: Request, id: str, body: OwnerEdit) -> dict[str, Any]:
    """Decides on one entry. In a workflow or shared scope, changes wait for the card that finishing makes."""
    if not access_reviewed_scope(id, actor=request.actor).entries.filter(id=parse_id(body.entry, "entry")).exists():
        raise NotFound("entry")
    written = decide_entry(body, actor=request.actor)
    return _review(id, request, written and written.card)


@router.delete("/reviews/{id}/decisions/{entry}", response=Review)
def undo_a_decision(request: Request, id: str, entry: str) -> dict[str, Any]:
    undo_decision(parse_id(id, "review"), entry, actor=request.actor)
    return _review(id, request)


@router.post("/reviews/{id}/finish", response=Review)
def finish(request: Request, id: str, body: Finish) -> dict[str, Any]:
    scope_id = parse_id(id, "review")
    if body.keep_rest:
        keep_the_rest(scope_id, seen_at=body.seen_at, actor=request.actor)
    proposed = finish_review(scope_id, seen_at=body.seen_at, source=body.source, actor=request.actor)
    return _review(id, request, proposed and proposed.card)
