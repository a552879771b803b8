"""The card page and its buttons."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_GET, require_POST

from corrections.actions import review
from corrections.actions.publish import publish_card
from corrections.actions.revise import reopen_card, revise_card
from corrections.actions.rollback import roll_back_card
from corrections.models import Card, State
from corrections.proposals import CardEdit, Reason
from corrections.queries import access_card, waiting_for
from memgov.console.card_page import CardPage, stamp_of
from memgov.console.forms.cards import ButtonForm, CompletionForms
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.core.errors import Invalid
from memgov.core.inputs import parse

_AT_REVISION: dict[str, Callable[..., Card]] = {
    "approve": review.approve_card,
    "publish": publish_card,
    "replay": review.replay_card,
    "reopen": reopen_card,
}
_WITH_REASON: dict[str, Callable[..., Card]] = {
    "reject": review.reject_card,
    "withdraw": review.withdraw_card,
    "rollback": roll_back_card,
}
BUTTONS = (*_AT_REVISION, *_WITH_REASON)


def _context(request: Request, card: Card, completion: CompletionForms | None = None) -> dict[str, Any]:
    view = CardPage(card, request.actor, request.GET.get("page"))
    if completion is None and card.state == State.INCOMPLETE and view.buttons["revise"].offered:
        completion = CompletionForms(None, card)
    following = waiting_for(request.actor).exclude(id=card.id).order_by("created_at").first()
    return {"card": card, "view": view, "completion": completion, "following": following}


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    return page(request, "card", "Card", **_context(request, access_card(id, actor=request.actor)))


@require_GET
def progress(request: Request, id: UUID) -> HttpResponse:
    """Polled by the page. A new revision is announced and never swapped in, lest it be approved unread."""
    card = access_card(id, actor=request.actor)
    if request.GET.get("revision") != str(card.revision):
        return page(request, "card/edited", "", is_fragment=True, card_id=id)
    if request.GET.get("stamp") == stamp_of(card):
        return HttpResponse(status=204)
    return page(request, "card/body", "", is_fragment=True, **_context(request, card))


@require_POST
def complete(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    forms = CompletionForms(request.POST, card)
    if forms.is_valid():
        with attempt(request, forms.evidence):
            revise_card(id, parse(CardEdit, forms.fields()), actor=request.actor)
            return go("card", id)
    return page(request, "card", "Card", **_context(request, card, forms))


def button(verb: str) -> Callable[[Request, UUID], HttpResponse]:
    @require_POST
    def press(request: Request, id: UUID) -> HttpResponse:
        access_card(id, actor=request.actor)
        with attempt(request):
            form = ButtonForm(request.POST)
            if not form.is_valid():
                raise Invalid.fields([(name, " ".join(map(str, errors))) for name, errors in form.errors.items()])
            if verb in _WITH_REASON:
                why = parse(Reason, {"reason": form.cleaned_data["reason"]})
                card = _WITH_REASON[verb](id, why, actor=request.actor)
            else:
                card = _AT_REVISION[verb](id, revision=form.cleaned_data["revision"] or 0, actor=request.actor)
            if verb == "publish" and card.state != State.PUBLISHED:
                messages.warning(request, "Its replay or approvals no longer hold, so it has gone back a step.")
        return go("card", id)

    return press
