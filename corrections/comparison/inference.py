"""Loads the two local models that compare texts: for how alike they are, and for whether one entails the other."""

import logging
import math
import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from django.conf import settings

from corrections.comparison.statement import Part, Word, statement_of
from memgov.core.logs import name_of
from memgov.store import embedder
from memgov.store.cross_encoder import CrossEncoder

logger = logging.getLogger(__name__)

MOST_REMEMBERED = 50_000
_inferred: dict[int, "Inference"] = {}
_loading = threading.Lock()
_load = cache(CrossEncoder)


class NoModel(Exception):
    """Its message tells a reviewer why the models cannot be used."""


class Inference(NamedTuple):
    entailment: float
    contradiction: float


class Models:
    """Remembers the texts that it embeds, so make one for each piece of work and then let it go."""

    def __init__(self, embedding: embedder.Embedder, entailment: CrossEncoder) -> None:
        self.embedder, self._entailment = embedding, entailment
        self.embed = lru_cache(5000)(embedding.embed)

    def infer(self, premise: str, hypothesis: str) -> Inference:
        """Answers are remembered by a hash of the pair, since a waiting card is judged again as its scope changes."""
        key = hash((id(self._entailment), premise, hypothesis))
        if (known := _inferred.get(key)) is None:
            if len(_inferred) >= MOST_REMEMBERED:
                _inferred.clear()
            known = _inferred[key] = self._infer(premise, hypothesis)
        return known

    def _infer(self, premise: str, hypothesis: str) -> Inference:
        logits = self._entailment.logits(premise, hypothesis)
        odds = np.exp(logits - logits.max())
        shares = dict(zip(self._entailment.labels, (odds / odds.sum()).tolist(), strict=True))
        return Inference(shares["entailment"], shares["contradiction"])

    def cosine(self, one: str, other: str) -> float:
        return float(self.embed(one) @ self.embed(other))

    def matches(self, text: str, within: str) -> list[float]:
        """Returns, for each word that carries the text's meaning, how nearly the other text has it, from 0 to 1."""
        theirs = topic_words(within)
        stems = {word.stem for word in theirs}
        return [
            1.0 if word.stem in stems else max((self.cosine(word.text, each.text) for each in theirs), default=0.0)
            for word in topic_words(text)
        ]


def logit(share: float) -> float:
    return math.log(max(share, 1e-3) / max(1 - share, 1e-3))


def topic_words(text: str) -> list[Word]:
    """Returns the words that say what a text is about, which leaves out its values."""
    return [word for word in statement_of(text).content if word.part in (Part.PLAIN, Part.NAME) and word.text.isalpha()]


def unload_models() -> None:
    _load.cache_clear()
    _inferred.clear()


def available_models() -> Models | None:
    with suppress(NoModel):
        return load_models()
    return None


def load_models() -> Models:
    """Loads the entailment model the first time. Only a worker may call it, since the model is large."""
    name, embedding = settings.MEMGOV_ENTAILMENT_MODEL, embedder.current()
    if embedding is None:
        raise NoModel("The embedding model is switched off or could not be loaded (MEMGOV_EMBEDDER).")
    if name in ("", embedder.OFF):
        raise NoModel("The entailment model is switched off or could not be downloaded (MEMGOV_ENTAILMENT_MODEL).")
    try:
        with _loading:
            entailment = _load(name)
    except Exception as error:  # the hub, the tokenizer and the runtime each have errors of their own
        logger.warning("The entailment model %s did not load (%s).", name, name_of(error))
        raise NoModel("The entailment model could not be loaded. Run memgov doctor on the worker's host.") from None
    if not {"entailment", "contradiction"} <= set(entailment.labels):
        raise NoModel("MEMGOV_ENTAILMENT_MODEL names a model that does not judge entailment.")
    return Models(embedding, entailment)
