"""Serves /metrics. Timings and refusals are this process's own, and the rest is read from the database."""

from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)

from audit.models import Event
from corrections.models import UNDECIDED, Card
from memgov.core import heartbeats, jobs
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.tenancy.models import Tenant

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
LATENCY = Histogram("memgov_request_seconds", "Time in the server, by route.", ["route"], buckets=BUCKETS)
REFUSALS = Counter("memgov_refusals", "Refused API calls, by code.", ["code"])
_TENANT_GAUGES = {
    "queue_cards": "Undecided cards.",
    "queue_age_seconds": "Age of the oldest undecided card.",
    "jobs_queued": "Jobs that could start now.",
    "job_lag_seconds": "How long the oldest of those has waited.",
    "jobs_dead": "Jobs that have been given up on.",
    "unsealed_events": "Events that the sealer has not yet reached.",
}


def _figures() -> tuple[float, ...]:
    now = timezone.now()
    cards = Card.objects.filter(state__in=UNDECIDED).aggregate(count=Count("id"), since=Min("created_at"))
    backlog = jobs.backlog()
    return (
        cards["count"],
        (now - (cards["since"] or now)).total_seconds(),
        backlog.count,
        backlog.longest_wait.total_seconds(),
        Job.objects.filter(state=Job.State.DEAD).count(),
        Event.objects.filter(seq=None).count(),
    )


def _from_the_database() -> CollectorRegistry:
    registry, alive = CollectorRegistry(), heartbeats.alive()
    parts = Gauge("memgov_part_alive", "Whether it was heard from lately.", ["part"], registry=registry)
    for part in ("worker", "beat"):
        parts.labels(part).set(part in alive)
    gauges = [Gauge(f"memgov_{name}", words, ["tenant"], registry=registry) for name, words in _TENANT_GAUGES.items()]
    for tenant in Tenant.objects.order_by("name"):
        with in_tenant(tenant.id):
            for gauge, figure in zip(gauges, _figures(), strict=True):
                gauge.labels(tenant.name).set(figure)
    return registry


@require_safe
def show(request: HttpRequest) -> HttpResponse:
    token = settings.MEMGOV_METRICS_TOKEN
    if not (token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")):
        advice = "Set MEMGOV_METRICS_TOKEN on the server, and send it as a bearer token.\n"
        return HttpResponse(advice, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(REGISTRY) + generate_latest(_from_the_database()), CONTENT_TYPE_LATEST)
