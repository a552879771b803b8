"""The card page, and the two forms on it that take prose."""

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
from memgov.console.card_page import CardPage, stamp_of
from memgov.console.forms.base import Form, Prose
from memgov.console.forms.cards import CompletionForms
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.core.inputs import parse
from memgov.notify.inbox import seen

MAX_BESIDE = 10


class CommentForm(Form):
    text = Prose(label="Add a comment", required=True)


def _context(request: Request, card: Card, **bound: Any) -> dict[str, Any]:
    view, queue = (
        CardPage(conflicts.refresh_comparison(card), request.actor, request.GET.get("page")),
        Queue(request.actor),
    )
    can_complete = card.state == State.INCOMPLETE and not card.sent_back and view.buttons["revise"].offered
    others = queue.after(card.id)
    return {
        "card": card,
        "view": view,
        "completion": CompletionForms(None, card) if can_complete else None,
        "comment_form": CommentForm(),
        "following": others[0] if others else None,
        "left": len(others),
        "beside": cards().filter(id__in=queue.beside(card.id)[:MAX_BESIDE]).order_by("created_at"),
        **bound,
    }


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    seen(card.path, actor=request.actor)
    return page(request, "card", "Card", **_context(request, card))


@require_GET
def progress(request: Request, id: UUID) -> HttpResponse:
    """Polled by the page. A new revision is announced and never swapped in, lest it be approved unread."""
    card = access_card(id, actor=request.actor)
    if request.GET.get("revision") != str(card.revision):
        return page(request, "card/edited", "", is_fragment=True, card_id=id)
    if request.GET.get("stamp") == stamp_of(card):
        return HttpResponse(status=204)
    return page(request, "card/body", "", is_fragment=True, **_context(request, card))


@require_GET
def markdown(request: Request, id: UUID) -> HttpResponse:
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
    return page(request, "card", "Card", **_context(request, card, completion=completion))


@require_POST
def comment(request: Request, id: UUID) -> HttpResponse:
    card, form = access_card(id, actor=request.actor), CommentForm(request.POST)
    if form.is_valid():
        with attempt(request, form):
            comment_on_card(id, parse(Remark, form.cleaned_data), actor=request.actor)
            return go("card", id)
    return page(request, "card", "Card", **_context(request, card, comment_form=form))
