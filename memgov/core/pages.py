"""Pages of a list, oldest first. The cursor is a position, so rows that arrive meanwhile shift nothing."""

import base64
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from memgov.core.errors import Invalid

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Page(Generic[M]):
    items: list[M]
    next_cursor: str | None


def page(rows: QuerySet[M], *, limit: int, cursor: str | None, by: str = "created_at") -> Page[M]:
    try:
        if cursor:
            position, last = base64.urlsafe_b64decode(cursor).decode().split("|")
            rows = rows.filter(Q(**{f"{by}__gt": position}) | Q(**{by: position, "pk__gt": last}))
    except (ValueError, ValidationError):
        raise Invalid.field("cursor", "Must be the next_cursor of an earlier page of this list.") from None
    items: list[Any] = list(rows.order_by(by, "pk")[: limit + 1])
    if len(items) <= limit:
        return Page(items, None)
    end = items[limit - 1]
    return Page(items[:limit], base64.urlsafe_b64encode(f"{getattr(end, by)}|{end.pk}".encode()).decode())
