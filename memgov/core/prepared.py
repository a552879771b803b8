"""Builds hot queries once per process and plans them once per connection, as that costs more than running them."""

import json
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, JSONField, Model, QuerySet, UUIDField

M = TypeVar("M", bound=Model)


def cursor() -> Any:
    """Returns a cursor that binds values on the server, so that plans are kept. Django's own inline the values."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    with database.cursor():  # which connects, or replaces a connection that has been lost
        driver = database.connection
    usual, driver.cursor_factory = driver.cursor_factory, psycopg.Cursor
    try:
        return database.cursor()
    finally:
        driver.cursor_factory = usual


def run(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with cursor() as opened:
        opened.execute(sql, values)
        return opened.fetchall() if opened.pgresult.nfields else []


class Values(dict[str, Any]):
    """Collects the values of a statement that is put together from pieces."""

    def add(self, value: Any, cast: str = "timestamptz") -> str:
        """Returns the placeholder that stands for a value."""
        self[name := f"v{len(self)}"] = value
        return f"%({name})b::{cast}"


class Given(Expression):
    """Stands in a query for a value that is given by name each time it runs."""

    def __init__(self, name: str, field: Field | None = None) -> None:
        super().__init__(field or UUIDField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return f"%s::{self.output_field.db_type(connection)}", [self]


class Prepared(Generic[M]):
    """Compiles a queryset once, with its annotations and any `related` row. Each call runs it and caches no result."""

    def __init__(self, build: Callable[[], QuerySet[M]], related: str | None = None) -> None:
        self.build, self.related = build, related

    @cached_property
    def _compiled(self) -> tuple[str, Sequence[Any], Callable[[Any], M]]:
        rows = self.build()
        own, make = _maker(rows.model)
        other: Any = self.related and rows.model._meta.get_field(self.related).related_model
        theirs, make_other = _maker(other) if other else ([], None)
        extra = list(rows.query.annotation_select)
        # A column that is named twice would be selected once, so the related row's id is not asked for again.
        columns = [*own, *(f"{self.related}__{each}" for each in theirs if each != "id"), *extra]
        sql, parameters = rows.values_list(*columns).query.sql_with_params()

        def instance(row: Any) -> M:
            made: M = make(row[: len(own)])
            if self.related and make_other:
                values = iter(row[len(own) :])
                related_id = getattr(made, f"{self.related}_id")
                setattr(
                    made, self.related, make_other([related_id if each == "id" else next(values) for each in theirs])
                )
            vars(made).update(zip(extra, row[len(columns) - len(extra) :], strict=True))
            return made

        return sql, parameters, instance

    def __call__(self, **given: Any) -> list[M]:
        sql, parameters, instance = self._compiled
        return list(map(instance, run(sql, *(given[p.name] if isinstance(p, Given) else p for p in parameters))))


def _maker(model: type[Model]) -> tuple[list[str], Callable[[Sequence[Any]], Any]]:
    """Returns a model's columns, and a function that makes an instance from their values."""
    fields: list[Any] = [each for each in model._meta.get_fields() if each.concrete and not each.many_to_many]
    names, encoded = [each.attname for each in fields], [isinstance(each, JSONField) for each in fields]

    def make(values: Sequence[Any]) -> Any:
        decoded = [
            json.loads(each) if is_json and each else each for each, is_json in zip(values, encoded, strict=True)
        ]
        return model.from_db(DEFAULT_DB_ALIAS, names, decoded)

    return names, make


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
