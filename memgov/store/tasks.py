"""Embeds a large file in the background. Until then its passages are found by keyword alone."""

from uuid import UUID

from memgov.core import jobs
from memgov.core.tenant import in_tenant
from memgov.store import embedder
from memgov.store.actions.scopes import lock_scope
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.vectors import searched_texts, vectors_for

BATCH = 100


def embed_file(entry_id: UUID, lease: jobs.Lease) -> None:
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
        Entry.objects.filter(id=entry_id).update(change_seq=0)  # so that each index reads it again
