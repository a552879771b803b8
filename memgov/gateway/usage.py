"""Counts how much each entry is used, from the manifests. A replay does not count as a reader."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import connection

BATCH = 20_000  # manifests, in one run

_SERVED = """
    SELECT served.entry AS entry_id, served.version, m.reader_id, m.user_id,
           count(*) AS count, min(m.created_at) AS created_at, max(m.created_at) AS last_at
    FROM {manifests} m
    CROSS JOIN unnest(m.entries, m.versions) AS served (entry, version)
    JOIN store_entry e ON e.id = served.entry
    JOIN tenancy_principal reader ON reader.id = m.reader_id AND reader.kind <> 'process'
    WHERE {which}
    GROUP BY 1, 2, 3, 4
"""
_TALLY = f"""
    WITH taken AS (
        UPDATE gateway_manifest SET tallied = true
        WHERE id IN (SELECT id FROM gateway_manifest WHERE NOT tallied LIMIT {BATCH} FOR UPDATE SKIP LOCKED)
        RETURNING *
    )
    INSERT INTO gateway_tally AS t (entry_id, version, reader_id, user_id, count, created_at, last_at, id)
    SELECT *, gen_random_uuid() FROM ({_SERVED.format(manifests="taken", which="true")}) s ORDER BY 1, 2, 3, 4
    ON CONFLICT ON CONSTRAINT one_tally DO UPDATE SET count = t.count + excluded.count,
        created_at = least(t.created_at, excluded.created_at), last_at = greatest(t.last_at, excluded.last_at)
"""
_READS = f"""(
    SELECT entry_id, version, reader_id, user_id, count, created_at, last_at FROM gateway_tally
    UNION ALL {_SERVED.format(manifests="gateway_manifest", which="NOT m.tallied")}
) reads"""
_USAGE = f"""
    SELECT entry_id, reader_id, user_id, reader.kind = 'agent', sum(count)::bigint, max(last_at)
    FROM {_READS} JOIN tenancy_principal reader ON reader.id = reader_id
    WHERE entry_id = ANY(%(ids)s) GROUP BY 1, 2, 3, 4
"""
_READERS = f"""
    SELECT version, CASE WHEN reader.kind = 'agent' THEN reader.handle END,
           CASE WHEN reader.kind = 'agent' THEN person.handle ELSE reader.handle END,
           sum(count)::bigint, min(reads.created_at), max(last_at)
    FROM {_READS} JOIN tenancy_principal reader ON reader.id = reader_id
    LEFT JOIN tenancy_principal person ON person.id = user_id
    WHERE entry_id = %(entry)s AND version = COALESCE(%(version)s, version)
    GROUP BY 1, 2, 3 ORDER BY 1, 5, 2, 3
"""
_TIMES_SERVED = f"""
    SELECT sum(count)::bigint FROM {_READS} JOIN unnest(%s::uuid[], %s::int[]) wanted (entry_id, version)
    USING (entry_id, version) WHERE entry_id = ANY(%s) GROUP BY entry_id ORDER BY 1 DESC LIMIT 1
"""
_SERVED_TO = f"""
    SELECT entry_id, scope_id, sum(count)::bigint FROM {_READS} JOIN store_entry ON store_entry.id = entry_id
    WHERE reader_id = %(reader)s GROUP BY 1, 2 ORDER BY 3 DESC, 1
"""


@dataclass(frozen=True)
class Use:
    reader: UUID
    user: UUID | None
    by_agent: bool
    count: int
    last_at: datetime


@dataclass
class Usage:
    """Sums up the reads of every version of one entry."""

    uses: list[Use] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(use.count for use in self.uses)

    @property
    def last_at(self) -> datetime | None:
        return max((use.last_at for use in self.uses), default=None)


def tally_manifests() -> None:
    with connection.cursor() as sql:
        sql.execute(_TALLY)


def usage_of(entry_ids: Iterable[UUID]) -> dict[UUID, Usage]:
    """Returns each entry's usage up to the latest read, whether or not that read has been tallied yet."""
    found: dict[UUID, Usage] = defaultdict(Usage)
    with connection.cursor() as sql:
        sql.execute(_USAGE, {"ids": list(entry_ids)})
        for entry_id, *use in sql.fetchall():
            found[entry_id].uses.append(Use(*use))
    return found


@dataclass(frozen=True)
class Reader:
    version: int
    agent: str | None  # None when a person read it themselves
    user: str | None
    reads: int
    first_at: datetime
    last_at: datetime


def readers_of(entry_id: UUID, version: int | None) -> list[Reader]:
    """Returns who was served an entry and how often. The counts outlast the manifests that they came from."""
    with connection.cursor() as sql:
        sql.execute(_READERS, {"entry": entry_id, "version": version})
        return [Reader(*row) for row in sql.fetchall()]


def times_served(versions: dict[UUID, int]) -> int:
    """Returns how often the most served of these entry versions has been served."""
    with connection.cursor() as sql:
        sql.execute(_TIMES_SERVED, [list(versions), list(versions.values()), list(versions)])
        return int((sql.fetchone() or [0])[0])


def served_to(reader_id: UUID) -> list[tuple[UUID, UUID, int]]:
    """Returns (entry id, scope id, count) for all that this reader was served, most often first."""
    with connection.cursor() as sql:
        sql.execute(_SERVED_TO, {"reader": reader_id})
        return list(sql.fetchall())
