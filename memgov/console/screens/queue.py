"""The queue, titled “Waiting for me”, lists the cards that a person can decide on."""

import re
from itertools import filterfalse
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from corrections import queries
from corrections.actions.access import asked_for, requests_waiting_for
from corrections.actions.approve import approve_card
from corrections.actions.review import reject_card
from corrections.cards.proposals import Reason
from corrections.cards.queue import Queue
from corrections.models import Card, CardVerdict, State
from corrections.queries.corrections import corrections_waiting_for
from corrections.queries.leavers import leavers_waited_on
from memgov.console.forms.corrections import CorrectionForm
from memgov.console.links import go
from memgov.console.pages import Request, attempt, audit_refusal, page, posted_fields
from memgov.console.wording import headline, with_links
from memgov.core.errors import Invalid, Refusal
from memgov.core.inputs import parse, parse_id
from memgov.store.actions.scopes import lock_scopes
from memgov.store.models import Scope
from memgov.store.queries import ids_of, scopes_approved_by

PAGE = 100
SHORT_LIST = 20


def show(request: Request, form: CorrectionForm | None = None) -> HttpResponse:
    actor, queue = request.actor, Queue(request.actor)
    waiting, ids = Card.objects.filter(id__in=queries.waiting_for(actor).values("id")), queue.ids
    counts = dict(waiting.order_by().values_list("verdict").annotate(Count("id")))
    if (verdict := request.GET.get("verdict", "")) in CardVerdict.values:
        matching = set(map(str, waiting.filter(verdict=verdict).values_list("id", flat=True)))
        ids = [each for each in ids if each in matching]
    shown = Paginator(ids, PAGE).get_page(request.GET.get("page"))
    rows = Card.objects.filter(id__in=list(shown)).select_related("current__comparison", "replay")
    found = {str(card.id): card for card in rows.prefetch_related("scope", "proposer", "proposed_for", "claimed_by")}
    groups = filterfalse(set(found).isdisjoint, queue.groups)
    blocked, approves = queries.blocked_for(actor), ids_of(scopes_approved_by, actor)
    proposed = queries.undecided_from(actor).exclude(id__in=queries.waiting_for(actor).values("id"))
    context: dict[str, Any] = {
        "page": shown,
        "total": len(queue.ids),
        "verdict": verdict,
        "verdicts": [(value, label, counts.get(value, 0)) for value, label in CardVerdict.choices],
        "clear": [
            card
            for card in map(found.get, shown)
            if card and (card.verdict, card.state) == (CardVerdict.CLEAR, State.OPEN)
            if card.scope_id in approves and card.claimant in (None, actor.principal)
        ],
        "groups": [[found[each] for each in group if each in found] for group in groups],
        "blocked": Paginator(blocked.order_by("-updated_at"), SHORT_LIST).page(1),
        "proposed": Paginator(proposed.exclude(id__in=blocked.values("id")).order_by("-created_at"), SHORT_LIST).page(
            1
        ),
        "approves": approves,
        "alarms": Paginator(queries.alarms_for(actor).order_by("decided_at"), SHORT_LIST).page(1),
        "access_requests": [(each, asked_for(each)) for each in requests_waiting_for(actor)],
        "leavers": leavers_waited_on() if actor.is_admin else [],
        "correction_form": form or CorrectionForm(),
        "unsettled": corrections_waiting_for(actor).count(),
        "is_approver": Scope.objects.filter(id__in=approves, holder=None).exists,
    }
    return page(request, "waiting", "Waiting for me", **context)


@require_POST
def approve_clear(request: Request) -> HttpResponse:
    """Each card stands alone, and is approved only if it is still clear and at the revision that the queue showed."""
    actor, approved = request.actor, 0
    with attempt(request):
        sent = [re.fullmatch("(.+):([0-9]{1,9})", each) for each in request.POST.getlist("clear")]
        if not (1 <= len(sent) <= PAGE and all(sent)):
            raise Invalid("invalid", "No cards were named. Reload the page and try again.")
        revisions = {parse_id(each[1], "card"): int(each[2]) for each in sent if each}
        visible = {card.id: card for card in queries.visible_cards(actor).filter(id__in=revisions)}
        lock_scopes(card.scope_id for card in visible.values())
        for card_id, revision in revisions.items():
            try:
                approve_card(card_id, revision=revision, only_if_clear=True, actor=actor)
                approved += 1
            except Refusal as refusal:
                audit_refusal(request, refusal)
                card, link = visible.get(card_id), '<a class="mg-link" href="{}" dir="auto">{}</a>'
                named = format_html(link, card.path, headline(card)) if card else "a card"
                messages.warning(request, format_html("Not approved: {} {}", named, with_links(refusal.detail)))
        report = messages.success if approved else messages.warning
        report(request, f"Approved {approved} of {len(revisions)} {'card' if len(revisions) == 1 else 'cards'}.")
    return go("index")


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
