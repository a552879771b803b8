from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from memgov.store.models import Entry

Files = Iterator[tuple[str, Iterable[str]]]  # each path, with its text in pieces
BATCH = 200


class Version(NamedTuple):
    id: UUID
    version: int


@dataclass
class Served:
    rows: QuerySet[Entry]
    versions: list[Version] = field(default_factory=list)  # of those read so far

    def ids(self, *order: str, **condition: Any) -> list[UUID]:
        return list(self.rows.filter(**condition).order_by(*order).values_list("id", flat=True))

    def batches(self, ids: Sequence[UUID]) -> Iterator[list[Entry]]:
        """Yields the entries in the order of `ids`, without any that has been retired or erased meanwhile."""
        for wanted in (ids[start : start + BATCH] for start in range(0, len(ids), BATCH)):
            found = self.rows.select_related(None).prefetch_related("scope", "writer").in_bulk(wanted)
            self.versions += [Version(each.id, each.version) for each in found.values()]
            yield [found[each] for each in wanted if each in found]

    def entries(self, ids: Sequence[UUID]) -> Iterator[Entry]:
        return (entry for batch in self.batches(ids) for entry in batch)
