"""The job that finishes an erasure. Each round commits, so it can stop anywhere and start again."""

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

_OPEN = """
    SELECT pid, xact_start FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
"""


class StillBusy(Exception):
    """Something kept writing, or kept a transaction open."""


def destroy(erasure_id: UUID, lease: jobs.Lease) -> None:
    sweep(lease.job.tenant_id, erasure_id)


def sweep(tenant_id: int, erasure_id: UUID) -> None:
    for _ in range(ROUNDS):
        _outwait()
        with in_tenant(tenant_id):
            if _round(erasure_id):
                return
    raise StillBusy


def _outwait() -> None:
    """A transaction that read the text before it was erased may yet write a copy: a vector, a reply or a summary."""
    deadline = time.monotonic() + PATIENCE
    with connection.cursor() as sql:
        sql.execute(_OPEN)
        earlier = set(sql.fetchall())
        while earlier:
            if time.monotonic() > deadline:
                raise StillBusy
            time.sleep(0.02)
            sql.execute(_OPEN)
            earlier &= set(sql.fetchall())


def _round(erasure_id: UUID) -> bool:
    """True once it has found nothing."""
    lock_tenant()
    erasure, actor = Erasure.objects.get(id=erasure_id), Actor.process()
    if erasure.state == Erasure.State.DESTROYED:
        return True
    found = ErasurePlan.of(erasure)
    widen(found, derived=erasure.takes_derived)
    if any(place.holding(found).exists() for place in READABLE):
        scopes = widen_and_lock(found, derived=erasure.takes_derived)
        erasure.counts = {name: number + erasure.counts[name] for name, number in count(found).items()}
        make_unreadable(found, scopes, actor=actor)
    elif vectors := INDEX.clear(found):
        erasure.counts["vectors"] += vectors
    else:
        _finish(erasure, found, actor)
    erasure.found = found.as_json()
    erasure.save()
    return erasure.state == Erasure.State.DESTROYED


def _finish(erasure: Erasure, found: ErasurePlan, actor: Actor) -> None:
    if (subject := erasure.subject) and not subject.is_unnamed:
        subject.ref = f"{erased_ref(subject.ref)}:{subject.id}"
        subject.save(update_fields=["ref"])
    erasure.state, erasure.destroyed_at = Erasure.State.DESTROYED, timezone.now()
    erasure.readers = agents_that_read(found)
    record("erasure.destroyed", erasure, actor=actor, of=erasure.of, counts=erasure.counts)
    send_webhook("erasure.destroyed", erasure=str(erasure.id), agents=[each["agent"] for each in erasure.readers])
