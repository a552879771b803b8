from django.db import transaction

from audit.actions import record
from memgov.core.tenant import current_tenant_id, in_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import PUBLISHER, SYSTEM, Principal, Tenant


@transaction.atomic
def ensure_tenant(name: str) -> tuple[Tenant, bool]:
    """The tenant, locked so that two fleet files are applied one after the other, and whether it is new."""
    tenant, created = Tenant.objects.select_for_update(no_key=True).get_or_create(name=name)
    if created:
        with in_tenant(tenant.id):
            for handle in (PUBLISHER, SYSTEM):
                Principal.objects.create(handle=handle, kind=Principal.Kind.PROCESS)
            record("tenant.created", None, actor=Actor.process())
    return tenant, created


def lock_tenant() -> Tenant:
    """Changes to people and policies take turns. Take it before any scope's lock."""
    return Tenant.objects.select_for_update(no_key=True).get(id=current_tenant_id())
