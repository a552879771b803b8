"""Finishes an erasure, as a job. Each round commits, so it can stop anywhere and start again."""

import time
from uuid import UUID

from django.utils import timezone

from audit.actions import record
from memgov.core import jobs
from memgov.core.tenant import in_tenant, open_transactions
from memgov.notify.webhooks import send_webhook
from memgov.privacy.clearing import agents_that_read, count, make_unreadable, widen_and_lock
from memgov.privacy.models import Erasure
from memgov.privacy.places import PLACES
from memgov.privacy.plan import ErasurePlan, widen
from memgov.privacy.vectors import late_vectors
from memgov.store.subjects import erased_ref
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor

ROUNDS = 10
PATIENCE = 20  # seconds; after that the job is tried again later


class StillBusy(Exception):
    """Something kept writing, or kept a transaction open."""


def destroy(erasure_id: UUID, lease: jobs.Lease) -> None:
    sweep(lease.job.tenant_id, erasure_id)


def sweep(tenant_id: int, erasure_id: UUID) -> None:
    for _ in range(ROUNDS):
        _wait_for_open_transactions(tenant_id)
        with in_tenant(tenant_id):
            if _sweep_once(erasure_id):
                return
    raise StillBusy


def _wait_for_open_transactions(tenant_id: int) -> None:
    """Waits for the tenant's open transactions, which may yet write a copy of the erased text: a vector or a reply."""
    deadline, earlier = time.monotonic() + PATIENCE, open_transactions(tenant_id)
    while earlier:
        if time.monotonic() > deadline:
            raise StillBusy
        time.sleep(0.02)
        earlier &= open_transactions(tenant_id)


def _sweep_once(erasure_id: UUID) -> bool:
    """Clears whatever is left of the erasure, and returns True once nothing is."""
    lock_tenant()
    erasure, actor = Erasure.objects.get(id=erasure_id), Actor.process()
    if erasure.state == Erasure.State.DESTROYED:
        return True
    plan = ErasurePlan.of(erasure)
    widen(plan, derived=erasure.takes_derived)
    if any(place.holding(plan).exists() for place in PLACES):
        scopes = widen_and_lock(plan, derived=erasure.takes_derived)
        erasure.counts = {name: number + erasure.counts[name] for name, number in count(plan).items()}
        make_unreadable(plan, scopes, actor=actor)
    elif vectors := late_vectors(plan).delete()[0]:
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
