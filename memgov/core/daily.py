from datetime import date

from django.utils import timezone

from memgov.core.models import Daily


def claim_daily_run(name: str, *, from_hour: int) -> bool:
    """Returns True once a day for the current tenant. Queue the day's jobs in the same transaction."""
    now = timezone.localtime()
    if now.hour < from_hour:
        return False
    Daily.objects.get_or_create(name=name, defaults={"day": date.min})
    return bool(Daily.objects.filter(name=name, day__lt=now.date()).update(day=now.date()))
