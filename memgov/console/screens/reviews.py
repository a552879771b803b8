"""These screens list the reviews, and take an owner through the review of a whole scope."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpResponse
from django.utils import formats, timezone
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.scope_review import decide_entry, finish_review, keep_the_rest, undo_decision
from corrections.upkeep.comparing import queue_comparison
from corrections.upkeep.progress import Progress, access_reviewed_scope, due, reviewable
from corrections.upkeep.signals import Signals
from memgov.console.entry_rows import PER_PAGE, attempt_on_row, entries_to_redraw, owner_edit_from, rows_context
from memgov.console.links import go
from memgov.console.pages import (
    Request,
    attempt,
    first_or_not_found,
    fragment,
    go_to_card,
    is_htmx,
    page,
    posted_fields,
    seen_at,
)
from memgov.core.errors import Conflict
from memgov.core.inputs import parse_id
from memgov.notify.inbox import seen
from memgov.store.actions.scopes import WITH_PEOPLE
from memgov.store.models import Scope
from memgov.store.queries import owners_of, scopes_owned_by
from memgov.tenancy.actor import Actor

OVERDUE_PER_PAGE = 50
SEARCHED = 2000  # entries whose signals decide the order of a review


@require_GET
def show_list(request: Request) -> HttpResponse:
    mine = reviewable(scopes_owned_by(request.actor)).select_related(*WITH_PEOPLE).order_by("review_at")
    everyones = due(Scope.objects.all()) if request.actor.is_admin else Scope.objects.none()
    shown = Paginator(everyones.select_related(*WITH_PEOPLE).order_by("review_at"), OVERDUE_PER_PAGE)
    overdue = shown.get_page(request.GET.get("page"))
    rows = [(each, owners_of(each)) for each in overdue]
    return page(request, "reviews", "Reviews", page=overdue, overdue=rows, mine=[Progress(scope) for scope in mine])


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    progress = Progress(access_reviewed_scope(id, actor=request.actor))
    scope = progress.scope
    shown = Paginator(_signals_first(progress, request.actor), PER_PAGE).get_page(request.GET.get("page"))
    entries = progress.entries.in_bulk(list(shown))
    seen(request.path, actor=request.actor)
    queue_comparison(scope)
    context = rows_context(scope, [entries[each] for each in shown if each in entries], progress, actor=request.actor)
    context["searched"] = SEARCHED if shown.paginator.count > SEARCHED else None
    context["attention"] = [row for row in context["rows"] if row.signals]
    context["others"] = [row for row in context["rows"] if not row.signals]
    title = "Review my memory" if scope.holder_id == request.actor.id else f"Review {scope}"
    return page(request, "review", title, progress=progress, page=shown, acts=True, in_review=True, **context)


def _signals_first(progress: Progress, actor: Actor) -> list[UUID]:
    """Decided entries come next, so that working through one page pulls no row onto it from the following one."""
    ids = list(progress.entries.values_list("id", flat=True))
    if len(ids) <= PER_PAGE:
        return ids
    entries = list(progress.undecided.order_by(F("flagged_at").asc(nulls_last=True), "created_at")[:SEARCHED])
    signals = Signals(progress.scope, entries, actor=actor)
    signalled = {each.id for each in entries if any(signals.of(each))}
    return sorted(ids, key=lambda each: (each not in signalled, each not in progress.decisions))


@require_POST
def decide(request: Request, id: UUID) -> HttpResponse:
    actor, scope = request.actor, access_reviewed_scope(id, actor=request.actor)
    entry = first_or_not_found(scope.entries.filter(id=parse_id(request.POST.get("entry", ""), "entry")), "entry")
    undone = []
    with attempt_on_row(request) as outcome:
        if request.POST.get("verb") == "undo":
            undone = undo_decision(id, str(entry.id), actor=actor)
        else:
            outcome.written = decide_entry(owner_edit_from(request, entry), actor=actor)
    if not is_htmx(request):
        if outcome.problem:
            messages.error(request, outcome.problem)
        return go("review", id)
    entry.scope = scope = access_reviewed_scope(id, actor=actor)
    progress = Progress(scope)
    context = rows_context(scope, entries_to_redraw(request, entry, also=undone), progress, actor=actor)
    context["rows"][0].outcome = outcome
    return fragment(request, "parts/redrawn_rows", progress=progress, acts=True, in_review=True, **context)


@require_POST
def finish(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    access_reviewed_scope(id, actor=actor)
    if "rest" in request.POST:
        with suppress(Conflict):  # by itself, so that it holds even if something new has come in; finishing says why
            keep_the_rest(id, seen_at=seen_at(request), actor=actor)
    with attempt(request):
        proposed = finish_review(
            id, seen_at=seen_at(request), source=posted_fields(request, "source")["source"] or None, actor=actor
        )
        following = formats.date_format(timezone.localtime(Scope.objects.get(id=id).review_at), "j F Y")
        card = f" {proposed.notice or 'Its changes are this card.'}" if proposed else ""
        messages.success(request, f"The review is finished, and the next is due on {following}.{card}")
        return go_to_card(request, proposed.card) if proposed else go("reviews")
    return go("review", id)
