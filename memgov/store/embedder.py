"""Embeds sentences with a model which runs on one thread and is loaded once in each process."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from memgov.core.logs import name_of
from memgov.store import bert
from memgov.store.hub import model_files

logger = logging.getLogger(__name__)

Embedding = NDArray[np.float32]
OFF = "off"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
MAX_TOKENS = 256  # the length that the default model is meant for
MAX_UNKNOWN_SHARE = 0.2

_pending: ContextVar[dict[str, Future[Embedding]]] = ContextVar("pending")
_background = ThreadPoolExecutor(1)

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def files_of(name: str) -> Sequence[str]:
    """Returns the files that an embedding model needs. Sentence Transformers publishes its own as safetensors."""
    lacks_onnx = (
        not (Path(name) / FILES[0]).exists() if Path(name).is_dir() else name.startswith("sentence-transformers/")
    )
    return bert.FILES if lacks_onnx else FILES


def _runner(name: str, weights: Path) -> Callable[[list[int]], Embedding]:
    """Returns a function from a text's tokens to their vectors."""
    if files_of(name) == bert.FILES:
        encoder = bert.encoder_of(name)
        return lambda ids: np.array(encoder.forward_batch([ids], token_type_ids=[[0] * len(ids)]).last_hidden_state)[0]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    inputs = [each.name for each in session.get_inputs()]

    def run(tokens: list[int]) -> Embedding:
        ids = np.array([tokens], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {each: feed[each] for each in inputs})[0][0]

    return run


class Embedder:
    def __init__(self, name: str) -> None:
        import tokenizers

        self.name = name
        weights, vocabulary, *_ = model_files(name, files_of(name))
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        added = self._tokenizer.added_tokens.items()
        self._unknown = {number for number, token in added if token.content.lower() in ("[unk]", "<unk>")}
        self._run = _runner(name, weights)

    @cached_property
    def sample(self) -> Embedding:
        """Returns an arbitrary vector, for callers that need only its length."""
        return self.embed("")

    def understands(self, text: str) -> bool:
        """Says whether the model knows enough of the text's tokens. Largely unknown texts all look alike to it."""
        ids = self._tokenizer.encode(text).ids[1:-1]
        return bool(ids) and sum(each in self._unknown for each in ids) <= MAX_UNKNOWN_SHARE * len(ids)

    def knows(self, word: str) -> bool:
        """Says whether a word, or its stem, is one token to the model. That makes it a common word, spelt right."""
        forms = {word, re.sub("(?:e?s|ed|ing|ly|able)$", "", word), re.sub("(?:s|d)$", "", word)}
        return any(len(self._tokenizer.encode(form).ids) == 3 for form in forms)

    def embed(self, text: str) -> Embedding:
        pending = _pending.get({}).get(text)
        return pending.result() if pending and not pending.cancel() else self.compute(text)

    def compute(self, text: str) -> Embedding:
        # One text at a time: in a quantized model, a text's vector would depend on the rest of its batch.
        mean = self._run(self._tokenizer.encode(text).ids).mean(axis=0)
        return (mean / np.linalg.norm(mean)).astype(np.float32)


_loaded: dict[str, Embedder | None] = {OFF: None}
_loading = threading.Lock()


def current() -> Embedder | None:
    """Returns the embedder, or None if it is off or cannot be loaded. Waits while another thread loads it."""
    name = settings.MEMGOV_EMBEDDER
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = _load(name)
    return _loaded[name]


def _load(name: str) -> Embedder | None:
    try:
        return Embedder(name)
    except Exception as error:  # the hub, the tokenizer and the runtime each have errors of their own
        logger.warning("The embedder %s did not load (%s), so search is by keyword alone.", name, name_of(error))
        return None


@contextmanager
def ahead(text: str) -> Iterator[None]:
    """Starts embedding a text in a background thread. If that has not begun when needed, `embed` computes it itself."""
    model = _loaded.get(settings.MEMGOV_EMBEDDER)
    pending = {text: _background.submit(model.compute, text)} if model else {}
    outer = _pending.set(pending)
    try:
        yield
    finally:
        _pending.reset(outer)
        for each in pending.values():
            each.cancel()


def load_in_background() -> None:
    threading.Thread(target=current, daemon=True).start()


def state() -> Literal["off", "loading", "ready", "failed"]:
    name = settings.MEMGOV_EMBEDDER
    if name == OFF:
        return "off"
    if name not in _loaded:
        return "loading"
    return "ready" if _loaded[name] else "failed"
