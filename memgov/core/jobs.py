"""Runs durable jobs. A job is a row, written with the change that needs it and run by name under a lease."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import Count, F, Min, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from memgov.core import broker, heartbeats, logs
from memgov.core.logs import name_of
from memgov.core.models import Job
from memgov.core.outbound import CallFailed
from memgov.core.shares import Priority, Share, run_within
from memgov.core.tenant import current_tenant_id, in_tenant

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)  # renewed three times as often; this is how long a killed worker delays its job
RESEND_AFTER = timedelta(seconds=10)
SOON = (1, 2, 4, 8)  # seconds between attempts
PATIENTLY = (5, 30, 300, 1800, 7200, 18000, 36000)  # for another party's server, which may be down for hours
SWEEP_BATCH = 200


class LeaseLost(Exception):
    """Another worker has the job now."""


@dataclass(frozen=True)
class Lease:
    job: Job

    @property
    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(id=self.job.id, fence=self.job.fence, state=Job.State.RUNNING)

    def hold(self) -> None:
        """Renews the lease or raises LeaseLost. Call it in the result's transaction, so a late worker writes none."""
        if not self.row.update(due_at=timezone.now() + LEASE):
            raise LeaseLost

    def absorb_repeats(self) -> None:
        """Drops the waiting jobs that ask for the same work. Call it before reading what that work is."""
        Job.objects.filter(name=self.job.name, target=self.job.target, state=Job.State.QUEUED).exclude(
            id=self.job.id
        ).delete()


@dataclass(frozen=True)
class Handler:
    run: Callable[[UUID, Lease], None]  # opens its own transactions, and is safe to run twice
    give_up: Callable[[UUID, Lease], None] | None = None
    delays: tuple[int, ...] = SOON
    priority: Priority = Priority.NORMAL


_handlers: dict[str, Handler] = {}


def register(name: str, handler: Handler) -> None:
    _handlers[name] = handler


def _delays(job: Job) -> tuple[int, ...]:
    return _handlers[job.name].delays if job.name in _handlers else SOON


def _may_start() -> Q:
    return Q(state=Job.State.QUEUED) & (Q(not_before=None) | Q(not_before__lte=timezone.now()))


def enqueue(name: str, target: UUID, *, lane: UUID | None = None) -> UUID:
    job = Job.objects.create(name=name, target=target, lane=lane, due_at=timezone.now() + RESEND_AFTER)
    _send_after_commit(job.id)
    return job.id


def run_after_commit(name: str, target: UUID) -> None:
    """Runs a job in this process once the change commits. If it fails, a worker retries and the change still holds."""
    _after_commit(run, enqueue(name, target))


def failed() -> QuerySet[Job]:
    """Returns the jobs that are dead, or waiting to be tried again."""
    return Job.objects.filter(Q(state=Job.State.DEAD) | Q(state=Job.State.QUEUED, not_before__isnull=False))


@dataclass(frozen=True)
class Backlog:
    count: int
    longest_wait: timedelta


def backlog() -> Backlog:
    """Counts the current tenant's jobs that could start now. A retry has waited only since it fell due."""
    ready = Job.objects.filter(_may_start())
    found = ready.aggregate(count=Count("id"), since=Min(Coalesce("not_before", "created_at")))
    now = timezone.now()
    return Backlog(found["count"], max(now - (found["since"] or now), timedelta(0)))


def requeue(job: Job) -> None:
    """Gives a failed job a fresh set of attempts, starting now."""
    failed().filter(id=job.id).update(
        state=Job.State.QUEUED, attempts=0, not_before=None, due_at=timezone.now() + RESEND_AFTER
    )
    _send_after_commit(job.id)


def _send_after_commit(job_id: UUID) -> None:
    _after_commit(broker.send, job_id)


def _after_commit(step: Callable[[int, UUID], None], job_id: UUID) -> None:
    """Runs `step` after the commit; the sweeper makes up for a failure. Django's `robust` would log error text."""
    tenant_id = current_tenant_id()

    def attempt() -> None:
        try:
            step(tenant_id, job_id)
        except Exception:
            logger.exception("Job %s could not be started, and will be sent again.", job_id)

    transaction.on_commit(attempt)


def run(tenant_id: int, job_id: UUID) -> None:
    """Runs the job, unless it is done, taken, or behind another in its lane."""
    lease = _take(tenant_id, job_id)
    if lease is None:
        return
    try:
        if lease.job.attempts > len(_delays(lease.job)) + 1:
            _give_up(lease)
        else:
            _attempt(lease)
    except LeaseLost:
        return
    if lease.job.lane:
        with in_tenant(tenant_id):
            waiting = Job.objects.filter(_may_start(), lane=lease.job.lane).exclude(id=job_id)
            if following := waiting.order_by("created_at").first():
                _send_after_commit(following.id)


def run_in_turn(tenant_id: int, job_id: UUID) -> None:
    """Runs the job in a worker, if its tenant has a place free for one of its priority."""
    with in_tenant(tenant_id):
        name = Job.objects.filter(_may_start(), id=job_id).values_list("name", flat=True).first()
    if name:
        run_within(Share(tenant_id, _priority_of(name)), partial(run, tenant_id, job_id), _send_next)


def _priority_of(name: str) -> Priority:
    return _handlers[name].priority if name in _handlers else Priority.NORMAL


def _names_of(priority: Priority) -> list[str]:
    return [name for name in _handlers if _priority_of(name) is priority]


def _send_next(share: Share) -> bool:
    with in_tenant(share.tenant_id):
        taken = Job.objects.filter(state=Job.State.RUNNING, lane__isnull=False).values("lane")
        waiting = Job.objects.filter(_may_start(), name__in=_names_of(share.priority)).exclude(lane__in=taken)
        # More than one, or a tenant with two places would fill only one of them.
        ids = list(waiting.order_by("created_at").values_list("id", flat=True)[: share.priority.each])
        for job_id in ids:
            _send_after_commit(job_id)
    return bool(ids)


def run_queued(tenant_id: int) -> None:
    """Works through a tenant's queue in this process, with no broker and no waiting between attempts."""
    while True:
        with in_tenant(tenant_id):
            running = Job.objects.filter(state=Job.State.RUNNING, lane__isnull=False)
            queued = Job.objects.filter(state=Job.State.QUEUED).exclude(lane__in=running.values("lane"))
            job = queued.order_by("created_at").first()
            queued.filter(not_before__isnull=False).update(not_before=None)
        if job is None:
            return
        run(tenant_id, job.id)


def sweep() -> None:
    """Sends again the current tenant's jobs that the broker dropped, or whose worker died."""
    now = timezone.now()
    due = Job.objects.filter(due_at__lte=now).exclude(state=Job.State.DEAD).order_by("due_at")
    at_work = Job.objects.filter(state=Job.State.RUNNING, due_at__gt=now).values_list("name", flat=True)
    for priority in set(map(_priority_of, at_work)):
        # Of a backlog that is moving, the head is enough. The rest would be turned away, at other tenants' cost.
        waiting = Q(state=Job.State.QUEUED, not_before__isnull=True, name__in=_names_of(priority))
        if due.filter(waiting).exists():
            due = due.exclude(waiting)
            _send_next(Share(current_tenant_id(), priority))
    ids = list(due.select_for_update(skip_locked=True).values_list("id", flat=True)[:SWEEP_BATCH])
    Job.objects.filter(id__in=ids).update(state=Job.State.QUEUED, due_at=now + RESEND_AFTER)
    for job_id in ids:
        _send_after_commit(job_id)


def _take(tenant_id: int, job_id: UUID) -> Lease | None:
    try:
        with in_tenant(tenant_id):
            taken = Job.objects.filter(_may_start(), id=job_id).update(
                state=Job.State.RUNNING, fence=F("fence") + 1, attempts=F("attempts") + 1, due_at=timezone.now() + LEASE
            )
            return Lease(Job.objects.get(id=job_id)) if taken else None
    except IntegrityError:  # one_job_per_lane: whoever holds the lane sends this job when it is free
        return None


def _attempt(lease: Lease) -> None:
    job, outer = lease.job, logs.request_id.set(str(lease.job.id))
    try:
        with _renewing(lease):
            _handlers[job.name].run(job.target, lease)
    except LeaseLost:
        raise
    except Exception as error:
        if isinstance(error, CallFailed):
            logger.warning("Job %s (%s) failed on attempt %d: %s", job.id, job.name, job.attempts, error)
        else:
            logger.exception("Job %s (%s) failed on attempt %d", job.id, job.name, job.attempts)
        asked = (error.retry_after or 0) if isinstance(error, CallFailed) else 0
        retry_at = timezone.now() + timedelta(seconds=max((*_delays(job), 0)[job.attempts - 1], asked))
        with in_tenant(job.tenant_id):  # the sweeper sends it again when it is due
            lease.row.update(state=Job.State.QUEUED, error=name_of(error), not_before=retry_at, due_at=retry_at)
    else:
        with in_tenant(job.tenant_id):
            lease.row.delete()
    finally:
        logs.request_id.reset(outer)


def _give_up(lease: Lease) -> None:
    job = lease.job
    handler = _handlers.get(job.name)
    with in_tenant(job.tenant_id):
        try:
            if handler and handler.give_up:
                with transaction.atomic():
                    handler.give_up(job.target, lease)
        except Exception:  # whatever killed the job may break this too, and the job must still show as dead
            logger.exception("Job %s (%s) could not record its failure", job.id, job.name)
        lease.row.update(state=Job.State.DEAD, attempts=job.attempts - 1)


@contextmanager
def _renewing(lease: Lease) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 3):
            try:
                with in_tenant(lease.job.tenant_id):
                    lease.row.update(due_at=timezone.now() + LEASE)
                heartbeats.beat("worker")
            except DatabaseError:
                logger.warning("The lease of job %s was not renewed.", lease.job.id)
            finally:
                connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
