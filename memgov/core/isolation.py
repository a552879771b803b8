"""Sets up the row-level security and the grants by which the database keeps tenants apart."""

from django.db import connections
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.utils import truncate_name
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState

from memgov.core.tenant import TENANT_SQL


class Isolate(Operation):
    """Turns on row-level security and keeps foreign keys within a tenant. Run it again when a model gains one."""

    reversible = False

    def __init__(self, *models: str) -> None:
        self.models = models

    def describe(self) -> str:
        return f"Isolate tenants in {', '.join(self.models)}"

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        """Django's picture of the models does not change."""

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for name in self.models:
            options = to_state.apps.get_model(app_label, name)._meta
            table = options.db_table
            schema_editor.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
            schema_editor.execute(f"DROP POLICY IF EXISTS tenant ON {table}")
            schema_editor.execute(f"CREATE POLICY tenant ON {table} USING (tenant_id = {TENANT_SQL})")
            for field in options.fields:
                if not field.is_relation:
                    continue
                # Plain foreign keys ignore policies, so each gets a twin that includes the tenant.
                target = field.related_model._meta.db_table
                twin = truncate_name(f"{table}_{field.column}_same_tenant", 63)
                schema_editor.execute(f"CREATE UNIQUE INDEX IF NOT EXISTS {target}_tenant ON {target} (tenant_id, id)")
                schema_editor.execute(
                    f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {twin}, ADD CONSTRAINT {twin} "
                    f"FOREIGN KEY (tenant_id, {field.column}) REFERENCES {target} (tenant_id, id) "
                    "DEFERRABLE INITIALLY DEFERRED"
                )


def grant_rows_to_runtime_role() -> None:
    """Grants the runtime role row privileges only, so it cannot truncate, drop a trigger or switch a policy off."""
    with connections["default"].cursor() as cursor:
        cursor.execute("SELECT quote_ident(current_user)")
        (role,) = cursor.fetchone()
    with connections["owner"].cursor() as cursor:
        for table in connections["owner"].introspection.django_table_names(only_existing=True):
            cursor.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {role}")
        cursor.execute("SELECT quote_ident(current_schema())")
        cursor.execute(f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA {cursor.fetchone()[0]} TO {role}")
        cursor.execute(f"GRANT SELECT ON django_migrations TO {role}")


def runtime_role_is_bound() -> bool:
    """Says whether row-level security binds the runtime role. A superuser, BYPASSRLS role or table owner escapes it."""
    with connections["default"].cursor() as cursor:
        cursor.execute("SELECT row_security_active(%s)", ["core_job"])
        return bool(cursor.fetchone()[0])
