"""Embeds what is about to be written, and queues the jobs that embed a large file and index a large scope."""

from uuid import UUID, uuid5

from django.conf import settings
from django.db.models import Count, Max

from memgov.core import jobs, prepared
from memgov.core.models import Job
from memgov.store import embedder
from memgov.store.models import Entry, Scope, StoredIndex
from memgov.store.pgvector import IS_INSTALLED
from memgov.store.vectors import is_large, searched_texts, vectors_for

EMBED, EMBED_SCOPE, INDEX = "files.embed", "scopes.embed", "scopes.index"
SMALL_SCOPE = 2000  # entries and passages; up to this many are all scored, from a cache
BACKLOG = 100  # how many changed entries wait outside an index before a job adds them
CHECK_EVERY = 32  # writes


def embed_now(text: str, kind: str, scope: Scope) -> None:
    """Embeds a text now, unless it is large, so that it is searchable once written. Call it before taking a lock."""
    if text and not is_large(text) and (model := embedder.current()):
        vectors_for(searched_texts(text, kind), scope_id=scope.id, embedder=model)


def embed_later(entry: Entry) -> None:
    if embedder.current():
        queue_once(EMBED, entry.id, lane=entry.id)


def queue_once(name: str, target: UUID, *, lane: UUID | None = None) -> None:
    waiting = Job.objects.filter(name=name, target=target).exclude(state=Job.State.RUNNING).first()
    if waiting is None:
        jobs.enqueue(name, target, lane=lane or uuid5(target, INDEX))
    elif waiting.state == Job.State.DEAD:
        jobs.requeue(waiting)


def has_pgvector() -> bool:
    return bool(prepared.run(f"SELECT {IS_INSTALLED}")[0][0])


def most_unindexed(*, has_index: bool) -> int:
    """Returns how many of a scope's entries may be outside its index before a job is queued to add them."""
    return min(BACKLOG if has_index else SMALL_SCOPE, settings.MEMGOV_CACHED_ENTRIES)


def index_later(scope_id: UUID) -> None:
    if has_pgvector():
        queue_once(INDEX, scope_id)


def index_if_behind(scope: Scope, written: int) -> None:
    """Now and then, a write counts what is outside the index, so that the first read of a busy scope finds little."""
    if written < CHECK_EVERY and scope.head % CHECK_EVERY:
        return
    done = StoredIndex.objects.filter(scope=scope).aggregate(to=Max("change_seq"))["to"]
    general, most = Entry.with_erased.filter(scope=scope, subject=None), most_unindexed(has_index=done is not None)
    outside = general.filter(retired=False) if done is None else general.filter(change_seq__gt=done)
    if outside[most : most + 1].exists():
        index_later(scope.id)


def scopes_to_index() -> set[UUID]:
    """Returns the tenant's scopes that have an index or need one. It counts all entries, so it is seldom called."""
    sizes = Entry.objects.filter(subject=None, retired=False).values("scope").annotate(size=Count("*"))
    large = sizes.filter(size__gt=most_unindexed(has_index=False)).values_list("scope", flat=True)
    return {*large, *StoredIndex.objects.values_list("scope", flat=True)} if has_pgvector() else set()


def queue_indexing() -> None:
    """Runs when a worker starts, since an upgrade or a change of model may have left a large scope with no index."""
    for scope_id in scopes_to_index():
        queue_once(INDEX, scope_id)
