"""Embeds what is about to be written, or queues a job for a file that is too large to wait for."""

from memgov.core import jobs
from memgov.core.models import Job
from memgov.store import embedder
from memgov.store.models import Entry, Scope
from memgov.store.vectors import searched_texts, vectors_for

EMBED = "files.embed"
AT_ONCE_CHARS = 40_000  # about a second's work


def is_large(text: str) -> bool:
    return len(text) > AT_ONCE_CHARS


def embed_now(text: str, kind: str, scope: Scope) -> None:
    """Embeds a text now, unless it is large, so that it is searchable once written. Call it before taking a lock."""
    if text and not is_large(text) and (model := embedder.current()):
        vectors_for(searched_texts(text, kind), scope_id=scope.id, embedder=model)


def embed_later(entry: Entry) -> None:
    if embedder.current() and not Job.objects.filter(name=EMBED, target=entry.id).exclude(state="running").exists():
        jobs.enqueue(EMBED, entry.id, lane=entry.id)
