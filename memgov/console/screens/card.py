"""These views show the card page, and take its forms for missing evidence and for comments."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.review import comment_on_card
from corrections.actions.revise import revise_card
from corrections.cards.proposals import CardEdit, Remark
from corrections.cards.queue import Queue
from corrections.checks import conflicts
from corrections.models import Card, State
from corrections.queries import access_card, cards
from memgov.console.card_markdown import as_markdown
from memgov.console.card_page import CardPage, change_stamp
from memgov.console.forms.base import Form, TextArea
from memgov.console.forms.cards import CompletionForms
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.core.inputs import parse
from memgov.notify.inbox import seen

MAX_OVERLAPPING = 10


class CommentForm(Form):
    text = TextArea(label="Add a comment", required=True)


def _card_context(request: Request, card: Card, **bound: Any) -> dict[str, Any]:
    view = CardPage(conflicts.refresh_comparison(card), request.actor, request.GET.get("page"))
    queue = Queue(request.actor)
    can_complete = card.state == State.INCOMPLETE and not card.sent_back and view.buttons["revise"].offered
    others = queue.after(card.id)
    return {
        "card": card,
        "view": view,
        "completion": CompletionForms(None, card) if can_complete else None,
        "comment_form": CommentForm(),
        "following": others[0] if others else None,
        "left": len(others),
        "overlapping": cards().filter(id__in=queue.beside(card.id)[:MAX_OVERLAPPING]).order_by("created_at"),
        **bound,
    }


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    seen(card.path, actor=request.actor)
    return page(request, "card", "Card", **_card_context(request, card))


@require_GET
def poll(request: Request, id: UUID) -> HttpResponse:
    """The card page polls this view. A new revision is only announced, so that nobody approves it unread."""
    card = access_card(id, actor=request.actor)
    if request.GET.get("revision") != str(card.revision):
        return page(request, "card/edited", "", is_fragment=True, card_id=id)
    if request.GET.get("stamp") == change_stamp(card):
        return HttpResponse(status=204)
    return page(request, "card/body", "", is_fragment=True, **_card_context(request, card))


@require_GET
def show_markdown(request: Request, id: UUID) -> HttpResponse:
    card = conflicts.refresh_comparison(access_card(id, actor=request.actor))
    return HttpResponse(as_markdown(CardPage(card, request.actor)), content_type="text/plain; charset=utf-8")


@require_POST
def complete(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    completion = CompletionForms(request.POST, card)
    if completion.is_valid():
        with attempt(request, completion.evidence):
            revise_card(id, parse(CardEdit, completion.fields()), actor=request.actor)
            return go("card", id)
    return page(request, "card", "Card", **_card_context(request, card, completion=completion))


@require_POST
def comment(request: Request, id: UUID) -> HttpResponse:
    card, form = access_card(id, actor=request.actor), CommentForm(request.POST)
    if form.is_valid():
        with attempt(request, form):
            comment_on_card(id, parse(Remark, form.cleaned_data), actor=request.actor)
            return go("card", id)
    return page(request, "card", "Card", **_card_context(request, card, comment_form=form))
