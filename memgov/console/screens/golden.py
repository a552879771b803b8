"""These screens show a scope's golden set and run it."""

from dataclasses import dataclass
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.views.decorators.http import require_GET, require_POST

from corrections.models import UNDECIDED, Bisection, Card, Case
from corrections.models.case import identity_of
from corrections.queries import cases_shown_to, visible_cards
from corrections.queries.subjects import about_a_subject
from corrections.replay import bisect, coverage, golden
from memgov.console.links import go
from memgov.console.pages import Request, first_or_not_found, page
from memgov.console.replay_table import replay_table
from memgov.notify.inbox import seen
from memgov.store.models import GOVERNED, Level, Scope
from memgov.store.queries import readable_scopes

PAGE = 100


@dataclass(frozen=True)
class CaseRow:
    case: Case
    passed: bool | None  # None if the last run did not have it
    bisection: Bisection | None
    is_retiring: bool
    retiring_card: Card | None  # if this person may open it
    is_repeat: bool
    is_editable: bool


def _access_scope(request: Request, scope_id: UUID) -> Scope:
    return first_or_not_found(readable_scopes(request.actor).filter(id=scope_id).exclude(level=Level.BOARD), "scope")


@require_GET
def show_list(request: Request) -> HttpResponse:
    scopes = readable_scopes(request.actor).annotate(size=Count("cases", filter=Q(cases__live=True)))
    scopes = scopes.filter(Q(level__in=GOVERNED) | Q(size__gt=0)).order_by("level", "name")
    return page(request, "golden_sets", "Golden sets", scopes=scopes)


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    scope = _access_scope(request, id)
    is_running = golden.is_running(scope)
    is_bisecting = Bisection.objects.filter(scope=scope, state=Bisection.State.RUNNING).exists()
    if "poll" in request.GET:
        return HttpResponse(status=204, headers={} if is_running or is_bisecting else {"HX-Refresh": "true"})
    seen(request.path, actor=request.actor)
    last = golden.last_run(scope)
    passed = {result["case"]: result["after"]["passed"] for result in last.results} if last else {}
    everything = list(cases_shown_to(request.actor, [scope]).select_related(None))
    cases = Paginator(everything, PAGE).get_page(request.GET.get("page"))
    table = replay_table(last, actor=request.actor) if last else None
    may_run = golden.may_run(scope, actor=request.actor)
    found = Bisection.objects.filter(case_id__in=[case.id for case in cases if may_run]).select_related("card__current")
    bisections = {each.case_id: each for each in found}
    retiring = scope.cards.filter(state__in=UNDECIDED, current__retire_cases__len__gt=0)
    pending = {each for ids in retiring.values_list("current__retire_cases", flat=True) for each in ids}
    visible = visible_cards(request.actor).filter(id__in=retiring.values("id"))
    card_of = {each: card for card in visible for each in card.current.retire_cases}
    personal = set(scope.cases.filter(receipt__card__in=about_a_subject().values("card")).values_list("id", flat=True))
    firsts = {identity_of(case.draft): case.id for case in reversed(everything) if case.id not in personal}
    rows = [
        CaseRow(
            case,
            passed.get(str(case.id)),
            bisections.get(case.id),
            is_retiring=case.id in pending,
            retiring_card=card_of.get(case.id),
            is_repeat=case.id not in personal and firsts[identity_of(case.draft)] != case.id,
            is_editable=case.id not in personal,
        )
        for case in cases
    ]
    uncovered = coverage.uncovered(scope)
    return page(
        request,
        "golden",
        f"Golden set of {scope}",
        scope=scope,
        page=cases,
        cases=rows,
        not_run=sum(str(case.id) not in passed for case in everything),
        is_bisecting=is_bisecting,
        table=table,
        failing=[row for row in table.rows if not row.after.passed] if table else [],
        uncovered=uncovered[:PAGE],
        uncovered_count=len(uncovered),
        is_running=is_running,
        may_run=may_run,
    )


@require_POST
def run(request: Request, id: UUID) -> HttpResponse:
    golden.request_run(_access_scope(request, id), actor=request.actor)
    return go("golden", id)


@require_POST
def bisect_case(request: Request, id: UUID) -> HttpResponse:
    return go("golden", bisect.request_bisection(id, actor=request.actor).scope_id)
