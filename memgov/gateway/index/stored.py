"""Asks a scope's stored index for the rows that are nearest to a question, and for those with most of its words."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from memgov.core import prepared
from memgov.core.prepared import Values
from memgov.gateway.index.pools import Statistics
from memgov.store import vectors
from memgov.store.embedder import Embedding
from memgov.store.models import StoredIndex
from memgov.store.pgvector import HNSW_PREFIX
from memgov.store.search.items import Terms, rarity

EXACT_UP_TO = 2000  # rows; a smaller index is read whole, and not through HNSW
POSTINGS_READ = 3000  # for one question, of its rarest terms first
WITHOUT_VECTOR = WITH_FILTER = 10  # how many times as many postings are read in these cases
KEYWORD_SHARE = 0.4  # how many rows come by their words, for each that comes by its vector

# The planner cannot tell how many rows pass a filter, so it is left no other way than by the indexes.
_PLANNING = {
    "enable_seqscan": "off",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": "40000",
    "hnsw.scan_mem_multiplier": "16",
}
_BEGIN = f"""
    SELECT ARRAY(
        SELECT coalesce((SELECT rows FROM store_termcount c WHERE index_id = %s AND c.term = asked.term), 0)
        FROM unnest(%b::int8[]) asked (term)
    ), to_regclass(%s) IS NOT NULL, set_config('hnsw.ef_search', %s, true),
    {", ".join(f"set_config('{name}', '{value}', true)" for name, value in _PLANNING.items())}
"""
_END = "SELECT set_config('enable_seqscan', NULL, true), set_config('plan_cache_mode', NULL, true)"


class Row(NamedTuple):
    entry_id: UUID
    version: int
    written: float
    terms: bytes
    passage: str | None  # as JSON
    cosines: list[float]


@dataclass(frozen=True)
class Ask:
    terms: Terms
    vectors: Sequence[Embedding]
    depth: int  # how many rows each vector brings
    by_meaning_alone: bool = False  # to compare whole texts, where windows and shared words would mislead


@dataclass(frozen=True)
class Where:
    """Says which rows may be found. `condition` is SQL about an entry `e` and its version `v`."""

    condition: str
    values: Values
    is_narrow: bool
    as_of: datetime | None
    excluding: Collection[UUID]

    def sql(self, values: Values) -> str:
        """Returns the condition on a row `r`."""
        if self.as_of:
            moment = values.add(self.as_of)
            span = f"r.held_from <= {moment} AND (r.held_until IS NULL OR r.held_until > {moment})"
            tables = "store_entry e JOIN store_historicalentry v ON v.id = e.id AND v.version = r.version"
        else:
            span, tables = "r.held_until IS NULL", "store_entry e, LATERAL (SELECT e.*) v"
        others = f"r.entry_id NOT IN (SELECT unnest({values.add(list(self.excluding), 'uuid[]')}))"
        return f"{span} AND {others} AND (SELECT {self.condition} FROM {tables} WHERE e.id = r.entry_id)"


def _effort(rows: int) -> float:
    """Returns how much further than usual to search, so that the top ten stay about as exact: 2.5 at a million rows."""
    return float(min(max(rows / 100_000, 1), 10) ** 0.4)


def search(stored: StoredIndex, ask: Ask, where: Where) -> tuple[list[Row], Statistics]:
    dimensions, wanted = len(ask.vectors[0]) if ask.vectors else 0, ask.depth
    effort = 1 if where.is_narrow else _effort(stored.row_count)  # a filter makes the scan go further by itself
    ask, breadth = replace(ask, depth=round(wanted * effort)), round(wanted * effort**2)
    ((holding, has_hnsw, *_),) = prepared.run(
        _BEGIN, stored.id, ask.terms.tolist(), f"{HNSW_PREFIX}{dimensions}", str(min(max(breadth, 40), 1000))
    )
    statistics = Statistics(stored.row_count, stored.term_count, np.array(holding))
    is_exact = stored.row_count <= EXACT_UP_TO or bool(ask.vectors and not has_hnsw)
    while True:
        found, fewest = _find(stored, ask, where, statistics, is_exact=is_exact)
        # A long entry may come by several of its windows. The best stands for it.
        rows = list({(row.entry_id, row.passage): row for row in sorted(found, key=lambda row: row.cosines)}.values())
        if fewest < ask.depth and not is_exact:  # the scan may have given up before enough rows had passed
            is_exact = True
        elif fewest >= ask.depth and len(rows) < wanted:
            ask = replace(ask, depth=4 * ask.depth)
        else:
            break
    prepared.run(_END)
    return rows, statistics


def statement(
    stored: StoredIndex, ask: Ask, where: Where, statistics: Statistics, *, is_exact: bool
) -> tuple[str, Values]:
    values = Values(where.values)
    index = values.add(stored.id, "int8")
    passes = where.sql(values) + " AND NOT r.is_window" * ask.by_meaning_alone
    depth, nearest, cosines = values.add(ask.depth, "int8"), [], []
    for vector in ask.vectors:
        asked, size = values.add(vector, "real[]"), len(vector)
        distance = f"r.embedding::vector <#> (SELECT {asked}::vector)"
        # Adding 0 keeps the planner off the B-tree.
        near = f"r.index_id + 0 = {index} AND cardinality(r.embedding) = {size} AND {passes}"
        near += f" ORDER BY r.embedding::halfvec({size}) <#> (SELECT {asked}::halfvec({size}))"
        exact = f"r.index_id = {index} AND {passes} ORDER BY {distance}, r.id"
        nearest.append(f"ARRAY(SELECT r.id FROM store_indexrow r WHERE {exact if is_exact else near} LIMIT {depth})")
        cosines.append(f"-({distance})")
    lists = list(nearest)
    if not ask.vectors:
        budget = sys.maxsize if is_exact else WITHOUT_VECTOR * POSTINGS_READ
        lists.append(_with_most_terms(index, passes, ask, where, statistics, values, budget))
    elif not ask.by_meaning_alone:
        budget = round(POSTINGS_READ * (WITH_FILTER if where.is_narrow else _effort(stored.row_count) ** 2))
        lists.append(_with_most_terms(index, passes, ask, where, statistics, values, budget))
    names = [f"ids{number}" for number in range(len(lists))]
    fewest = f"least({', '.join(f'cardinality({each})' for each in names[: len(nearest) or 1])})"
    sql = f"""
        WITH found ({", ".join(names)}) AS MATERIALIZED (SELECT {", ".join(lists)})
        SELECT r.entry_id, r.version, date_part('epoch', r.held_from), r.terms, r.passage::text,
            ARRAY[{", ".join(cosines)}]::float8[], (SELECT {fewest} FROM found)
        FROM store_indexrow r WHERE r.id = ANY((SELECT {" || ".join(names)} FROM found)::int8[]) ORDER BY r.id
    """
    return sql, values


def _find(
    stored: StoredIndex, ask: Ask, where: Where, statistics: Statistics, *, is_exact: bool
) -> tuple[list[Row], int]:
    """Also returns the fewest rows that any vector brought, or with no vector those that the terms brought."""
    with vectors.cursor() as sql:
        sql.execute(*statement(stored, ask, where, statistics, is_exact=is_exact))
        found: list[Any] = sql.fetchall()
    return [Row(*each[:-1]) for each in found], found[0][-1] if found else 0


def _with_most_terms(
    index: str, passes: str, ask: Ask, where: Where, statistics: Statistics, values: Values, budget: int
) -> str:
    """Reads the postings of the rarest terms. A term that is too common for that still counts once a row is found."""
    order = np.argsort(statistics.holding, kind="stable")
    is_read = statistics.holding[order].cumsum() <= budget
    if not ask.vectors:  # words are then the only way in, so part of the next list is read too
        is_read[: np.count_nonzero(is_read) + 1] = True
    terms = values.add(ask.terms[order[is_read]].tolist(), "int8[]")
    weights = values.add(rarity(statistics.holding[order[is_read]], statistics.texts).tolist(), "float8[]")
    count = round(ask.depth * KEYWORD_SHARE) if ask.vectors else 2 * ask.depth
    return f"""ARRAY(
        SELECT row_id FROM (
            SELECT row_id FROM unnest({terms}, {weights}) asked (term, rarity), LATERAL (
                SELECT row_id, weight FROM store_posting p
                WHERE index_id = {index} AND p.term = asked.term {"" if where.as_of else "AND is_current"}
                LIMIT {values.add(budget, "int8")}
            ) p GROUP BY row_id ORDER BY sum(rarity * weight) DESC, row_id DESC OFFSET 0
        ) best WHERE (SELECT {passes} FROM store_indexrow r WHERE r.id = row_id) LIMIT {values.add(count, "int8")}
    )"""
