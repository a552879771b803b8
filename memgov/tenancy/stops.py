"""Records in the ledger what a principal may no longer do or use, so that a restore cannot give it back."""

import hashlib
from uuid import UUID

from allauth.mfa.models import Authenticator
from django.utils import timezone

from memgov.core import jobs, ledger
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.tenancy.models import Principal

NOTE = "ledger.note"


def record_stops(principal: Principal) -> None:
    jobs.run_after_commit(NOTE, principal.id)


def password_digest(principal: Principal) -> str:
    """Tells one stored password from another. It hashes the salt too, so no guess can be tried against it."""
    return hashlib.sha256(principal.password.encode()).hexdigest()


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
            holds={
                **{name: getattr(principal, name) for name in ("roles", "capabilities", "purposes", "acts_for_anyone")},
                **{
                    name: list(getattr(principal, name).values_list("id", flat=True))
                    for name in ("members", "acts_for")
                },
                "owner": principal.owner_id,
                "stand_in": principal.stand_in_id,
                "writes_reviewed": principal.writes_reviewed,
                "is_staging": principal.is_staging,
                "password": password_digest(principal),
                "identity": principal.identity,
                "authenticators": list(Authenticator.objects.filter(user=principal).values_list("id", flat=True)),
            },
        )
