"""Tracks which tenant the current transaction works for. Row-level security reads it from the connection."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, InternalError, OperationalError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from memgov.core import prepared, shares

TENANT_SQL = "NULLIF(current_setting('memgov.tenant', true), '')::bigint"
LOCK_TIMEOUT = "15s"
_MARK = 0x6D656D67  # "memg". Each transaction shares an advisory lock on its tenant, only so that it can be seen.
_ENTER = f"""
    SELECT set_config('memgov.tenant', %s, true), set_config('lock_timeout', %s, true),
        pg_advisory_xact_lock_shared({_MARK}, %s::int)
"""
_OPEN = f"""
    SELECT virtualtransaction FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {_MARK} AND objid = %s::int AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""

_tenant: ContextVar[int | None] = ContextVar("tenant", default=None)


class NoTenant(RuntimeError):
    """A query ran outside `in_tenant`. Row-level security alone would hide the mistake behind an empty result."""


def current_tenant_id() -> int:
    tenant_id = _tenant.get()
    if tenant_id is None:
        raise NoTenant("This needs a tenant: run it inside `with in_tenant(tenant.id):`.")
    return tenant_id


@contextmanager
def in_tenant(tenant_id: int) -> Iterator[None]:
    """Opens a transaction, or a savepoint, that sees only one tenant's rows."""
    shares.give_way()  # every job comes here between its steps
    outer = _tenant.get()
    reset = _tenant.set(tenant_id)
    try:
        with transaction.atomic():
            _set_database_tenant(tenant_id)
            yield
            # A released savepoint keeps its settings; one that is rolled back undoes them itself.
            if outer != tenant_id and connection.savepoint_ids and not connection.needs_rollback:
                _set_database_tenant(outer)
    except InternalError as error:
        # The driver raises it, with no code from the server, when a pooler reports a lost server during a commit.
        if getattr(error.__cause__, "sqlstate", "") is None:
            raise OperationalError("The connection to the database was lost.") from error
        raise
    finally:
        _tenant.reset(reset)


def ensure_tenant(tenant_id: int) -> AbstractContextManager[None]:
    """Does as `in_tenant`, unless the caller is in that tenant already."""
    return nullcontext() if _tenant.get() == tenant_id else in_tenant(tenant_id)


def _set_database_tenant(tenant_id: int | None) -> None:
    prepared.run(_ENTER, str(tenant_id or ""), LOCK_TIMEOUT, tenant_id or 0)


def open_transactions(tenant_id: int) -> set[str]:
    """Names the transactions that other connections have open in a tenant."""
    return {name for (name,) in prepared.run(_OPEN, tenant_id)}


def tenant_tables() -> list[str]:
    return [
        model._meta.db_table
        for model in apps.get_models()
        if any(field.name == "tenant_id" for field in model._meta.fields)
    ]


@cache
def _tenant_table_pattern() -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(tenant_tables())})\b")


def _require_tenant(execute: Callable[..., Any], sql: str, *args: Any) -> Any:
    if _tenant.get() is None and _tenant_table_pattern().search(sql):
        current_tenant_id()
    return execute(sql, *args)


def guard_connection(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.alias == DEFAULT_DB_ALIAS and _require_tenant not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _require_tenant)
