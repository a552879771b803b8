"""Brings a scope's stored index up to date with its entries, a batch at a time, and takes erased entries out of it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import zip_longest
from typing import Any
from uuid import UUID

import numpy as np
from psycopg.types.json import Jsonb

from memgov.core import prepared
from memgov.core.tenant import in_tenant
from memgov.store import vectors
from memgov.store.actions.scopes import lock_scope
from memgov.store.embedder import OFF, Embedder
from memgov.store.models import Entry, IndexRow, Posting, StoredIndex, TermCount
from memgov.store.search.items import TERM, Item, items_of, term_weight

BATCH = 250  # entries in one transaction, which an erasure may have to wait for
USUAL_LENGTH = 15  # terms; it stands in for the mean while an index is empty

Spans = dict[tuple[UUID, int], datetime | None]  # when each version stopped holding

_ADD_ROW = """
    INSERT INTO store_indexrow (index_id, entry_id, version, held_from, held_until, is_window, is_open, terms, passage,
        embedding)
    VALUES (%s, %s, %s, %s, %s::timestamptz, %s, %s, %s, %s::jsonb, %b::real[]) RETURNING id
"""
_POSTINGS = "unnest(%b::int8[], %b::bool[], %b::int8[], %b::int2[]) given (term, is_current, row_id, weight)"
_POST = f"INSERT INTO store_posting (index_id, term, is_current, row_id, weight) SELECT %s, * FROM {_POSTINGS}"
_UNPOST = f"""
    DELETE FROM store_posting WHERE ctid = ANY(ARRAY(
        SELECT (
            SELECT ctid FROM store_posting p
            WHERE index_id = %s AND (p.term, p.is_current, p.row_id) = (given.term, given.is_current, given.row_id)
        ) FROM {_POSTINGS}
    ))
"""
_COUNT = """
    INSERT INTO store_termcount AS counts (index_id, term, rows) SELECT %s, * FROM unnest(%b::int8[], %b::int4[])
    ON CONFLICT (index_id, term) DO UPDATE SET rows = counts.rows + excluded.rows
"""


def update_index(tenant_id: int, scope_id: UUID, embedder: Embedder | None) -> Iterator[int]:
    """Indexes what has changed up to now, and yields the size of each batch once it is committed."""
    general = Entry.with_erased.filter(scope=scope_id, subject=None).order_by("change_seq")
    with in_tenant(tenant_id):
        lock_scope(scope_id)  # so that no write with a lower number is yet to commit
        end = general.values_list("change_seq", flat=True).last() or 0
        stored = StoredIndex.objects.get_or_create(scope_id=scope_id, model=embedder.name if embedder else OFF)[0]
    while stored.change_seq < end:
        with in_tenant(tenant_id):
            waiting = general.filter(change_seq__gt=stored.change_seq, change_seq__lte=end)
            # Entries from before changes were numbered all have 0, so a batch must not end among equals.
            last = max(waiting.values_list("change_seq", flat=True)[:BATCH], default=end)
            cold = dict(waiting.filter(change_seq__lte=last).values_list("id", "cold_at"))
            stored = _update_batch(stored, cold, last, embedder)
        yield len(cold)
    with in_tenant(tenant_id):
        scope = lock_scope(scope_id)
        if not stored.is_ready and StoredIndex.objects.filter(scope=scope, is_ready=True).exists():
            scope.move_head()  # replays and comparisons have had to go by keywords, and must be made again
        scope.move_marks()  # so that each process drops from its cache what is now indexed
        StoredIndex.objects.filter(id=stored.id).update(is_ready=True)


def _update_batch(
    seen: StoredIndex, cold: dict[UUID, datetime | None], last: int, embedder: Embedder | None
) -> StoredIndex:
    rows = IndexRow.objects.filter(index_id=seen.id, entry_id__in=cold).defer("embedding", "passage")
    spans, held = _spans(cold), list(rows)
    new = _versions(spans.keys() - {(row.entry_id, row.version) for row in held})
    items = items_of(new, seen.scope_id, embedder)  # this may embed, so it comes before the lock
    stored = StoredIndex.objects.select_for_update().get(id=seen.id)
    if stored.change_seq != seen.change_seq:  # somebody else has done this batch
        return stored
    # An erasure may have come in between. It takes its entries' rows itself.
    erased = set(Entry.with_erased.filter(id__in=cold, erased_at__isnull=False).values_list("id", flat=True))
    held = [row for row in held if row.entry_id not in erased]
    ended = [row for row in held if row.held_until != spans[row.entry_id, row.version]]
    _post(stored, ended, -1)
    for row in ended:
        row.held_until = spans[row.entry_id, row.version]
    IndexRow.objects.bulk_update(ended, ["held_until"])
    _post(stored, [*ended, *_add_rows(stored, [each for each in items if each.entry.id not in erased], spans)], +1)
    stored.change_seq = last
    stored.save()
    return stored


def _spans(cold: dict[UUID, datetime | None]) -> Spans:
    history = Entry.history.filter(id__in=cold).order_by("id", "version")
    versions, spans = list(history.values_list("id", "version", "updated_at", "retired")), Spans()
    for (entry_id, version, _, is_retired), following in zip_longest(versions, versions[1:]):
        ends = [cold[entry_id], following[2] if following and following[0] == entry_id else None]
        if not is_retired:
            spans[entry_id, version] = min(filter(None, ends), default=None)
    return spans


def _versions(wanted: Collection[tuple[UUID, int]]) -> list[Any]:
    rows = Entry.history.filter(id__in={each[0] for each in wanted}, version__in={each[1] for each in wanted})
    needed = rows.only("id", "version", "updated_at", "kind", "key", "section", "text", "audience", "main_only")
    return [row for row in needed.order_by("history_id") if (row.id, row.version) in wanted]


def _add_rows(stored: StoredIndex, items: Sequence[Item], spans: Spans) -> Iterator[IndexRow]:
    with vectors.cursor() as sql:
        for item in items:
            entry, passage = item.entry, item.passage and Jsonb(asdict(item.passage))
            until, is_open = spans[entry.id, entry.version], not (entry.audience or entry.main_only)
            for number, vector in enumerate(item.vectors or [None]):
                is_window, terms = number > 0, item.terms.tobytes()
                span = [entry.id, entry.version, entry.updated_at, until]
                sql.execute(_ADD_ROW, [stored.id, *span, is_window, is_open, terms, passage, vector])
                yield IndexRow(
                    id=sql.fetchone()[0], held_until=until, is_window=is_window, is_open=is_open, terms=terms
                )


def _post(stored: StoredIndex, rows: Sequence[IndexRow], sign: int) -> None:
    """Adds the rows' postings and counts, or with a `sign` of -1 takes them away. The caller saves `stored`."""
    mean_length = stored.term_count / stored.row_count if stored.row_count else USUAL_LENGTH
    postings, counts = [], Counter[int]()
    for row in (each for each in rows if not each.is_window):
        terms, is_current = np.frombuffer(row.terms, TERM).tolist(), row.held_until is None
        for term, count in Counter(terms).items():
            postings.append((term, is_current, row.id, round(1000 * term_weight(count, len(terms), mean_length))))
            counts[term] += sign * is_current
        stored.row_count += sign * is_current
        stored.term_count += sign * is_current * len(terms)
        stored.open_count += sign * is_current * row.is_open
    if postings:
        prepared.run(_POST if sign > 0 else _UNPOST, stored.id, *map(list, zip(*sorted(postings), strict=True)))
        prepared.run(_COUNT, stored.id, list(counts), list(counts.values()))
        if unused := [term for term, count in counts.items() if count <= 0]:
            TermCount.objects.filter(index_id=stored.id, term__in=unused, rows=0).delete()


def forget(scope_ids: Collection[UUID], entry_ids: Collection[UUID]) -> int:
    """Deletes all that the indexes of some scopes hold of some entries. Returns the number of rows."""
    deleted = 0
    for stored in StoredIndex.objects.filter(scope__in=scope_ids).order_by("id").select_for_update():
        rows = IndexRow.objects.filter(index_id=stored.id, entry_id__in=entry_ids)
        _post(stored, list(rows.defer("embedding", "passage")), -1)
        deleted += rows.delete()[0]
        stored.save()
    return deleted


def drop_index(stored: StoredIndex) -> None:
    lock_scope(stored.scope_id).move_marks()
    index_id = stored.id
    stored.delete()
    for model in (IndexRow, Posting, TermCount):
        model.objects.filter(index_id=index_id).delete()
