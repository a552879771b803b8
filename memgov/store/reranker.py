"""Runs the optional reranker, a BERT cross-encoder, from its published weights with numpy and no PyTorch."""

import json
import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from django.conf import settings

from memgov.core.errors import Invalid, Unavailable
from memgov.store.embedder import OFF, Embedding, model_files

FILES = ("model.safetensors", "tokenizer.json", "config.json")
MAX_TOKENS = 256  # of a query and a text together


class Reranker:
    def __init__(self, name: str) -> None:
        import tokenizers
        from safetensors.numpy import load_file

        weights, vocabulary, config = model_files(name, FILES)
        self._weights = {key.removeprefix("bert."): value for key, value in load_file(weights).items()}
        self._config = json.loads(config.read_text())
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def scores(self, query: str, texts: Sequence[str]) -> Embedding:
        """Scores each text, higher for a better answer. The pairs' tokens are laid end to end, with no padding."""
        pairs = [self._tokenizer.encode((query, text)) for text in texts]
        starts = list(accumulate((len(pair.ids) for pair in pairs), initial=0))
        looked_up = {
            "word": [token for pair in pairs for token in pair.ids],
            "token_type": [side for pair in pairs for side in pair.type_ids],
            "position": [position for pair in pairs for position in range(len(pair.ids))],
        }
        summed = sum(self._weights[f"embeddings.{name}_embeddings.weight"][ids] for name, ids in looked_up.items())
        state = self._normed("embeddings", summed)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            state = self._layer(f"encoder.layer.{number}", state, starts, only_firsts=number == layers - 1)
        return self._linear("classifier", np.tanh(self._linear("pooler.dense", state)))[:, 0]

    def _layer(self, name: str, state: Embedding, starts: list[int], *, only_firsts: bool) -> Embedding:
        """Runs one encoder layer. The last needs `only_firsts`, as a score is read from a pair's first token."""
        heads = self._config["num_attention_heads"]
        asking = state[starts[:-1]] if only_firsts else state
        queries, keys, values = (
            self._linear(f"{name}.attention.self.{part}", rows).reshape(len(rows), heads, -1).swapaxes(0, 1)
            for part, rows in (("query", asking), ("key", state), ("value", state))
        )
        attended = []
        for number, (start, end) in enumerate(pairwise(starts)):
            own = queries[:, number : number + 1] if only_firsts else queries[:, start:end]
            logits = own @ keys[:, start:end].swapaxes(1, 2) / math.sqrt(keys.shape[2])
            weights = np.exp(logits - logits.max(axis=2, keepdims=True))
            attended.append(weights / weights.sum(axis=2, keepdims=True) @ values[:, start:end])
        mixed = np.concatenate(attended, axis=1).swapaxes(0, 1).reshape(asking.shape)
        state = self._normed(f"{name}.attention.output", asking + self._linear(f"{name}.attention.output.dense", mixed))
        inner = self._linear(f"{name}.intermediate.dense", state)
        inner *= 0.5 + 0.5 * np.tanh(inner * (0.7978846 + 0.0356774 * inner * inner))  # GELU
        return self._normed(f"{name}.output", state + self._linear(f"{name}.output.dense", inner))

    def _linear(self, name: str, rows: Any) -> Any:
        return rows @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, name: str, rows: Any) -> Any:
        spread = np.sqrt(rows.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return (rows - rows.mean(axis=1, keepdims=True)) / spread * scale + shift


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
