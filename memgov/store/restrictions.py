"""Records tenants' settings, scopes' policies and quarantines in the ledger, so that a restore cannot loosen them."""

from uuid import UUID

from django.utils import timezone

from memgov.core import jobs, ledger
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.store.models import Entry, Scope
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor

NOTE_TENANT, NOTE_POLICY, NOTE_QUARANTINE = "ledger.tenant", "ledger.policy", "ledger.quarantine"
_SETTINGS: tuple[str, ...] = ("is_active", "quorum", "self_approval", "require", "main_only", "restricted", "contacts")
_SETTINGS += ("each_team", "confirm_hours", "allowed_contacts")


def record_tenant() -> None:
    jobs.run_after_commit(NOTE_TENANT, Actor.process().id)  # a job needs an id, and a tenant's is a number


def record_policy(scope: Scope) -> None:
    jobs.run_after_commit(NOTE_POLICY, scope.id)


def record_quarantine(entry: Entry) -> None:
    jobs.run_after_commit(NOTE_QUARANTINE, entry.id)


def note_tenant(_: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        tenant = lock_tenant()
        held = {name: getattr(tenant, name) for name in ("contacts", "allowed_contacts", "outbound_hosts", "sign_in")}
        ledger.append(type="tenant", at=timezone.now(), tenant=tenant.id, **held)


def note_policy(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        scope = lock(Scope.objects.all(), [scope_id])[scope_id]  # so that the last line is the latest
        held = {name: getattr(scope, name) for name in (*_SETTINGS, "writer_id", "rollback_owner_id")}
        grants = list(scope.grants.values_list("principal", "right"))
        ledger.append(type="policy", at=timezone.now(), tenant=scope.tenant_id, scope=scope.id, grants=grants, **held)


def note_quarantine(entry_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        lock(Scope.objects.all(), [Entry.with_erased.get(id=entry_id).scope_id])
        is_on = Entry.with_erased.get(id=entry_id).quarantined_at is not None
        ledger.append(type="quarantine", at=timezone.now(), tenant=lease.job.tenant_id, entry=entry_id, on=is_on)
