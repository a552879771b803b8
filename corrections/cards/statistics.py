"""Measures a queue in counts and durations, with no memory text."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from statistics import median

from django.db.models import Q, QuerySet
from django.utils import timezone

from corrections.models import Card, Receipt, Replay, ReplayVerdict
from memgov.store.models import GOVERNED, Scope
from memgov.store.queries import readable_scopes
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Role

DAYS = 30
AGES = {"Under a day": 1, "1 to 3 days": 3, "3 to 7 days": 7, "1 to 4 weeks": 28, "Older": float("inf")}


@dataclass(frozen=True)
class QueueStatistics:
    """These figures describe a queue. Each list has a value for each of `days`, oldest first."""

    days: list[date]
    undecided: list[int]  # at the end of the day
    ages: dict[str, int]
    oldest: timedelta | None
    hours_to_decide: list[float]  # the median of the cards decided that day
    median_to_decide: timedelta | None
    deciding_replays: int
    failed_replays: list[int]
    publications: int
    rollbacks: list[int]


def scopes_measured_for(actor: Actor) -> QuerySet[Scope]:
    oversees = actor.has_role(Role.ADMIN, Role.COMPLIANCE, Role.AUDITOR)
    return (Scope.objects.filter(is_active=True) if oversees else readable_scopes(actor)).filter(level__in=GOVERNED)


def statistics_for(scopes: QuerySet[Scope]) -> QueueStatistics:
    now, today = timezone.now(), timezone.localdate()
    days = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    start = timezone.make_aware(datetime.combine(days[0], time()))

    def per_day(times: list[datetime]) -> list[int]:
        counts = Counter(map(timezone.localdate, times))
        return [counts[day] for day in days]

    cards = Card.objects.filter(Q(decided_at=None) | Q(decided_at__gte=start), scope__in=scopes)
    spans = list(cards.values_list("created_at", "decided_at"))
    waiting = [now - made for made, decided in spans if decided is None]
    took = defaultdict(list)
    for made, decided in spans:
        if decided:
            took[timezone.localdate(decided)].append(decided - made)
    dates = [
        (timezone.localdate(made), timezone.localdate(decided) if decided else date.max) for made, decided in spans
    ]
    ages = Counter(next(name for name, limit in AGES.items() if age.days < limit) for age in waiting)
    durations = [each.total_seconds() for day in took.values() for each in day]

    replays = Replay.objects.filter(scope__in=scopes, deciding=True, created_at__gte=start)
    receipts = Receipt.objects.filter(scope__in=scopes, created_at__gte=start)
    return QueueStatistics(
        days=days,
        undecided=[sum(made <= day < decided for made, decided in dates) for day in days],
        ages={name: ages[name] for name in AGES},
        oldest=max(waiting, default=None),
        hours_to_decide=[
            median(each / timedelta(hours=1) for each in took[day]) if took.get(day) else 0 for day in days
        ],
        median_to_decide=timedelta(seconds=median(durations)) if durations else None,
        deciding_replays=replays.count(),
        failed_replays=per_day(list(replays.exclude(verdict=ReplayVerdict.PASS).values_list("created_at", flat=True))),
        publications=receipts.filter(reverts=None, partly_reverts=None).count(),
        rollbacks=per_day(
            list(receipts.exclude(reverts=None, partly_reverts=None).values_list("created_at", flat=True))
        ),
    )
