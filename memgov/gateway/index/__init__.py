"""Finds the items that a search scores: a large scope's from its index in PostgreSQL, and the rest from a cache."""

from memgov.gateway.index.cache import drop_idle_caches
from memgov.gateway.index.scope_index import Overlay, ScopeIndex, index_of, indexes_of

__all__ = ["Overlay", "ScopeIndex", "drop_idle_caches", "index_of", "indexes_of"]
