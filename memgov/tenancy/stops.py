"""Records revoked tokens, pauses and deactivations in the ledger, so that a restore cannot undo them."""

from uuid import UUID

from django.utils import timezone

from memgov.core import jobs, ledger
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.tenancy.models import Principal

NOTE = "ledger.note"


def record_stops(principal: Principal) -> None:
    jobs.run_after_commit(NOTE, principal.id)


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
