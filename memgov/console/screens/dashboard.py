from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET

from corrections.cards.statistics import DAYS, scopes_measured_for, statistics_for
from corrections.models import CardOutcome, State
from corrections.outcomes.results import never_served, outcome_of
from corrections.queries import visible_cards
from memgov.console.pages import Request, page

LISTED = 8


def _duration(span: timedelta | None) -> str:
    if span is None:
        return ""
    for unit, seconds in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if count := int(span.total_seconds() // seconds):
            return f"{count} {unit}{'s' * (count > 1)}"
    return "Under a minute"


def _chart(title: str, figure: object, caption: str, labels: Sequence[str], values: Sequence[float]) -> dict[str, Any]:
    top = max(values)
    bars = [
        (label, round(value, 1), round(100 * value / max(top, 1))) for label, value in zip(labels, values, strict=True)
    ]
    return {
        "title": title,
        "figure": figure,
        "caption": caption,
        "bars": bars,
        "top": round(top, 1),
        "is_series": len(bars) == DAYS,
    }


@require_GET
def show(request: Request) -> HttpResponse:
    scopes = scopes_measured_for(request.actor).order_by("level", "name")
    chosen = next((scope for scope in scopes if scope.address == request.GET.get("scope")), None)
    measured = scopes.filter(id=chosen.id) if chosen else scopes
    figures = statistics_for(measured)
    days = [f"{day.day} {day:%b}" for day in figures.days]
    charts = [
        _chart(
            "Queue size",
            figures.undecided[-1],
            f"card{pluralize(figures.undecided[-1], ' is,s are')} undecided; the chart shows each day's end",
            days,
            figures.undecided,
        ),
        _chart(
            "Queue age",
            _duration(figures.oldest),
            "No card is waiting." if figures.oldest is None else "is the longest wait; the chart counts cards",
            list(figures.ages),
            list(figures.ages.values()),
        ),
        _chart(
            "Time to decision",
            _duration(figures.median_to_decide),
            "No card was decided."
            if figures.median_to_decide is None
            else "is the median; the chart shows each day's, in hours",
            days,
            figures.hours_to_decide,
        ),
        _chart(
            "Replay failures",
            sum(figures.failed_replays),
            f"of {figures.deciding_replays} final replay{pluralize(figures.deciding_replays)}, after approval",
            days,
            figures.failed_replays,
        ),
        _chart(
            "Rollbacks",
            sum(figures.rollbacks),
            f"against {figures.publications} publication{pluralize(figures.publications)}",
            days,
            figures.rollbacks,
        ),
    ]
    published = visible_cards(request.actor).filter(scope__in=measured, state=State.PUBLISHED).order_by("-decided_at")
    judged = {
        each: Paginator(published.filter(outcome=each), LISTED).page(1)
        for each in (CardOutcome.HELPED, CardOutcome.HURT)
    }
    unserved, unserved_count = never_served(measured, request.actor, LISTED)
    rules: dict[str, Any] = {
        "judged": [(result, shown, [(card, outcome_of(card)) for card in shown]) for result, shown in judged.items()],
        "unserved": unserved,
        "unserved_count": unserved_count,
    }
    return page(request, "dashboard", "Dashboard", charts=charts, scopes=scopes, chosen=chosen, days=DAYS, **rules)
