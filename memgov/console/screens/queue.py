"""The queue, titled “Waiting for me”, lists the cards that a person can decide on."""

from itertools import filterfalse
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from corrections import queries
from corrections.actions.review import reject_card
from corrections.cards.proposals import Reason
from corrections.cards.queue import Queue
from corrections.models import Card
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page, posted_fields
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, parse_id
from memgov.store.actions.scopes import lock_scopes
from memgov.store.models import Scope
from memgov.store.queries import ids_of, scopes_approved_by

PAGE = 100
SHORT_LIST = 20


def show(request: Request) -> HttpResponse:
    actor, queue = request.actor, Queue(request.actor)
    shown = Paginator(queue.ids, PAGE).get_page(request.GET.get("page"))
    rows = Card.objects.filter(id__in=list(shown)).select_related("current__comparison", "replay")
    found = {str(card.id): card for card in rows.prefetch_related("scope", "proposer", "proposed_for", "claimed_by")}
    groups = filterfalse(set(found).isdisjoint, queue.groups)
    blocked, approves = queries.blocked_for(actor), ids_of(scopes_approved_by, actor)
    proposed = queries.undecided_from(actor).exclude(id__in=queries.waiting_for(actor).values("id"))
    context: dict[str, Any] = {
        "page": shown,
        "groups": [[found[each] for each in group if each in found] for group in groups],
        "blocked": Paginator(blocked.order_by("-updated_at"), SHORT_LIST).page(1),
        "proposed": Paginator(proposed.exclude(id__in=blocked.values("id")).order_by("-created_at"), SHORT_LIST).page(
            1
        ),
        "approves": approves,
        "is_approver": Scope.objects.filter(id__in=approves, holder=None).exists,
    }
    return page(request, "waiting", "Waiting for me", **context)


@require_POST
def reject_many(request: Request) -> HttpResponse:
    """Each card stands alone: one that somebody has just decided does not stop the rest."""
    rejected = 0
    with attempt(request):
        ids = list(dict.fromkeys(parse_id(each, "card") for each in request.POST.getlist("card")))
        if not 1 <= len(ids) <= PAGE + SHORT_LIST:
            raise Invalid("invalid", "Tick the cards to reject, up to a page of them.")
        why = parse(Reason, posted_fields(request, "reason"))
        lock_scopes(queries.visible_cards(request.actor).filter(id__in=ids).values_list("scope", flat=True))
        for card_id in ids:
            with attempt(request):
                reject_card(card_id, why, actor=request.actor)
                rejected += 1
    if rejected:
        messages.success(request, f"Rejected {rejected} {'card' if rejected == 1 else 'cards'}.")
    return go("index")
