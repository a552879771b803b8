"""Finds and sets up pgvector. Embeddings are stored as `real[]`, so the tables are the same without it."""

from typing import Any

# Iterative scans came with 0.8.
IS_INSTALLED = (
    "EXISTS (SELECT FROM pg_extension WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}')"
)
USUAL_DIMENSIONS = 384
HNSW_PREFIX = "index_row_hnsw_"


def create_hnsw_index(cursor: Any, dimensions: int = USUAL_DIMENSIONS) -> None:
    """Makes the HNSW index for embeddings of one length, if pgvector is there. It takes the owner's cursor."""
    name = f"{HNSW_PREFIX}{dimensions}"
    cursor.execute(
        f"SELECT {IS_INSTALLED} AND to_regclass('store_indexrow') IS NOT NULL AND to_regclass('{name}') IS NULL"
    )
    if cursor.fetchone()[0]:
        cursor.execute(
            "SET maintenance_work_mem = '2GB'; "  # it takes what it needs: about 1.3 GB for a million rows
            "SET max_parallel_maintenance_workers = 0; "  # workers would reserve all of that at once
            f"CREATE INDEX {name} ON store_indexrow USING hnsw ((embedding::halfvec({dimensions})) halfvec_ip_ops) "
            f"WHERE cardinality(embedding) = {dimensions}; "
            "RESET maintenance_work_mem; RESET max_parallel_maintenance_workers"
        )
