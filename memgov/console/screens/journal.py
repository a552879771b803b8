"""These screens show a scope's journal, and let its owner pick the episodes to keep."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.journal import Episode, Promotion, add_episode, finish_pass, promote_episode
from corrections.actions.move import destinations
from corrections.models import UNDECIDED
from corrections.queries import visible_cards
from corrections.upkeep.journal import episodes, passes_due, since_last_pass
from corrections.upkeep.progress import access_reviewed_scope
from memgov.console.agent_filter import chosen_agent, written_out_of_sight
from memgov.console.entry_rows import attempt_on_row
from memgov.console.forms.tiers import EpisodeForm
from memgov.console.links import url
from memgov.console.pages import Request, attempt, fragment, go_after_write, page, posted_fields, seen_at
from memgov.core.inputs import parse
from memgov.gateway.visibility import access_entry, access_scope, may_read, scope_or_own
from memgov.notify.inbox import seen
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.queries import Subjects, owns, readable_entries, readable_scopes, visible_to
from memgov.store.setup import configured_model
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import SYSTEM

PAGE = 100


def _episode_rows(scope: Scope, shown: list[Entry], actor: Actor) -> dict[str, Any]:
    """Each row holds an episode and the entries that were promoted from it."""
    promoted = defaultdict(list)
    for entry in readable_entries(actor).filter(retired=False, derived_from__overlap=[str(each.id) for each in shown]):
        for origin in entry.derived_from:
            promoted[origin].append(entry)
    acts = may_read(scope, actor=actor)
    rows = [{"episode": each, "promoted": promoted[str(each.id)]} for each in shown]
    return {"scope": scope, "rows": rows, "acts": acts, "destinations": [scope, *destinations(scope, actor=actor)]}


def _page_of_episodes(request: Request, scope: Scope, found: QuerySet[Entry]) -> dict[str, Any]:
    shown = Paginator(
        found.filter(visible_to(request.actor, Subjects.ANSWERED_FOR), scope=scope).select_related("writer"), PAGE
    )
    current = shown.get_page(request.GET.get("page"))
    return {"page": current, **_episode_rows(scope, list(current), request.actor)}


def show(request: Request) -> HttpResponse:
    actor, agent = request.actor, chosen_agent(request)
    listed = episodes().filter(writer=agent) if agent else episodes()
    written = listed.filter(visible_to(actor, Subjects.ANSWERED_FOR)).values("scope")
    journals = list(readable_scopes(actor).filter(id__in=written).order_by("level", "name"))
    address = request.GET.get("scope") or (journals[0].address if journals else None)
    scope = scope_or_own(address, browsing=not request.POST, actor=actor)
    corrected = access_entry(request.GET["corrects"], actor=actor) if "corrects" in request.GET else None
    form = EpisodeForm(request.POST or None, initial={"corrects": corrected and corrected.id})
    if form.is_valid():
        with attempt(request, form):
            result = add_episode(
                access_scope(scope.address, actor=actor), parse(Episode, form.cleaned_data), actor=actor
            )
            return go_after_write(request, result, f"{url('journal')}?scope={scope}")
    tag = request.GET.get("tag")
    found = listed.filter(tags__contains=[tag]) if tag else listed
    waiting = since_last_pass().filter(scope=scope).count() if not agent and owns(scope, actor=actor) else 0
    context = _page_of_episodes(request, scope, found.order_by("-day", "-created_at"))
    context |= {"waiting": waiting, "is_due": passes_due().filter(id=scope.id).exists()}
    context |= written_out_of_sight(request, agent, Kind.EPISODE)
    return page(request, "journal", "Journal", journals=journals, form=form, corrected=corrected, tag=tag, **context)


@require_GET
def show_maintenance(request: Request, id: UUID) -> HttpResponse:
    scope, now = access_reviewed_scope(id, actor=request.actor), timezone.now()
    seen(request.path, actor=request.actor)
    context = _page_of_episodes(request, scope, since_last_pass().order_by("day", "created_at"))
    cards = visible_cards(request.actor).filter(scope=scope, proposer__handle=SYSTEM, state__in=UNDECIDED)
    context |= {"seen_at": now, "cards": cards, "model": configured_model()}
    return page(request, "maintenance", f"Maintenance pass: {scope}", **context)


@require_POST
def finish(request: Request, id: UUID) -> HttpResponse:
    scope = finish_pass(access_reviewed_scope(id, actor=request.actor), until=seen_at(request), actor=request.actor)
    messages.success(request, "Marked as checked. Next time you see only newer episodes.")
    return HttpResponseRedirect(f"{url('journal')}?scope={scope}")


@require_POST
def promote(request: Request, id: UUID) -> HttpResponse:
    episode = access_entry(id, actor=request.actor)
    with attempt_on_row(request) as outcome:
        promotion = parse(Promotion, posted_fields(request, "text", "kind", "scope"))
        outcome.written = promote_episode(str(id), promotion, actor=request.actor)
    context = _episode_rows(episode.scope, [episode], request.actor)
    return fragment(request, "parts/episode", row=context["rows"][0], outcome=outcome, oob=True, **context)
