"""Each button of the card page calls one action, then returns to the card or goes on to the next."""

import json
import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from corrections.actions import review, revise
from corrections.actions.approve import approve_card
from corrections.actions.feedback import keep_card
from corrections.actions.publish import publish_card
from corrections.actions.rollback import roll_back_card
from corrections.actions.trials import NewTrial, end_trials, start_trial
from corrections.cards.proposals import CardEdit, Reason
from corrections.cards.revisions import draft_of
from corrections.checks.verdict import contradictions
from corrections.models import Card, ReplayVerdict, State
from corrections.queries import access_card
from memgov.console.links import go
from memgov.console.pages import Request, attempt, go_to_card, posted_fields, posted_number
from memgov.console.queue_place import Place
from memgov.console.screens.card import card_page
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.store.conditions import from_words

ButtonAction = Callable[[Request, Card], Card]


def _at_revision(action: Callable[..., Card]) -> ButtonAction:
    return lambda request, card: action(card.id, revision=posted_number(request, "revision"), actor=request.actor)


def _with_reason(action: Callable[..., Card]) -> ButtonAction:
    def act(request: Request, card: Card) -> Card:
        seen = posted_number(request, "revision") if "revision" in request.POST else None
        return action(card.id, parse(Reason, posted_fields(request, "reason")), revision=seen, actor=request.actor)

    return act


def _approve(request: Request, card: Card) -> Card:
    compatible, override = request.POST.getlist("compatible"), posted_fields(request, "override")["override"]
    approved = approve_card(
        card.id,
        revision=posted_number(request, "revision"),
        compatible=compatible,
        override=override,
        urgent=posted_fields(request, "urgent")["urgent"] if "urgent" in request.POST else None,
        actor=request.actor,
    )
    # Somebody who goes straight on to the next card does not see this card's page say so.
    if "next" in request.POST and card.replay and card.replay.verdict == ReplayVerdict.FAIL:
        messages.warning(request, "The last card's preview fails. If its replay does too, it comes back as blocked.")
    return approved


def _publish(request: Request, card: Card) -> Card:
    card = _at_revision(publish_card)(request, card)
    if card.state == State.APPROVED:
        messages.warning(request, "The card that you published is replayed first, as its scope has changed.")
    elif card.held_until:
        messages.success(request, "It will be replayed again and published when its time comes.")
    elif card.state != State.PUBLISHED:
        messages.warning(request, "That card was not published, as its approvals or entries have changed.")
    return card


def _roll_back(request: Request, card: Card) -> Card:
    entries = request.POST.getlist("entry") if "in_part" in request.POST else None
    if entries == []:
        raise Invalid("invalid", "Tick the changes to roll back.")
    return roll_back_card(
        card.id, parse(Reason, posted_fields(request, "reason")), entries=entries, actor=request.actor
    )


def _supersede(request: Request, card: Card) -> Card:
    entry = request.POST.get("entry", "")
    return revise.supersede_entry(card.id, entry, revision=posted_number(request, "revision"), actor=request.actor)


def _carry(request: Request, card: Card) -> Card:
    entry, revision = request.POST.get("entry", ""), posted_number(request, "revision")
    return revise.carry_value_to_entry(card.id, entry, revision=revision, actor=request.actor)


def _except(request: Request, card: Card) -> Card:
    entry, revision = request.POST.get("entry", ""), posted_number(request, "revision")
    return revise.make_exception(card.id, entry, revision=revision, actor=request.actor)


def _narrow(request: Request, card: Card) -> Card:
    try:
        applies = from_words(posted_fields(request, "applies")["applies"])
    except ValueError as fault:
        raise Invalid("invalid", str(fault)) from None
    return revise.narrow_card(card.id, applies, revision=posted_number(request, "revision"), actor=request.actor)


def _try(request: Request, card: Card) -> Card:
    asked = parse(NewTrial, posted_fields(request, "agent") | {"hours": posted_number(request, "hours")})
    return start_trial(card.id, asked, revision=posted_number(request, "revision"), actor=request.actor)


def _drop(request: Request, card: Card) -> Card:
    ticked = {int(each) for each in request.POST.getlist("drop") if re.fullmatch("[0-9]{1,9}", each)}
    return revise.drop_changes(card.id, ticked, revision=posted_number(request, "revision"), actor=request.actor)


def _edit(request: Request, card: Card, **fields: Any) -> Card:
    return revise.revise_card(
        card.id, parse(CardEdit, {"revision": posted_number(request, "revision"), **fields}), actor=request.actor
    )


def _add_case(request: Request, card: Card) -> Card:
    try:
        draft = json.loads(request.POST.get("case", ""))
        if any(unstorable(draft)):
            raise ValueError
    except (ValueError, RecursionError):
        raise Invalid.field("case", "Reload the page and try again.") from None
    return _edit(request, card, cases=[*map(draft_of, card.current.cases), draft])


# Each button's action, and what to say once it is done and the page has gone on to another card.
BUTTONS: dict[str, tuple[ButtonAction, str]] = {
    "approve": (_approve, "Approved"),
    "publish": (_publish, "Done with"),
    "replay": (_at_revision(review.replay_card), ""),
    "reopen": (_at_revision(revise.reopen_card), ""),
    "reject": (_with_reason(review.reject_card), "Rejected"),
    "send_back": (_with_reason(review.send_card_back), "Sent back"),
    "withdraw": (_with_reason(review.withdraw_card), ""),
    "rollback": (_roll_back, ""),
    "keep": (lambda request, card: keep_card(card.id, actor=request.actor), ""),
    "claim": (lambda request, card: review.claim_card(card.id, actor=request.actor), ""),
    "unclaim": (lambda request, card: review.unclaim_card(card.id, actor=request.actor), ""),
    "supersede": (_supersede, ""),
    "carry": (_carry, ""),
    "except": (_except, ""),
    "narrow": (_narrow, ""),
    "try": (_try, ""),
    "end_trial": (lambda request, card: end_trials(card.id, actor=request.actor), ""),
    "drop": (_drop, ""),
    "move": (lambda request, card: _edit(request, card, **posted_fields(request, "scope")), ""),
    "add_case": (_add_case, ""),
}


def back_to_override(request: Request, card_id: UUID) -> HttpResponse:
    """A refused approval returns to the card: to the box for a reason if it needs one, with what was typed there."""
    card = access_card(card_id, actor=request.actor)
    if typed := request.POST.get("override", "").replace("\0", "").strip():
        return card_page(request, card, override=typed)
    return HttpResponseRedirect(card.path + "#override" * bool(contradictions(card)))


def button_view(verb: str) -> Callable[[Request, UUID], HttpResponse]:
    action, done = BUTTONS[verb]

    @require_POST
    def handle_button(request: Request, id: UUID) -> HttpResponse:
        card = access_card(id, actor=request.actor)
        goes_on = done and "next" in request.POST
        if done:
            Place(request, id).keep_order()
        with attempt(request):
            card = action(request, card)
            if goes_on:
                messages.success(
                    request, format_html('{} <a class="mg-link" href="{}">the last card</a>.', done, card.path)
                )
                following = Place(request, id).following
                return go("card", following[0]) if following else go("index")
            if verb == "move":
                messages.success(request, f"The card is now for {card.scope}.")
            return go_to_card(request, card)
        return back_to_override(request, id) if verb == "approve" else go_to_card(request, card)

    return handle_button
