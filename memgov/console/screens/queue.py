"""The queue, titled “Waiting for me”, lists the cards that a person can decide on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from itertools import filterfalse
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseRedirect
from django.utils.html import format_html, format_html_join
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
from memgov.console.links import url
from memgov.console.pages import Request, attempt, audit_refusal, page, posted_fields, posted_number
from memgov.console.queue_place import PAGE, query_for, start_afresh
from memgov.console.wording import headline, with_links
from memgov.core.errors import Invalid, Refusal
from memgov.core.inputs import parse, parse_id
from memgov.core.scanning.inputs import REFUSED
from memgov.store.actions.scopes import lock_scopes
from memgov.store.models import Scope
from memgov.store.queries import ids_of, scopes_approved_by

SHORT_LIST = 20
NAMED = 5  # cards in one message


def show(request: Request, form: CorrectionForm | None = None) -> HttpResponse:
    actor, queue = request.actor, Queue(request.actor)
    counts = Counter(queue.verdicts.values())
    verdict = asked if (asked := request.GET.get("verdict", "")) in CardVerdict.values else ""
    start_afresh(request, verdict)
    shown = Paginator(queue.with_verdict(verdict), PAGE).get_page(request.GET.get("page"))
    rows = Card.objects.filter(id__in=list(shown)).select_related("current__comparison", "replay")
    found = {str(card.id): card for card in rows.prefetch_related("scope", "proposer", "proposed_for", "claimed_by")}
    groups = filterfalse(set(found).isdisjoint, queue.groups)
    blocked, approves = queries.blocked_for(actor), ids_of(scopes_approved_by, actor)
    proposed = queries.undecided_from(actor).exclude(id__in=queries.waiting_for(actor).values("id"))
    context: dict[str, Any] = {
        "page": shown,
        "here": query_for(verdict, str(shown.number)),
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


def _decide_each(request: Request, ids: Collection[UUID], decide: Callable[[UUID], Card], done: str) -> int:
    """Each card stands alone, and a refusal that several meet is shown once. Returns how many were decided."""
    visible = {card.id: card for card in queries.visible_cards(request.actor).filter(id__in=ids)}
    lock_scopes(card.scope_id for card in visible.values())
    refused: dict[str, list[tuple[UUID, Refusal]]] = defaultdict(list)
    for card_id in ids:
        try:
            decide(card_id)
        except Refusal as refusal:
            refused[refusal.detail].append((card_id, refusal))
    for detail, met in refused.items():
        if met[0][1].code == REFUSED:  # the fault is in the reason, and not in any card
            with attempt(request):
                raise met[0][1]
            continue
        for _, each in met:
            audit_refusal(request, each)
        named = [visible[card_id] for card_id, _ in met if card_id in visible][:NAMED]
        link = '<a class="mg-link" href="{}" dir="auto">{}</a>'
        links = format_html_join(" · ", link, ((card.path, headline(card)) for card in named))
        rest = len(met) - len(named)
        others = (f" and {rest} more." if named else f"{_cards(rest)}.") if rest else ""
        messages.error(request, format_html("Not {}: {}{} {}", done, links, others, with_links(detail)))
    return len(ids) - sum(map(len, refused.values()))


def _back(request: Request) -> HttpResponse:
    return HttpResponseRedirect(url("index") + query_for(request.GET.get("verdict", ""), request.GET.get("page", "")))


def _cards(count: int) -> str:
    return f"{count} {'card' if count == 1 else 'cards'}"


@require_POST
def approve_clear(request: Request) -> HttpResponse:
    """A card is approved only if it is still clear and at the revision that the queue showed."""
    with attempt(request):
        sent = [re.fullmatch("(.+):([0-9]{1,9})", each) for each in request.POST.getlist("clear")]
        if not (1 <= len(sent) <= PAGE and all(sent)):
            raise Invalid("invalid", "No cards were named. Reload the page and try again.")
        revisions = {parse_id(each[1], "card"): int(each[2]) for each in sent if each}

        def approve(card_id: UUID) -> Card:
            return approve_card(card_id, revision=revisions[card_id], only_if_clear=True, actor=request.actor)

        approved = _decide_each(request, revisions, approve, "approved")
        report = messages.success if approved else messages.warning
        report(request, f"Approved {approved} of {_cards(len(revisions))}.")
    return _back(request)


@require_POST
def reject_many(request: Request) -> HttpResponse:
    """A card is rejected only at the revision that the queue showed."""
    with attempt(request):
        ids = list(dict.fromkeys(parse_id(each, "card") for each in request.POST.getlist("card")))
        if not 1 <= len(ids) <= PAGE + SHORT_LIST:
            raise Invalid("invalid", "Tick the cards to reject, up to a page of them.")
        why = parse(Reason, posted_fields(request, "reason"))
        seen = {each: posted_number(request, name) for each in ids if (name := f"revision-{each}") in request.POST}

        def reject(card_id: UUID) -> Card:
            return reject_card(card_id, why, revision=seen.get(card_id), actor=request.actor)

        if rejected := _decide_each(request, ids, reject, "rejected"):
            messages.success(request, f"Rejected {_cards(rejected)}.")
    return _back(request)
