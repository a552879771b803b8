"""Makes large scopes. Each entry joins the start of one of LoCoMo's facts to the end of another.

Rows are copied straight into the tables, as a restore does, since a million writes would take hours.
"""

import hashlib
import random
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import psycopg

from benchmarks.recall import EMBEDDER, conversations

REAL_UP_TO = 100_000  # entries; more are given generated vectors
RARE_EVERY = 100  # one entry in this many has the tag "rare"
KEPT = Path(__file__).parent.parent / ".cache"


@dataclass
class Corpus:
    texts: list[str]
    vectors: np.ndarray

    @cached_property
    def terms(self):
        from memgov.store.search.items import hashed
        from memgov.store.words import search_terms

        return [hashed(search_terms(each)) for each in self.texts]


def questions_in(path):
    """Every second question. The others were used to choose the index's settings."""
    return [question for _, questions in conversations(path) for question, _ in questions][::2]


def corpus(path, size):
    facts, chance, halves = [fact.split() for facts, _ in conversations(path) for fact in facts], random.Random(1), {}
    while len(halves) < max(size, REAL_UP_TO):
        one, other = chance.sample(facts, 2)
        start, end = one[: len(one) // 2], other[len(other) // 2 :]
        halves[" ".join(start + end)] = " ".join(start), " ".join(end)
    if size <= REAL_UP_TO:
        return Corpus(list(halves)[:size], _embedded(list(halves))[:size])
    # The sum of the real vectors of a text's halves, with noise, so that they cluster by subject as real ones do.
    parts = {text: number for number, text in enumerate(sorted({each for pair in halves.values() for each in pair}))}
    real, pairs = _embedded(list(parts)), np.array([[parts[each] for each in pair] for pair in halves.values()])
    vectors = real[pairs[:, 0]] + real[pairs[:, 1]]
    vectors += 0.03 * np.random.default_rng(1).standard_normal(vectors.shape, dtype=np.float32)
    return Corpus(list(halves), vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _embedded(texts):
    """They take minutes, so they are kept for the next run."""
    from memgov.store.embedder import Embedder

    file = KEPT / f"vectors-{hashlib.sha256(''.join(texts).encode()).hexdigest()[:12]}.npy"
    if not file.exists():
        KEPT.mkdir(exist_ok=True)
        with ThreadPoolExecutor(2) as pool:
            np.save(file, np.array(list(pool.map(Embedder(EMBEDDER).embed, texts))))
    return np.load(file)


def copy_rows(sql, table, types, rows):
    with sql.cursor() as cursor:
        from memgov.store.vectors import AsReals

        cursor.adapters.register_dumper(None, AsReals)
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types.split())
            for row in rows:
                copy.write_row(row)


def fill(url, entry_id, data):
    """Puts the texts in the place of an entry, as copies of it, and indexes them if they are many."""
    from memgov.store.indexing import SMALL_SCOPE
    from memgov.store.vectors import digest_in

    ids = sorted(uuid.uuid4() for _ in data.texts)
    with psycopg.connect(url, autocommit=True) as sql:
        sql.execute("SET maintenance_work_mem = '3GB'; SET work_mem = '500MB'; SET synchronous_commit = off")
        tenant, scope = sql.execute("SELECT tenant_id, scope_id FROM store_entry WHERE id = %s", [entry_id]).fetchone()
        sql.execute("SELECT set_config('memgov.tenant', %s, false)", [str(tenant)])
        sql.execute("CREATE TEMPORARY TABLE new (id uuid, text text, tags varchar[])")
        tags = ([] if number % RARE_EVERY else ["rare"] for number in range(len(ids)))
        copy_rows(sql, "new", "uuid text varchar[]", zip(ids, data.texts, tags, strict=True))
        for table in ("store_entry", "store_historicalentry"):
            _copy_entry(sql, table, entry_id)
            sql.execute(f"UPDATE {table} SET retired = true WHERE id = %s", [entry_id])
        if len(ids) > SMALL_SCOPE:
            _index(sql, scope, ids, data)
        else:
            sql.execute("CREATE TEMPORARY TABLE made (digest text, embedding real[])")
            digests = (digest_in(scope, each) for each in data.texts)
            copy_rows(sql, "made", "text float4[]", zip(digests, data.vectors, strict=True))
            sql.execute(
                "INSERT INTO store_vector (id, created_at, scope_id, model, digest, embedding) "
                "SELECT gen_random_uuid(), now(), %s, %s, * FROM made ON CONFLICT DO NOTHING",
                [scope, EMBEDDER],
            )
        sql.execute("UPDATE store_scope SET stamp = gen_random_uuid() WHERE id = %s", [scope])
        sql.execute("VACUUM ANALYZE")


def _copy_entry(sql, table, entry_id):
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'"
    columns = [name for (name,) in sql.execute(listed, [table]) if name != "history_id"]
    picked = [f'{"new" if name in ("id", "text", "tags") else "old"}."{name}"' for name in columns]
    picked[columns.index("updated_at")] += " - random() * interval '1 minute'"
    named = ", ".join(f'"{name}"' for name in columns)
    keys = (
        "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = %s::regclass AND contype = 'f'"
    )
    foreign = sql.execute(keys, [table]).fetchall()  # which are far quicker to check all at once
    for name, _ in foreign:
        sql.execute(f'ALTER TABLE {table} DROP CONSTRAINT "{name}"')
    sql.execute(
        f"INSERT INTO {table} ({named}) SELECT {', '.join(picked)} FROM new, {table} old WHERE old.id = %s", [entry_id]
    )
    for name, definition in foreign:
        sql.execute(f'ALTER TABLE {table} ADD CONSTRAINT "{name}" {definition}')


def _index(sql, scope, ids, data):
    from memgov.store.pgvector import HNSW_PREFIX, USUAL_DIMENSIONS
    from memgov.store.search.items import term_weight

    total = sum(map(len, data.terms))
    index, written = sql.execute(
        "INSERT INTO store_storedindex (scope_id, model, change_seq, is_ready, row_count, term_count, open_count) "
        "SELECT %(scope)s, %(model)s, max(touch), true, %(rows)s, %(terms)s, %(rows)s FROM store_entry "
        "WHERE scope_id = %(scope)s RETURNING id, (SELECT updated_at FROM store_entry WHERE id = %(entry)s)",
        {"scope": scope, "model": EMBEDDER, "rows": len(ids), "terms": total, "entry": ids[0]},
    ).fetchone()
    hnsw = f"{HNSW_PREFIX}{USUAL_DIMENSIONS}"
    again = sql.execute(
        "SELECT pg_get_indexdef(%s::regclass), 'ALTER TABLE store_posting ADD ' || pg_get_constraintdef(oid) "
        "FROM pg_constraint WHERE conname = 'store_posting_pkey'",
        [hnsw],
    ).fetchone()
    sql.execute(f"DROP INDEX {hnsw}; ALTER TABLE store_posting DROP CONSTRAINT store_posting_pkey")
    copy_rows(
        sql,
        "store_indexrow (id, index_id, entry_id, version, held_from, is_window, is_open, terms, embedding)",
        "int8 int8 uuid int4 timestamptz bool bool bytea float4[]",
        (
            (-number - 1, index, ids[number], 1, written, False, True, terms.tobytes(), data.vectors[number])
            for number, terms in enumerate(data.terms)
        ),
    )
    copy_rows(
        sql,
        "store_posting (index_id, term, is_current, row_id, weight)",
        "int8 int8 bool int8 int2",
        (
            (index, term, True, -number - 1, round(1000 * term_weight(count, len(terms), total / len(ids))))
            for number, terms in enumerate(data.terms)
            for term, count in Counter(terms.tolist()).items()
        ),
    )
    for statement in again:
        sql.execute(statement)
    sql.execute(
        "INSERT INTO store_termcount (index_id, term, rows) SELECT index_id, term, count(*) FROM store_posting "
        "GROUP BY index_id, term"
    )
