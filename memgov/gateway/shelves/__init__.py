"""A scope's entries held in memory, ready to be scored."""

from memgov.gateway.shelves.loading import drop_idle_shelves, shelf_as_of, shelf_of
from memgov.gateway.shelves.segment import Indexed
from memgov.gateway.shelves.shelf import Overlay, Shelf, best_of, bm25

__all__ = ["Indexed", "Overlay", "Shelf", "best_of", "bm25", "drop_idle_shelves", "shelf_as_of", "shelf_of"]
