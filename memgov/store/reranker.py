"""Runs the optional reranker, a cross-encoder that scores how well a text answers a query."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from django.conf import settings

from memgov.core.errors import Invalid, Unavailable
from memgov.store.cross_encoder import FILES, CrossEncoder
from memgov.store.embedder import OFF, Embedding

__all__ = ["FILES", "Reranker", "configured", "for_search"]


class Reranker(CrossEncoder):
    def scores(self, query: str, texts: Sequence[str]) -> Embedding:
        """Returns a score for each text, which is higher for one that answers the query better."""
        return np.array([each[0] for each in self.logits_of_each(query, texts)], dtype=np.float32)


_load = cache(Reranker)


def configured() -> Reranker:
    if settings.MEMGOV_RERANKER in ("", OFF):
        raise Invalid.field("rerank", "This server has no reranker. Whoever runs it can set MEMGOV_RERANKER.")
    try:
        return _load(settings.MEMGOV_RERANKER)
    except (OSError, ValueError):
        raise Unavailable(
            "no_reranker", "The reranker is not on this server's disk. Run memgov doctor there."
        ) from None


def for_search(asked: bool | None) -> Reranker | None:
    """Returns the reranker if a search asks for it, or does not say and the server has one."""
    if asked is None and settings.MEMGOV_RERANKER not in ("", OFF):
        with suppress(Unavailable):
            return configured()
    return configured() if asked else None
