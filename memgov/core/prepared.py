"""Builds hot queries once per process and plans them once per connection, as that costs more than running them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet, UUIDField
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

M = TypeVar("M", bound=Model)


def cursor() -> Any:
    """Returns a cursor that binds values on the server, so that plans are kept. Django's own inline the values."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    with database.wrap_database_errors:
        database.ensure_connection()
        return database._prepare_cursor(psycopg.Cursor(database.connection))


def run(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with cursor() as opened:
        opened.execute(sql, values)
        return opened.fetchall() if opened.cursor.pgresult.nfields else []


class Given(Expression):
    """Stands in a query for a value that is given by name each time it runs."""

    def __init__(self, name: str, field: Field | None = None) -> None:
        super().__init__(field or UUIDField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return f"%s::{self.output_field.db_type(connection)}", [self]


class Prepared(Generic[M]):
    """Compiles a queryset once, with any `select_related` and annotations. Each call runs it and caches no result."""

    def __init__(self, build: Callable[[], QuerySet[M]]) -> None:
        self.build = build

    @cached_property
    def _compiled(self) -> tuple[str, Sequence[Any], Callable[[Any], M]]:
        compiler: Any = self.build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns, about = [each[0] for each in compiler.select], compiler.klass_info
        own = slice(about["select_fields"][0], about["select_fields"][-1] + 1)
        names = [column.target.attname for column in columns[own]]
        converters = compiler.get_converters(columns)
        related = get_related_populators(about, compiler.select, DEFAULT_DB_ALIAS)

        def instance(row: Any) -> M:
            (row,) = compiler.apply_converters([row], converters)
            made: M = about["model"].from_db(DEFAULT_DB_ALIAS, names, row[own])
            for each in related:
                each.populate(row, made)
            for name, position in compiler.annotation_col_map.items():
                setattr(made, name, row[position])
            return made

        return sql, parameters, instance

    def __call__(self, **given: Any) -> list[M]:
        sql, parameters, instance = self._compiled
        return list(map(instance, run(sql, *(given[p.name] if isinstance(p, Given) else p for p in parameters))))


@cache
def _insertion(model: type[Model]) -> tuple[str, list[Field]]:
    options: Any = model._meta
    fields = [f for f in options.concrete_fields if not (f.generated or f.has_db_default() or f is options.auto_field)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {options.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})", fields


def insert(rows: Sequence[Model], *, or_update: Sequence[str] = ()) -> None:
    """Inserts rows of one model, reading no database default back. A row whose id is taken gets `or_update` set."""
    if not rows:
        return
    (sql, fields), database = _insertion(type(rows[0])), connections[DEFAULT_DB_ALIAS]
    if or_update:
        columns = (field.column for field in fields if field.name in or_update or field.attname in or_update)
        sql += " ON CONFLICT (id) DO UPDATE SET " + ", ".join(f'"{each}" = excluded."{each}"' for each in columns)
    values = [[field.get_db_prep_save(getattr(row, field.attname), database) for field in fields] for row in rows]
    with cursor() as opened:
        opened.execute(sql, values[0]) if len(values) == 1 else opened.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
