from typing import Any

from ninja import Query, Router, Status
from pydantic import Field

from corrections import queries
from corrections.actions import review
from corrections.actions.approve import approve_card
from corrections.actions.propose import propose_card
from corrections.actions.publish import publish_card
from corrections.actions.revise import drop_changes, narrow_card, reopen_card, revise_card
from corrections.actions.rollback import roll_back_card
from corrections.actions.trials import NewTrial, end_trials, start_trial
from corrections.cards.proposals import CardEdit, Proposal, Prose, Reason, Remark
from corrections.cards.withholding import Withheld
from corrections.checks import conflicts
from corrections.models import CardVerdict, State
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.core.errors import NotFound
from memgov.core.inputs import Input, Number, parse_id
from memgov.core.pages import page
from memgov.gateway.visibility import access_scope, access_scopes
from memgov.store.conditions import Applies

router = Router(tags=["Cards"], by_alias=True)


class AtRevision(Input):
    revision: Number


class Decline(Reason):
    revision: Number | None = None


class Approve(AtRevision):
    compatible: list[str] = []
    override: Prose | None = None
    urgent: Prose | None = Field(None, description="From someone on call: the reason to publish it alone.")


class Narrow(AtRevision):
    applies: Applies


class StartTrial(AtRevision, NewTrial):
    pass


class Drop(AtRevision):
    changes: list[Number]


class Rollback(Reason):
    entries: list[str] | None = Field(None, max_length=10_000, description="The entries to put back. By default, all.")


class CaseFilter(Paging):
    scope: str | None = None


class CardFilter(CaseFilter):
    state: State | None = None
    verdict: CardVerdict | None = None


@router.post("/cards", response={201: shapes.Card, 200: shapes.Repeated})
def propose(request: Request, body: Proposal) -> Status[Any]:
    """Give the evidence that you have: `missing` names the rest. A repeat of an earlier card answers 200."""
    proposed = propose_card(body, actor=request.actor)
    card = proposed.card
    if proposed.is_repeat:
        counted = {"id": card.id, "state": card.state, "submissions": card.submissions}
        return Status(200, {**counted, "reason": card.reason or None, "notice": proposed.notice})
    return Status(201, present.card(card, request.actor))


@router.get("/cards", response=shapes.Listing[shapes.Card])
def list_cards(request: Request, query: Query[CardFilter]) -> dict[str, Any]:
    """Lists the cards that the caller proposed or decides on, oldest first."""
    cards = queries.with_details(queries.followed_by(request.actor))
    if query.scope is not None:
        cards = cards.filter(scope=access_scope(query.scope, actor=request.actor))
    if query.state:
        cards = cards.filter(state=query.state)
    if query.verdict:
        cards = cards.filter(verdict=query.verdict)
    found = page(cards, limit=query.limit, cursor=query.cursor)
    return {"items": present.cards(found.items, request.actor), "next_cursor": found.next_cursor}


@router.get("/cards/{id}", response=shapes.Card)
def get_card(request: Request, id: str) -> shapes.Card:
    card = queries.with_details(queries.followed_by(request.actor)).filter(id=parse_id(id, "card")).first()
    if card is None:
        raise NotFound("card")
    return present.cards([conflicts.refresh_comparison(card)], request.actor)[0]


@router.patch("/cards/{id}", response=shapes.Card)
def revise(request: Request, id: str, body: CardEdit) -> shapes.Card:
    """An edit makes a new revision and dismisses approvals."""
    return present.card(revise_card(id, body, actor=request.actor), request.actor)


@router.post("/cards/{id}/drop", response=shapes.Card)
def drop(request: Request, id: str, body: Drop) -> shapes.Card:
    """Takes changes out, by position from 0. On the card of an import or a sync, that bars nobody from approving."""
    return present.card(drop_changes(id, set(body.changes), revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/narrow", response=shapes.Card)
def narrow(request: Request, id: str, body: Narrow) -> shapes.Card:
    """Limits the card to some places. That bars nobody from approving."""
    return present.card(narrow_card(id, body.applies, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/trials", response={201: shapes.Card})
def try_card(request: Request, id: str, body: StartTrial) -> Status[shapes.Card]:
    """Lays the card over one agent's recalls and contexts, until the hours pass or the card is edited or decided."""
    return Status(201, present.card(start_trial(id, body, revision=body.revision, actor=request.actor), request.actor))


@router.delete("/cards/{id}/trials", response=shapes.Card)
def stop_trying(request: Request, id: str) -> shapes.Card:
    return present.card(end_trials(id, actor=request.actor), request.actor)


@router.post("/cards/{id}/approve", response=shapes.Card)
def approve(request: Request, id: str, body: Approve) -> shapes.Card:
    """Approves a card, unless a conflict is unresolved. Once the quorum is met, the deciding replay is queued."""
    card = approve_card(
        id,
        revision=body.revision,
        compatible=body.compatible,
        override=body.override,
        urgent=body.urgent,
        actor=request.actor,
    )
    return present.card(card, request.actor)


@router.post("/cards/{id}/reject", response=shapes.Card)
def reject(request: Request, id: str, body: Decline) -> shapes.Card:
    return present.card(review.reject_card(id, body, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/withdraw", response=shapes.Card)
def withdraw(request: Request, id: str, body: Decline) -> shapes.Card:
    return present.card(review.withdraw_card(id, body, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/send-back", response=shapes.Card)
def send_back(request: Request, id: str, body: Decline) -> shapes.Card:
    """The card is incomplete, missing a `reply`, until its next revision."""
    return present.card(review.send_card_back(id, body, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/comments", response={201: shapes.Card})
def comment(request: Request, id: str, body: Remark) -> Status[shapes.Card]:
    return Status(201, present.card(review.comment_on_card(id, body, actor=request.actor), request.actor))


@router.post("/cards/{id}/replay", response=shapes.Card)
def replay(request: Request, id: str, body: AtRevision) -> shapes.Card:
    """Runs a failed card's replay again, with its approvals."""
    return present.card(review.replay_card(id, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/publish", response=shapes.Card)
def publish(request: Request, id: str, body: AtRevision) -> shapes.Card:
    """Publishes a card, as its named writer. Check `state`: if its replay or approvals no longer hold, it goes back."""
    return present.card(publish_card(id, revision=body.revision, actor=request.actor), request.actor)


@router.post("/cards/{id}/rollback", response=shapes.Card)
def roll_back(request: Request, id: str, body: Rollback) -> shapes.Card:
    """Rolls a card back. This needs no approval or replay, and holds from the next read."""
    return present.card(roll_back_card(id, body, entries=body.entries, actor=request.actor), request.actor)


@router.post("/cards/{id}/reopen", response=shapes.Card)
def reopen(request: Request, id: str, body: AtRevision) -> shapes.Card:
    """A person brings back a rejected, withdrawn or rolled-back card, as a new revision."""
    return present.card(reopen_card(id, revision=body.revision, actor=request.actor), request.actor)


@router.get("/cases", response=shapes.Listing[shapes.Case])
def list_cases(request: Request, query: Query[CaseFilter]) -> dict[str, Any]:
    """Lists a scope's golden set or, with no scope, those of every scope that the caller reads."""
    scopes = access_scopes(None if query.scope is None else [query.scope], actor=request.actor)
    cases, withheld = queries.cases_shown_to(request.actor, scopes), Withheld.from_actor(request.actor)
    if withheld.entries:
        cases = cases.exclude(id__in=[case.id for case in cases.select_related("receipt") if withheld.has_case(case)])
    found = page(cases, limit=query.limit, cursor=query.cursor)
    return {"items": [present.case(case) for case in found.items], "next_cursor": found.next_cursor}
