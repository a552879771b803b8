"""Deletes the demo company. No other tenant can be deleted, since its log and receipts are evidence."""

from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import OperationalError, connections, transaction

from memgov.cli.demo.build import TENANT
from memgov.cli.output import CannotRun
from memgov.console.middleware import TENANT as SESSION_TENANT
from memgov.core.home import Home
from memgov.core.tenant import in_tenant, tenant_tables
from memgov.tenancy.models import Principal, Tenant


def find_demo() -> Tenant:
    """Returns the demo tenant, and refuses one that somebody else named demo."""
    tenant = Tenant.objects.filter(name=TENANT).first()
    if tenant is None:
        raise CannotRun("There is no demo here.")
    with in_tenant(tenant.id):
        if not Principal.objects.filter(handle="docs-assistant", kind=Principal.Kind.AGENT).exists():
            raise CannotRun("The tenant demo was not made by `memgov up --demo`, so it stays.")
    if not settings.DATABASE_OWNER_URL:
        raise CannotRun("Only the database's owner can remove it: set DATABASE_OWNER_URL.")
    return tenant


def remove(tenant: Tenant) -> None:
    try:
        _delete_rows(tenant.id)
    except OperationalError:
        raise CannotRun("The database was busy, and nothing was removed. Try again, or stop memgov first.") from None
    for session in Session.objects.iterator():
        if session.get_decoded().get(SESSION_TENANT) == tenant.id:
            session.delete()
    Home.current().demo_removed.touch()


def _delete_rows(tenant_id: int) -> None:
    """Deletes a tenant's rows as the database's owner, who alone can suspend the log's triggers for a transaction."""
    guarded = [model._meta.db_table for model in apps.get_models() if getattr(model._meta, "triggers", None)]
    with transaction.atomic(using="owner"), connections["owner"].cursor() as sql:
        sql.execute("SET LOCAL lock_timeout = '15s'")
        for table in guarded:
            sql.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        people = "SELECT id FROM tenancy_principal WHERE tenant_id = %s"
        sql.execute(f"DELETE FROM mfa_authenticator WHERE user_id IN ({people})", [tenant_id])
        for table in tenant_tables():
            sql.execute(f"DELETE FROM {table} WHERE tenant_id = %s", [tenant_id])
        sql.execute("DELETE FROM tenancy_tenant WHERE id = %s", [tenant_id])
        sql.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for table in guarded:
            sql.execute(f"ALTER TABLE {table} ENABLE TRIGGER USER")
