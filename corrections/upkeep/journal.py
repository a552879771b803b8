"""Finds the episodes that await their owner's maintenance pass, and those that are old enough to go cold."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import DateTimeField, ExpressionWrapper, F, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.subjects import has_basis
from memgov.tenancy.models import Principal

EVER = datetime(1970, 1, 1, tzinfo=UTC)


def episodes() -> QuerySet[Entry]:
    return Entry.objects.filter(has_basis(), kind=Kind.EPISODE, retired=False)


def _days_ago(setting: str) -> Any:
    return ExpressionWrapper(Value(timezone.now()) - F(setting) * timedelta(days=1), output_field=DateTimeField())


def since_last_pass() -> QuerySet[Entry]:
    unseen = episodes().filter(created_at__gt=Coalesce("scope__passed_until", Value(EVER)), quarantined_at=None)
    return unseen.exclude(scope__level=Level.BOARD).exclude(scope__holder__kind=Principal.Kind.EXTERNAL)


def passes_due() -> QuerySet[Scope]:
    """Returns the scopes in which an episode has waited for `pass_days`."""
    waited = since_last_pass().filter(created_at__lte=_days_ago("scope__pass_days"))
    return Scope.objects.filter(id__in=waited.values("scope"), is_active=True)


def passes_to_announce() -> QuerySet[Scope]:
    return passes_due().filter(Q(pass_told_at=None) | Q(pass_told_at__lte=_days_ago("pass_days")))


def going_cold() -> QuerySet[Entry]:
    """Returns the episodes due to go cold. One about an old day but newly written waits for its owner's pass."""
    threshold = _days_ago("scope__cold_days")
    had_its_chance = Q(created_at__lte=threshold) | Q(created_at__lte=F("scope__passed_until"))
    return episodes().filter(had_its_chance, day__lt=threshold, cold_at=None, pinned=False)
