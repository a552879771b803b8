"""Copies a tenant in the database, which takes a tenth of the time of applying its fleet file again."""

from functools import cache

from django.apps import apps
from django.db import connections

from memgov.core.tenant import tenant_tables


def copy_tenant(original_id, name):
    """Returns the copy's id. Each id in it is derived from the original's, so references follow."""
    with connections["owner"].cursor() as cursor:
        cursor.execute(_statement(original_id), {"name": name})
        return cursor.fetchone()[0]


@cache
def _statement(original_id):
    tenant = apps.get_model("tenancy", "Tenant")
    settings = ", ".join(field.column for field in tenant._meta.fields if field.name not in ("id", "name"))
    parts = [
        f"copy AS (INSERT INTO tenancy_tenant (name, {settings}) "
        f"SELECT %(name)s, {settings} FROM tenancy_tenant WHERE id = {original_id} RETURNING id)"
    ]
    for model in apps.get_models():
        table = model._meta.db_table
        if table in tenant_tables() and model._base_manager.using("owner").filter(tenant_id=original_id).exists():
            fields = [field for field in model._meta.fields if not (field.generated or field is model._meta.auto_field)]
            columns = ", ".join(f'"{field.column}"' for field in fields)
            parts.append(
                f"{table}_rows AS (INSERT INTO {table} ({columns}) SELECT {', '.join(map(_value, fields))} "
                f"FROM {table} t, copy WHERE tenant_id = {original_id} ORDER BY t.id)"
            )
    return f"WITH {', '.join(parts)} SELECT id FROM copy"


def _value(field):
    if field.name == "tenant_id":
        return "copy.id"
    is_id = field.db_type(connections["owner"]) == "uuid"
    return f't."{field.column}"' if not is_id else f'md5(t."{field.column}"::text || copy.id)::uuid'
