from datetime import timedelta

from django.utils import timezone

from memgov.core.models import Heartbeat

SILENT_AFTER = timedelta(seconds=15)


def beat(name: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(name=name, at=timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=["name"]
    )


def alive() -> set[str]:
    return set(Heartbeat.objects.filter(at__gt=timezone.now() - SILENT_AFTER).values_list("name", flat=True))
