import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgov.core.models import Counter


def _hashed(key: str) -> str:
    return salted_hmac("throttle", key, algorithm="sha256").hexdigest()


def count(key: str, *, window: timedelta, by: int = 1) -> tuple[int, int]:
    """Counts an attempt. Returns how many this window has had, and the seconds until it ends."""
    now = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute(
            """
            INSERT INTO core_counter AS c (key, count, resets_at) VALUES (%(key)s, %(by)s, %(end)s)
            ON CONFLICT (key) DO UPDATE SET
                count = CASE WHEN c.resets_at > %(now)s THEN c.count + %(by)s ELSE %(by)s END,
                resets_at = CASE WHEN c.resets_at > %(now)s THEN c.resets_at ELSE %(end)s END
            RETURNING count, resets_at
            """,
            {"key": _hashed(key), "by": by, "now": now, "end": now + window},
        )
        attempts, resets_at = cursor.fetchone()
    return attempts, math.ceil((resets_at - now).total_seconds())


@dataclass
class _Reserved:
    numbers: Iterator[int]
    until: datetime


_reserved: dict[str, _Reserved] = {}


def number_of(key: str, *, limit: int, window: timedelta) -> tuple[int, int]:
    """Counts like `count`, but each process reserves 1/200 of the limit at a time, so it may refuse that much early."""
    now, held = timezone.now(), _reserved.get(key)
    if not (held and held.until > now and (number := next(held.numbers, 0))):
        share = max(limit // 200, 1)
        last, seconds = count(key, window=window, by=share)
        if len(_reserved) > 10_000:
            _reserved.clear()
        number = last - share + 1
        held = _reserved[key] = _Reserved(iter(range(number + 1, last + 1)), now + timedelta(seconds=seconds - 1))
    return number, math.ceil((held.until - now).total_seconds()) + 1


def refund(key: str) -> None:
    """Takes back an attempt that turned out well."""
    Counter.objects.filter(key=_hashed(key), count__gt=0).update(count=F("count") - 1)


def forget(key: str) -> None:
    Counter.objects.filter(key=_hashed(key)).delete()


def forget_ended_windows() -> None:
    Counter.objects.filter(resets_at__lt=timezone.now()).delete()
