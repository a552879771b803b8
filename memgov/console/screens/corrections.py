"""These views take a typed correction, and list corrections in the inbox for a person to follow or settle."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_POST

from corrections.actions import correct as actions
from corrections.models import Correction
from corrections.queries import visible_cards
from corrections.queries.corrections import corrections_from, corrections_waiting_for, visible_corrections
from memgov.console.diffs import Diff, diff
from memgov.console.forms.corrections import CorrectionForm
from memgov.console.links import url
from memgov.console.pages import Request, attempt, posted_number
from memgov.console.screens import queue
from memgov.core.inputs import parse
from memgov.notify.inbox import seen
from memgov.store.content import DEFAULTS
from memgov.store.models import Scope
from memgov.store.queries import ids_of, readable_entries, readable_scopes
from memgov.tenancy.actor import Actor

PAGE = 25
State = Correction.State
TABS = {"needs_person": "Need a person", "ignored": "Set aside", "mine": "My corrections"}


@dataclass(frozen=True)
class Choice:
    position: int
    diff: Diff | None  # None if memgov has no new text for the entry
    scope: str
    entry_id: str | None = None
    old: str = ""


def _in_tab(tab: str, actor: Actor) -> QuerySet[Correction]:
    if tab == State.NEEDS_PERSON:
        return corrections_waiting_for(actor)
    return corrections_from(actor) if tab == "mine" else visible_corrections(actor).filter(state=State.IGNORED)


def _tab_url(tab: str) -> str:
    return f"{url('inbox')}?show={tab}"


def tabs_for(actor: Actor) -> list[tuple[str, str, int]]:
    return [(tab, label, _in_tab(tab, actor).count()) for tab, label in TABS.items()]


def listed(request: Request, tab: str) -> dict[str, Any]:
    """Returns a page of corrections, each with the drafts and the card that this person may see."""
    actor = request.actor
    seen(_tab_url(tab), actor=actor)
    shown = Paginator(_in_tab(tab, actor).order_by("-created_at"), PAGE).get_page(request.GET.get("page"))
    quoted = readable_entries(actor).filter(id__in=[entry for each in shown for entry in each.quoted], retired=False)
    scope_of = {str(entry.id): entry.scope.address for entry in quoted.select_related("scope")}
    readable = {scope.address for scope in Scope.objects.filter(id__in=ids_of(readable_scopes, actor))}
    cards = {card.id: card for card in visible_cards(actor).filter(id__in=[each.card_id for each in shown])}

    def choices(correction: Correction) -> list[Choice]:
        found = []
        for position, draft in enumerate(correction.drafts if correction.state == State.NEEDS_PERSON else ()):
            old, entry_id = draft.get("old", ""), draft.get("entry")
            if (scope := scope_of.get(entry_id) if entry_id else draft["scope"]) in readable:
                change = diff(DEFAULTS | {"text": old} if old else None, DEFAULTS | {"text": draft["text"]})
                found.append(Choice(position, change if draft["text"] else None, scope, entry_id, old))
        return found

    rows = [(each, choices(each), cards.get(each.card_id) if each.card_id else None) for each in shown]
    is_reading = any(each.state == State.RECEIVED for each in shown)
    return {"page": shown, "rows": rows, "is_reading": is_reading, "correction_form": CorrectionForm()}


@require_POST
def send(request: Request) -> HttpResponse:
    form = CorrectionForm(request.POST)
    if form.is_valid():
        with attempt(request, form):
            _, notice = actions.receive_correction(parse(actions.NewCorrection, form.cleaned_data), actor=request.actor)
            if notice:
                messages.warning(request, notice)
            return HttpResponseRedirect(_tab_url("mine"))
    return queue.show(request, form)


@require_POST
def settle(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    with attempt(request):
        if "draft" in request.POST:
            actions.choose_draft(id, posted_number(request, "draft"), actor=actor)
            messages.success(request, "memgov is making the card. It goes to the queue of the scope’s approvers.")
        elif "bring_back" in request.POST:
            actions.bring_back(id, actor=actor)
            messages.success(request, "It is back among the corrections that need a person.")
        else:
            actions.set_aside(id, actor=actor)
            messages.success(request, "It is set aside, and can be brought back.")
    tab = request.POST.get("tab", "")
    return HttpResponseRedirect(_tab_url(tab if tab in TABS else State.NEEDS_PERSON))
