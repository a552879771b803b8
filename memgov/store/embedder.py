"""Embeds sentences with an ONNX model, which runs on one thread and is loaded once in each process."""

import logging
import os
import re
import threading
from collections.abc import Iterator, Sequence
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

logger = logging.getLogger(__name__)

Embedding = NDArray[np.float32]
OFF = "off"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
MAX_TOKENS = 256  # the length that the default model is meant for; keywords still match the rest
MAX_UNKNOWN_SHARE = 0.2

_pending: ContextVar[dict[str, Future[Embedding]]] = ContextVar("pending")
_background = ThreadPoolExecutor(1)

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def model_files(name: str, files: Sequence[str] = FILES, *, download: bool = False) -> list[Path]:
    """Returns the files of a model, named by folder or Hugging Face id. Only `download` reaches the network."""
    if Path(name).is_dir():
        return [(Path(name) / file).resolve(strict=True) for file in files]
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(name, file, local_files_only=not download)) for file in files]


def is_on_disk(name: str, files: Sequence[str] = FILES) -> bool:
    try:
        model_files(name, files)
    except (OSError, ValueError):
        return False
    return True


class Embedder:
    def __init__(self, name: str) -> None:
        import onnxruntime
        import tokenizers

        self.name = name
        model, vocabulary = model_files(name)
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        added = self._tokenizer.added_tokens.items()
        self._unknown = {number for number, token in added if token.content.lower() in ("[unk]", "<unk>")}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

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
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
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
