"""Embeds large files and whole scopes, and indexes large scopes, in the background."""

import time
from collections.abc import Iterator
from uuid import UUID

from memgov.core import jobs
from memgov.core.tenant import in_tenant
from memgov.store import embedder
from memgov.store.actions.scopes import lock_scope
from memgov.store.indexing import index_later
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.search.building import update_index
from memgov.store.vectors import searched_texts, vectors_for

BATCH = 100
TURN_SECONDS = 20  # after which indexing lets other jobs have its place


def embed_file(entry_id: UUID, lease: jobs.Lease) -> None:
    """Until this is done, a large file's passages are found by keyword alone."""
    with in_tenant(lease.job.tenant_id):
        entry = Entry.with_erased.get(id=entry_id)
    model, texts = embedder.current(), searched_texts(entry.text, Kind.FILE)
    if model is None:
        return
    for start in range(0, len(texts), BATCH):
        with in_tenant(lease.job.tenant_id):
            if not Entry.objects.filter(id=entry_id).exists():  # it has been erased
                return
            vectors_for(texts[start : start + BATCH], scope_id=entry.scope_id, embedder=model)
    with in_tenant(lease.job.tenant_id):
        lock_scope(entry.scope_id).move_marks()
        Entry.objects.filter(id=entry_id).update(change_seq=0)  # so that each cache reads it again


def embed_entries(tenant_id: int, scope_id: UUID, model: embedder.Embedder) -> Iterator[int]:
    """Embeds a scope's live entries, and yields the size of each batch once it is committed."""
    with in_tenant(tenant_id):
        ids = list(Entry.objects.live().filter(scope=scope_id).values_list("id", flat=True))
    for batch in (ids[start : start + BATCH] for start in range(0, len(ids), BATCH)):
        with in_tenant(tenant_id):
            entries = Entry.objects.filter(id__in=batch).values_list("text", "kind")
            vectors_for([text for each in entries for text in searched_texts(*each)], scope_id=scope_id, embedder=model)
        yield len(batch)


def embed_scope(scope_id: UUID, lease: jobs.Lease) -> None:
    if model := embedder.current():
        sum(embed_entries(lease.job.tenant_id, scope_id, model))


def index_scope(scope_id: UUID, lease: jobs.Lease) -> None:
    model = embedder.current()
    if embedder.state() == "failed":  # it would make a second index, with no vectors
        return
    deadline = time.monotonic() + TURN_SECONDS
    if any(time.monotonic() > deadline for _ in update_index(lease.job.tenant_id, scope_id, model)):
        with in_tenant(lease.job.tenant_id):
            index_later(scope_id)
