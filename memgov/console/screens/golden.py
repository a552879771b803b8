"""These screens show a scope's golden set and run it."""

from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.views.decorators.http import require_GET, require_POST

from corrections.models import Bisection
from corrections.queries import cases_shown_to
from corrections.replay import bisect, coverage, golden
from memgov.console.links import go
from memgov.console.pages import Request, first_or_not_found, page
from memgov.console.replay_table import replay_table
from memgov.notify.inbox import seen
from memgov.store.models import GOVERNED, Level, Scope
from memgov.store.queries import readable_scopes

PAGE = 100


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
    cases = Paginator(cases_shown_to(request.actor, [scope]), PAGE).get_page(request.GET.get("page"))
    table = replay_table(last, actor=request.actor) if last else None
    may_run = golden.may_run(scope, actor=request.actor)
    found = Bisection.objects.filter(case_id__in=[case.id for case in cases if may_run]).select_related("card__current")
    bisections = {each.case_id: each for each in found}
    uncovered = coverage.uncovered(scope)
    return page(
        request,
        "golden",
        f"Golden set of {scope}",
        scope=scope,
        page=cases,
        cases=[(case, passed.get(str(case.id)), bisections.get(case.id)) for case in cases],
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
