"""Splits a list into pages, oldest first. A cursor is a position, so rows that arrive meanwhile shift nothing."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet

from memgov.core.errors import Invalid

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Page(Generic[M]):
    items: list[M]
    next_cursor: str | None


def cursor_at(*position: object) -> str:
    return base64.urlsafe_b64encode("|".join(map(str, position)).encode()).decode()


def position_of(cursor: str, *kinds: Callable[[str], Any]) -> list[Any]:
    try:
        return [
            kind(part) for kind, part in zip(kinds, base64.urlsafe_b64decode(cursor).decode().split("|"), strict=True)
        ]
    except (ValueError, OverflowError):
        raise Invalid.field("cursor", "Must be the next_cursor of an earlier page of this list.") from None


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def page(
    rows: QuerySet[M], *, limit: int, cursor: str | None, by: Literal["created_at", "version"] = "created_at"
) -> Page[M]:
    if cursor:
        position, last = position_of(cursor, *((moment, UUID) if by == "created_at" else (int, int)))
        rows = rows.filter(Q(**{f"{by}__gt": position}) | Q(**{by: position, "pk__gt": last}))
    items = list(rows.order_by(by, "pk")[: limit + 1])
    if len(items) <= limit:
        return Page(items, None)
    return Page(items[:limit], cursor_at(getattr(items[limit - 1], by), items[limit - 1].pk))


def slice_of(rows: Sequence[M], *, limit: int, cursor: str | None) -> Page[M]:
    """Returns one page of a list that is already in memory. The cursor is the id of the next row."""
    ids = [str(row.pk) for row in rows]
    if cursor and cursor not in ids:
        raise Invalid.field("cursor", "Must be the next_cursor of an earlier page of this list.")
    start = ids.index(cursor) if cursor else 0
    return Page(list(rows[start : start + limit]), next(iter(ids[start + limit :]), None))
