import hashlib
from collections.abc import Collection, Sequence
from uuid import UUID

import numpy as np

from memgov.store.embedder import Embedder, Embedding
from memgov.store.kinds import Kind
from memgov.store.models import Vector
from memgov.store.passages import passages_of


def searched_texts(text: str, kind: str) -> list[str]:
    """What is embedded for an entry."""
    return [passage.searched for passage in passages_of(text)] if kind == Kind.FILE else [text]


def digest_in(scope_id: UUID, text: str) -> str:
    return hashlib.sha256(scope_id.bytes + text.encode()).hexdigest()


def vectors_for(
    texts: Sequence[str], *, scope_id: UUID, embedder: Embedder, skipping: Collection[str] = ()
) -> list[Embedding]:
    """Each text's vector, computed and stored if it is missing. Never call it while holding a lock.

    A missing one that is in `skipping` is all zeros, and so is like nothing.
    """
    digests = [digest_in(scope_id, text) for text in texts]
    stored = Vector.objects.filter(scope=scope_id, model=embedder.name, digest__in=digests)
    found = {digest: np.array(row, dtype=np.float32) for digest, row in stored.values_list("digest", "embedding")}
    # In digest order, so that two transactions which insert the same rows cannot deadlock.
    missing = sorted(
        {pair for pair in zip(digests, texts, strict=True) if pair[0] not in found and pair[1] not in skipping}
    )
    found |= {digest: embedder.embed(text) for digest, text in missing}
    Vector.objects.bulk_create(
        (
            Vector(scope_id=scope_id, model=embedder.name, digest=digest, embedding=found[digest].tolist())
            for digest, _ in missing
        ),
        batch_size=200,
        ignore_conflicts=True,
    )
    return [found[digest] if digest in found else 0 * embedder.sample for digest in digests]
