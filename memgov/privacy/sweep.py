"""Finishes an erasure, as a job. Each round commits, so it can stop anywhere and start again."""

import time
from uuid import UUID

from django.db import connection
from django.utils import timezone

from audit.actions import record
from memgov.core import jobs
from memgov.core.tenant import in_tenant
from memgov.notify.webhooks import send_webhook
from memgov.privacy.clearing import agents_that_read, count, make_unreadable, widen_and_lock
from memgov.privacy.models import Erasure
from memgov.privacy.places import INDEX, READABLE
from memgov.privacy.plan import ErasurePlan, widen
from memgov.store.subjects import erased_ref
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor

ROUNDS = 10
PATIENCE = 20  # seconds; after that the job is tried again later

_OPEN_TRANSACTIONS = """
    SELECT pid, xact_start FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
"""


class StillBusy(Exception):
    """Something kept writing, or kept a transaction open."""


def destroy(erasure_id: UUID, lease: jobs.Lease) -> None:
    sweep(lease.job.tenant_id, erasure_id)


def sweep(tenant_id: int, erasure_id: UUID) -> None:
    for _ in range(ROUNDS):
        _wait_for_open_transactions()
        with in_tenant(tenant_id):
            if _sweep_once(erasure_id):
                return
    raise StillBusy


def _wait_for_open_transactions() -> None:
    """Waits for open transactions, which may yet write a copy of the erased text: a vector, reply or summary."""
    deadline = time.monotonic() + PATIENCE
    with connection.cursor() as sql:
        sql.execute(_OPEN_TRANSACTIONS)
        earlier = set(sql.fetchall())
        while earlier:
            if time.monotonic() > deadline:
                raise StillBusy
            time.sleep(0.02)
            sql.execute(_OPEN_TRANSACTIONS)
            earlier &= set(sql.fetchall())


def _sweep_once(erasure_id: UUID) -> bool:
    """Clears whatever is left of the erasure, and returns True once nothing is."""
    lock_tenant()
    erasure, actor = Erasure.objects.get(id=erasure_id), Actor.process()
    if erasure.state == Erasure.State.DESTROYED:
        return True
    plan = ErasurePlan.of(erasure)
    widen(plan, derived=erasure.takes_derived)
    if any(place.holding(plan).exists() for place in READABLE):
        scopes = widen_and_lock(plan, derived=erasure.takes_derived)
        erasure.counts = {name: number + erasure.counts[name] for name, number in count(plan).items()}
        make_unreadable(plan, scopes, actor=actor)
    elif vectors := INDEX.clear(plan):
        erasure.counts["vectors"] += vectors
    else:
        _finish(erasure, plan, actor)
    erasure.found = plan.as_json()
    erasure.save()
    return erasure.state == Erasure.State.DESTROYED


def _finish(erasure: Erasure, plan: ErasurePlan, actor: Actor) -> None:
    if (subject := erasure.subject) and not subject.is_unnamed:
        subject.ref = f"{erased_ref(subject.ref)}:{subject.id}"
        subject.save(update_fields=["ref"])
    erasure.state, erasure.destroyed_at = Erasure.State.DESTROYED, timezone.now()
    erasure.readers = agents_that_read(plan)
    record("erasure.destroyed", erasure, actor=actor, of=erasure.of, counts=erasure.counts)
    send_webhook("erasure.destroyed", erasure=str(erasure.id), agents=[each["agent"] for each in erasure.readers])
