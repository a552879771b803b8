from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from memgov.interchange.bases import Version, mark_of
from memgov.store.models import Entry

Files = Iterator[tuple[str, Iterable[str]]]  # each path, with its text in pieces
BATCH = 200


@dataclass
class Served:
    rows: QuerySet[Entry]
    versions: list[Version] = field(default_factory=list)  # of those read so far
    files: dict[str, list[Version]] = field(default_factory=dict)  # what each file holds, by its mark

    def mark(self, versions: Sequence[Version]) -> str:
        """Notes that a file holds these versions, and returns the mark by which an import finds them."""
        self.files[mark := mark_of(versions)] = list(versions)
        return mark

    def whole(self, entry: Entry) -> list[str]:
        self.mark([Version(entry.id, entry.version)])
        return [entry.text]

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
