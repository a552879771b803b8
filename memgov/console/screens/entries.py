"""These views show an entry's versions, and flag, quarantine or restore it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.entries import may_stop, restore_version, set_quarantine
from corrections.actions.tend import Objection, flag_entry
from corrections.cards.proposals import Evidence, Reason
from corrections.models import State
from corrections.outcomes.results import outcome_of
from corrections.queries import visible_cards
from memgov.console.card_page import Button
from memgov.console.diffs import diff, live_content
from memgov.console.links import go
from memgov.console.pages import Request, attempt, go_to_card, page, posted_fields, posted_number
from memgov.core.inputs import parse
from memgov.gateway.readers import may_trace_entry
from memgov.gateway.visibility import access_entry, may_open, may_read
from memgov.notify.inbox import seen
from memgov.store.models import Entry
from memgov.store.queries import Subjects, hidden_fields, may_see, owns, versions_at

VERSIONS_PER_PAGE = 25
FLAGS_SHOWN = 20


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    entry = access_entry(id, actor=request.actor, browsing=True)
    history = entry.history.select_related("writer").order_by("-version")
    shown = Paginator(history, VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    earlier = versions_at((id, row.version - 1) for row in shown)
    cards = set(visible_cards(request.actor).filter(id__in=[row.card_id for row in shown]).values_list("id", flat=True))
    hidden = hidden_fields(entry.scope, request.actor)
    rows = [
        (
            row,
            diff(live_content(earlier.get((str(id), row.version - 1))), live_content(row), hidden=hidden),
            row.card_id in cards,
        )
        for row in shown
    ]
    seen(request.path, actor=request.actor)
    is_live = not (entry.retired or entry.is_expired)
    reads = may_read(entry.scope, actor=request.actor) and may_see(entry, request.actor, Subjects.ANY)
    may = {
        "stop": Button(may_stop(entry, actor=request.actor)),
        "trace": may_trace_entry(entry, actor=request.actor),
        "flag": Button(is_live and reads),
        "write": reads,
        "forget": entry.scope.holder_id and entry.scope.keeper.id == request.actor.id,
        "tend": is_live and owns(entry.scope, actor=request.actor),
    }
    flags = Paginator(entry.open_flags.order_by("-created_at"), FLAGS_SHOWN).page(1)
    card = visible_cards(request.actor).filter(id__in=[entry.card_id], state=State.PUBLISHED).first()
    context: dict[str, Any] = {"rows": rows, "versions": shown, "may": may, "flags": flags, "seen_at": timezone.now()}
    return page(request, "entry", "Entry", entry=entry, outcome=card and outcome_of(card, entry.id), **context)


@require_POST
def flag(request: Request, id: UUID) -> HttpResponse:
    with attempt(request):
        flag_entry(id, parse(Objection, posted_fields(request, "reason")), actor=request.actor)
        messages.success(request, "Flagged. Its readers see that, and its owner has been told.")
    return go("entry", id)


def _set_quarantined(request: Request, entry_id: UUID, on: bool) -> HttpResponse:
    with attempt(request):
        set_quarantine(entry_id, on, parse(Reason, posted_fields(request, "reason")), actor=request.actor)
    entry = Entry.objects.filter(id=entry_id).first()
    is_open = entry and may_open(entry, actor=request.actor)
    return go("entry" if is_open else "entry_reads", entry_id)  # an admin may stop what they cannot read


@require_POST
def quarantine(request: Request, id: UUID) -> HttpResponse:
    return _set_quarantined(request, id, True)


@require_POST
def release(request: Request, id: UUID) -> HttpResponse:
    return _set_quarantined(request, id, False)


@require_POST
def restore(request: Request, id: UUID) -> HttpResponse:
    with attempt(request):
        version, to = posted_number(request, "version"), posted_number(request, "to")
        written = restore_version(id, version=version, to=to, evidence=Evidence(), actor=request.actor)
        if written.card:
            if written.notice:
                messages.warning(request, written.notice)
            return go_to_card(request, written.card)
        messages.success(request, written.notice or f"Version {to} is restored.")
        if written.entry and written.entry.quarantined_at:
            messages.warning(request, "It is still quarantined, so agents get it only once you press Release.")
    return go("entry", id)
