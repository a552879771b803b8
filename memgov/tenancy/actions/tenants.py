from django.db import transaction

from audit.actions import record
from memgov.core.tenant import current_tenant_id, in_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import PUBLISHER, SYSTEM, Principal, Tenant


@transaction.atomic
def ensure_tenant(name: str) -> tuple[Tenant, bool]:
    """Returns the tenant and whether it is new. It is locked, so that two fleet files are applied in turn."""
    tenant, created = Tenant.objects.select_for_update(no_key=True).get_or_create(name=name)
    if created:
        with in_tenant(tenant.id):
            for handle in (PUBLISHER, SYSTEM):
                Principal.objects.create(handle=handle, kind=Principal.Kind.PROCESS)
            record("tenant.created", None, actor=Actor.process())
    return tenant, created


def lock_tenant() -> Tenant:
    """Locks the tenant, so that changes to people and policies take turns. Call it before locking any scope."""
    return Tenant.objects.select_for_update(no_key=True).get(id=current_tenant_id())
