"""Shares one worker's threads between tenants, so that no tenant's backlog or slow agent holds up another's work.

A job that would take its tenant over its share is left in the jobs table, and is sent again when a place is free.
Processor time is shared too: the jobs of a tenant that has lately had much of it pause for others' short ones.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import NamedTuple

from django.db import connection


class Priority(Enum):
    """Each has its own places in a worker: so many for one tenant, and so many for all."""

    URGENT = (2, 6)  # a person is waiting for it
    NORMAL = (1, 3)
    BULK = (2, 4)  # it may take minutes

    def __init__(self, each: int, total: int) -> None:
        self.each, self.total = each, total


class Share(NamedTuple):
    tenant_id: int
    priority: Priority


MOST_OUTSIDE = 12  # of one tenant's jobs may be waiting for an agent, a model or a webhook
THREADS = 64
CROWDED = 32  # with so many waiting in all, the other threads are kept for tenants that have none waiting
HALF_LIFE, MARGIN = 10, 1  # in seconds: how fast used processor time is forgotten, and how much more is too much
GIVE_WAY = 1  # seconds at most for each transaction, so that a busy tenant's work still moves

_guard = threading.Condition()
_used: dict[int, tuple[float, float]] = {}  # each tenant's processor time, and when that was
_clock = threading.local()  # `counted` is how much of this thread's processor time is in `_used`
_working, _outside = Counter[Share](), Counter[int]()
_turned_away: dict[Share, None] = {}  # the one that has waited longest is first
_held: ContextVar[tuple[Share, Callable[[Share], bool]] | None] = ContextVar("share", default=None)


def _has_room(share: Share) -> bool:
    total = sum(count for each, count in _working.items() if each.priority is share.priority)
    is_stalled = _outside[share.tenant_id] >= (1 if _outside.total() >= CROWDED else MOST_OUTSIDE)
    return _working[share] < share.priority.each and total < share.priority.total and not is_stalled


def _lately_used(tenant_id: int) -> float:
    seconds, at = _used.get(tenant_id, (0, 0))
    return seconds * math.exp2((at - time.monotonic()) / HALF_LIFE)


def _is_heavier_than_another(tenant_id: int) -> bool:
    short_jobs = (each for each in +_working if each.priority is not Priority.BULK)
    return any(_lately_used(each.tenant_id) + MARGIN < _lately_used(tenant_id) for each in short_jobs)


def give_way() -> None:
    """Counts a job's processor time, and pauses it while a lighter tenant works. One that may hold a lock goes on."""
    if (held := _held.get()) is None or connection.in_atomic_block:
        return
    (tenant_id, priority), now = held[0], time.thread_time()
    with _guard:
        _used[tenant_id] = (_lately_used(tenant_id) + now - _clock.counted, time.monotonic())
        _clock.counted = now
        if priority is not Priority.URGENT:
            _guard.wait_for(lambda: not _is_heavier_than_another(tenant_id), GIVE_WAY)


def run_within(share: Share, work: Callable[[], None], send_next: Callable[[Share], bool]) -> None:
    """Does the work if there is room. `send_next` sends a share's oldest waiting job, and says whether it had one."""
    with _guard:
        if not _has_room(share):
            _turned_away.setdefault(share)
            return
        _working[share] += 1
    outer, _clock.counted = _held.set((share, send_next)), time.thread_time()
    try:
        work()
    finally:
        _held.reset(outer)
        _leave(share, send_next)


def _leave(share: Share, send_next: Callable[[Share], bool]) -> None:
    """Frees a place, and offers it to the tenants that were turned away, in turn."""
    with _guard:
        _working[share] -= 1
        _guard.notify_all()
    while True:
        with _guard:
            if (following := next(filter(_has_room, _turned_away), None)) is None:
                return
            del _turned_away[following]
        if send_next(following):
            with _guard:
                _turned_away.setdefault(following)  # it may have more, and goes to the back
            return


@contextmanager
def waiting_outside() -> Iterator[None]:
    """Gives up the job's place and its database connection while it waits for another party's server."""
    if (held := _held.get()) is None or connection.in_atomic_block:
        yield
        return
    outer, (share, send_next) = _held.set(None), held
    with _guard:
        _outside[share.tenant_id] += 1
    try:
        _leave(share, send_next)
        connection.close()
        yield
    finally:
        _held.reset(outer)
        with _guard:
            _outside[share.tenant_id] -= 1
            _working[share] += 1
