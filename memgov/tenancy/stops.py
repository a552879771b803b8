"""Notes in the ledger who has been stopped: their revoked tokens, a pause, a deactivation."""

from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from memgov.core import jobs, ledger
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.tenancy.models import Principal

NOTE = "ledger.note"


def note_stops(principal: Principal) -> None:
    """Before the caller is answered. It is a job, so a ledger that cannot be written never holds up a kill switch."""
    transaction.on_commit(partial(jobs.run, principal.tenant_id, jobs.enqueue(NOTE, principal.id)), robust=True)


def write_note(principal_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        principal = lock(Principal.objects.all(), [principal_id])[principal_id]  # so that the last line is the latest
        ledger.append(
            type="stops",
            at=timezone.now().isoformat(),
            tenant=principal.tenant_id,
            principal=principal.id,
            paused=principal.paused_at is not None,
            active=principal.is_active,
            revoked=list(principal.tokens.exclude(revoked_at=None).values_list("id", flat=True)),
        )
