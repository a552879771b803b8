"""Takes row locks, which time out. docs/architecture.md gives the order in which to take them."""

from collections.abc import Iterable
from typing import TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)


def lock(rows: QuerySet[M], ids: Iterable[UUID]) -> dict[UUID, M]:
    """Locks the rows, lowest id first, and returns them as they are now."""
    wanted = set(ids)
    # Two statements: after waiting for a lock, PostgreSQL drops a joined row whose foreign key has changed.
    bare = rows.model._base_manager.filter(pk__in=wanted).order_by("pk")
    list(bare.select_for_update(no_key=True).values_list("pk"))
    return {row.pk: row for row in rows.filter(pk__in=wanted)}
