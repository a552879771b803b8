"""What the database itself guarantees."""

import psycopg
import pytest
from django.apps import apps
from django.db import IntegrityError, ProgrammingError, connection

from memgov.core.tenant import NoTenant, tenant_tables
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal, Token
from tests.world import NEW, add

OUTSIDE_ROW_SECURITY = {
    "tenancy_tenant",  # names and settings; signing in looks one up
    "core_counter",
    "core_heartbeat",
    "django_session",
    "django_migrations",
    # Django's admin needs these to exist. memgov stores nothing of a tenant's in them.
    "django_admin_log",
    "django_content_type",
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    # And allauth needs these. They stay empty.
    "socialaccount_socialaccount",
    "socialaccount_socialapp",
    "socialaccount_socialtoken",
    "account_emailaddress",
    "account_emailconfirmation",
}
LAYERS = ["core", "audit", "tenancy", "notify", "store", "gateway", "corrections", "privacy", "api", "slack"]


def test_every_table_but_a_listed_few_has_row_security(owner_sql):
    tables = dict(owner_sql.execute("SELECT tablename, rowsecurity FROM pg_tables WHERE schemaname = 'public'"))
    assert {table for table, secured in tables.items() if not secured} == OUTSIDE_ROW_SECURITY
    assert {table for table, secured in tables.items() if secured} == {*tenant_tables(), "mfa_authenticator"}


def test_the_tests_run_as_a_role_that_owns_nothing_and_bypasses_nothing():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT rolsuper, rolbypassrls, (SELECT count(*) FROM pg_class WHERE relowner = r.oid) "
            "FROM pg_roles r WHERE rolname = current_user"
        )
        assert cursor.fetchone() == (False, False, 0)


def test_raw_sql_sees_one_tenants_rows_or_none(acme, globex, runtime_sql):
    acme.publish(add(NEW))
    for table in tenant_tables():
        assert runtime_sql.execute(f"SELECT FROM {table}").rowcount == 0
        with runtime_sql.transaction():
            runtime_sql.execute("SELECT set_config('memgov.tenant', %s, true)", [str(globex.id)])
            assert runtime_sql.execute(f"SELECT FROM {table} WHERE tenant_id <> %s", [globex.id]).rowcount == 0


@pytest.mark.parametrize(
    "statement",
    [
        "TRUNCATE store_entry CASCADE",
        "ALTER TABLE store_entry DISABLE ROW LEVEL SECURITY",
        "DROP POLICY tenant ON store_entry",
        "ALTER TABLE audit_event DISABLE TRIGGER USER",
    ],
)
def test_the_runtime_role_cannot_switch_protection_off(runtime_sql, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        runtime_sql.execute(statement)


def test_a_query_with_no_tenant_raises(acme):
    with acme.inside():
        lazy = Principal.objects.all()
    for query in (lambda: list(lazy), Entry.history.count, lambda: Scope.objects.update(head=0)):
        with pytest.raises(NoTenant):
            query()


def test_a_nested_tenant_gives_way_to_the_outer_one_however_it_ends(acme, globex):
    def tenants():
        return set(Principal.objects.values_list("tenant_id", flat=True))

    with acme.inside():
        with globex.inside():
            assert tenants() == {globex.id}
        assert tenants() == {acme.id}
        with pytest.raises(KeyError), globex.inside():
            raise KeyError
        assert tenants() == {acme.id}


def test_a_row_cannot_be_written_for_another_tenant(acme, globex):
    with pytest.raises(ProgrammingError, match="row-level security"), acme.inside():
        Principal.objects.create(tenant_id=globex.id, handle="spy", kind="person")


def test_a_foreign_key_cannot_cross_tenants(acme, globex):
    ours, theirs = acme.principal("asha"), globex.principal("asha")
    with pytest.raises(IntegrityError, match="same_tenant"), acme.inside():
        Token.objects.create(principal=theirs, created_by=ours, digest="d")


def test_every_foreign_key_includes_the_tenant_and_points_down(owner_sql):
    paired = set(
        owner_sql.execute(
            "SELECT conrelid::regclass::text, attname FROM pg_constraint "
            "JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[2] WHERE contype = 'f'"
        )
    )
    for model in apps.get_models():
        options = model._meta
        for field in options.fields:
            if field.is_relation and options.db_table in tenant_tables():
                assert (options.db_table, field.column) in paired
                assert LAYERS.index(field.related_model._meta.app_label) <= LAYERS.index(options.app_label)
