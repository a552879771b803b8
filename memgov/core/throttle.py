import math
from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgov.core.models import Counter


def _hashed(key: str) -> str:
    return salted_hmac("throttle", key, algorithm="sha256").hexdigest()


def count(key: str, *, window: timedelta) -> tuple[int, int]:
    """Counts an attempt. Returns how many this window has had, and the seconds until it ends."""
    now = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute(
            """
            INSERT INTO core_counter AS c (key, count, resets_at) VALUES (%(key)s, 1, %(end)s)
            ON CONFLICT (key) DO UPDATE SET
                count = CASE WHEN c.resets_at > %(now)s THEN c.count + 1 ELSE 1 END,
                resets_at = CASE WHEN c.resets_at > %(now)s THEN c.resets_at ELSE %(end)s END
            RETURNING count, resets_at
            """,
            {"key": _hashed(key), "now": now, "end": now + window},
        )
        attempts, resets_at = cursor.fetchone()
    return attempts, math.ceil((resets_at - now).total_seconds())


def refund(key: str) -> None:
    """Takes back an attempt that turned out well."""
    Counter.objects.filter(key=_hashed(key), count__gt=0).update(count=F("count") - 1)


def forget(key: str) -> None:
    Counter.objects.filter(key=_hashed(key)).delete()


def forget_ended_windows() -> None:
    Counter.objects.filter(resets_at__lt=timezone.now()).delete()
