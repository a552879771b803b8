from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import connection

from memgov.core.errors import Forbidden, NotFound
from memgov.core.inputs import parse_id
from memgov.core.pages import cursor_at, moment, position_of
from memgov.gateway.visibility import may_read
from memgov.store.models import Entry, Scope
from memgov.store.queries import Subjects, answers_for, may_see, oversees_entry
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Role

_READS = """
    SELECT m.created_at, m.id, served.version,
           CASE WHEN reader.kind = 'agent' THEN reader.handle END,
           CASE WHEN reader.kind = 'agent' THEN person.handle ELSE reader.handle END
    FROM gateway_manifest m
    CROSS JOIN unnest(m.entries, m.versions) AS served (entry, version)
    JOIN tenancy_principal reader ON reader.id = m.reader_id AND reader.kind <> 'process'
    LEFT JOIN tenancy_principal person ON person.id = m.user_id
    WHERE m.created_at >= %(at)s AND m.entries @> ARRAY[%(entry)s::uuid] AND served.entry = %(entry)s
      AND (%(version)s::int IS NULL OR served.version = %(version)s)
      AND (m.created_at, m.id, served.version) > (%(at)s, %(manifest)s::uuid, %(after)s)
    ORDER BY 1, 2, 3 LIMIT %(limit)s
"""


@dataclass(frozen=True)
class Read:
    at: datetime
    manifest: UUID
    version: int
    agent: str | None  # None when a person read it themselves
    user: str | None


def may_trace(scope: Scope, *, actor: Actor) -> bool:
    if scope.is_governed and actor.has_role(Role.AUDITOR, Role.COMPLIANCE):
        return True
    return answers_for(scope, actor)


def may_trace_entry(entry: Entry, *, actor: Actor) -> bool:
    return may_trace(entry.scope, actor=actor) or oversees_entry(entry, actor)


def access_traced_entry(entry_id: str | UUID, *, actor: Actor) -> Entry:
    entry = Entry.objects.select_related("scope").filter(id=parse_id(entry_id, "entry")).first()
    if entry and may_trace_entry(entry, actor=actor):
        return entry
    if entry and may_read(entry.scope, actor=actor) and may_see(entry, actor, Subjects.ANY):
        raise Forbidden(
            "not_answerable", "Who read an entry is shown to those who answer for its scope, and to auditors."
        )
    raise NotFound("entry")


def reads_of(entry: Entry, *, version: int | None, limit: int, cursor: str | None) -> tuple[list[Read], str | None]:
    """Returns a page of an entry's reads, oldest first and without replays, and the cursor of the next page."""
    at, manifest, after = position_of(cursor, moment, UUID, int) if cursor else (entry.created_at, UUID(int=0), 0)
    position = {"at": at, "manifest": manifest, "after": after}
    with connection.cursor() as sql:
        sql.execute(_READS, {**position, "entry": entry.id, "version": version, "limit": limit + 1})
        reads = [Read(*row) for row in sql.fetchall()]
    if len(reads) <= limit:
        return reads, None
    last = reads[limit - 1]
    return reads[:limit], cursor_at(last.at, last.manifest, last.version)


def all_reads_of(entry: Entry, *, version: int | None) -> Iterator[Read]:
    cursor: str | None = ""
    while cursor is not None:
        reads, cursor = reads_of(entry, version=version, limit=5000, cursor=cursor)
        yield from reads
