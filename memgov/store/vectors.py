"""Stores embeddings by a digest of their text. They travel in PostgreSQL's binary form, as text is slow to parse."""

import hashlib
import struct
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import UUID

import numpy as np
from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.pq import Format

from memgov.core import prepared
from memgov.store.embedder import Embedder, Embedding
from memgov.store.kinds import Kind
from memgov.store.passages import passages_of, windows_of

BATCH = 5000
AT_ONCE_CHARS = 40_000  # about a second's work
SHARED_FROM = 20  # texts; from this many, a second thread embeds half of them
_ITEM = np.dtype([("size", ">i4"), ("value", ">f4")])
_HEADER = struct.Struct(">5i")  # of an array: dimensions, whether it has nulls, its items' type, length, first index
_FIND = """
    SELECT digest, array_send(embedding) FROM unnest(%s::text[]) wanted (digest),
    LATERAL (
        SELECT embedding FROM store_vector v WHERE scope_id = %s AND model = %s AND v.digest = wanted.digest LIMIT 1
    ) found
"""
_KEEP = """
    INSERT INTO store_vector (id, created_at, scope_id, model, digest, embedding)
    VALUES (gen_random_uuid(), now(), %s, %s, %s, %b) ON CONFLICT DO NOTHING
"""


class AsReals(Dumper):
    format, oid = Format.BINARY, types["float4"].array_oid

    def dump(self, vector: Embedding) -> bytes:
        items = np.empty(len(vector), _ITEM)
        items["size"], items["value"] = 4, vector
        return _HEADER.pack(1, 0, types["float4"].oid, len(vector), 1) + items.tobytes()


def cursor() -> Any:
    """Returns a cursor that takes an embedding as the value of a `%b` placeholder."""
    opened = prepared.cursor()
    opened.adapters.register_dumper(np.ndarray, AsReals)
    return opened


def is_large(text: str) -> bool:
    return len(text) > AT_ONCE_CHARS


def searched_texts(text: str, kind: str) -> list[str]:
    """Returns the texts that are embedded for an entry: a file's passages, or else its text and any windows."""
    return [passage.searched for passage in passages_of(text)] if kind == Kind.FILE else [text, *windows_of(text)]


def digest_in(scope_id: UUID, text: str) -> str:
    return hashlib.sha256(scope_id.bytes + text.encode()).hexdigest()


def vectors_for(
    texts: Sequence[str], *, scope_id: UUID, embedder: Embedder, skipping: Collection[str] = ()
) -> list[Embedding]:
    """Returns each text's vector, storing missing ones (zeros for those in `skipping`). Never call it under a lock."""
    digests, found = [digest_in(scope_id, text) for text in texts], {}
    for start in range(0, len(digests), BATCH):
        for digest, sent in prepared.run(_FIND, digests[start : start + BATCH], scope_id, embedder.name):
            found[digest] = np.frombuffer(sent, _ITEM, offset=_HEADER.size)["value"].astype(np.float32)
    # In digest order, so that two transactions which insert the same rows cannot deadlock.
    missing = sorted(
        {pair for pair in zip(digests, texts, strict=True) if pair[0] not in found and pair[1] not in skipping}
    )
    if missing:
        with ThreadPoolExecutor(2) as pool, cursor() as sql:
            made = (pool.map if len(missing) >= SHARED_FROM else map)(embedder.embed, [text for _, text in missing])
            for (digest, _), vector in zip(missing, made, strict=True):
                found[digest] = vector
                sql.execute(_KEEP, [scope_id, embedder.name, digest, vector])
    return [found[digest] if digest in found else 0 * embedder.sample for digest in digests]
