"""Runs a model that scores a pair of texts, such as the reranker or the entailment model."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from memgov.store.bert import FILES, converted, encoder_of
from memgov.store.embedder import Embedding
from memgov.store.hub import model_files

__all__ = ["FILES", "CrossEncoder"]

MAX_TOKENS = 256  # of the two texts together
BATCH = 5


class CrossEncoder:
    def __init__(self, name: str) -> None:
        import tokenizers

        _, vocabulary, config = model_files(name, FILES)
        self.labels = [label.lower() for _, label in sorted(json.loads(config.read_text())["id2label"].items())]
        self._head = dict(np.load(converted(name) / "head.npz"))
        self._encoder = encoder_of(name)
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def logits(self, first: str, second: str) -> Embedding:
        """Returns a score for each of `labels`. Pairs go singly, so that a long job never holds up a short one."""
        return self._logits([self._tokenizer.encode((first, second))])[0]

    def logits_of_each(self, first: str, seconds: Sequence[str]) -> list[Embedding]:
        """Returns `logits` for many pairs, on two threads. Pairs of like length go together, to save padding."""
        pairs = [self._tokenizer.encode((first, each)) for each in seconds]
        order = sorted(range(len(pairs)), key=lambda at: len(pairs[at].ids))
        batches = [[pairs[at] for at in order[start : start + BATCH]] for start in range(0, len(order), BATCH)]
        with ThreadPoolExecutor(2) as pool:
            scored = dict(zip(order, (row for rows in pool.map(self._logits, batches) for row in rows), strict=True))
        return [scored[at] for at in range(len(pairs))]

    def _logits(self, pairs: Sequence[Any]) -> Any:
        ids, types = [each.ids for each in pairs], [each.type_ids for each in pairs]
        pooled = self._encoder.forward_batch(ids, token_type_ids=types).pooler_output
        return np.asarray(pooled) @ self._head["weight"].T + self._head["bias"]
