"""A scope's entries held in memory, ready to be scored."""

from memgov.gateway.index.loading import drop_idle_indexes, index_as_of, index_of
from memgov.gateway.index.scope_index import Overlay, ScopeIndex, best_of, bm25
from memgov.gateway.index.segment import Indexed

__all__ = ["Indexed", "Overlay", "ScopeIndex", "best_of", "bm25", "drop_idle_indexes", "index_as_of", "index_of"]
