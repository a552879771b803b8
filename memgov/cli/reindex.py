"""Embeds every entry with the configured model and indexes the large scopes, ahead of the first read."""

from collections.abc import Iterator
from uuid import UUID

from django.conf import settings
from django.db import connections
from django.db.models import Count
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from memgov.cli.output import CannotRun, say
from memgov.core.tenant import in_tenant
from memgov.store import embedder, hub
from memgov.store.indexing import EMBED_SCOPE, queue_indexing, queue_once, scopes_to_index
from memgov.store.models import Entry, StoredIndex, Vector
from memgov.store.pgvector import create_hnsw_index
from memgov.store.search.building import drop_index, update_index
from memgov.store.tasks import embed_entries
from memgov.tenancy.models import Tenant

SAY_EVERY = 1000  # entries, in a log, which has no moving bar


def _model() -> embedder.Embedder:
    name = settings.MEMGOV_EMBEDDER
    if name == embedder.OFF:
        raise CannotRun("The embedder is off, so there is nothing to index: set MEMGOV_EMBEDDER.")
    files = embedder.files_of(name)
    try:
        hub.model_files(name, files, download=not hub.is_on_disk(name, files))
    except Exception as error:  # the hub has errors of its own
        raise CannotRun(f"{name} is no folder or model with {' and '.join(files)}, or cannot be downloaded.") from error
    if (model := embedder.current()) is None:
        raise CannotRun(f"{name} could not be loaded: check MEMGOV_EMBEDDER.")
    if settings.DATABASE_OWNER_URL:
        with connections["owner"].cursor() as cursor:
            create_hnsw_index(cursor, len(model.sample))
    return model


def _sizes() -> dict[UUID, int]:
    return dict(Entry.objects.live().values("scope").annotate(size=Count("*")).values_list("scope", "size"))


def reindex_in_background() -> str:
    model, total = _model(), 0
    for tenant in Tenant.objects.order_by("name"):
        with in_tenant(tenant.id):
            for scope_id, size in _sizes().items():
                queue_once(EMBED_SCOPE, scope_id)
                total += size
            queue_indexing()
    return f"The workers will embed {total:,} entries with their own model, which should be {model.name}."


def reindex(*, prune: bool) -> str:
    model, total = _model(), 0
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        for tenant in Tenant.objects.order_by("name"):
            with in_tenant(tenant.id):
                sizes, large = _sizes(), scopes_to_index()
            steps = {tenant.name: (each for scope in sizes for each in embed_entries(tenant.id, scope, model))}
            steps[f"{tenant}, large scopes"] = (
                each for scope in large for each in update_index(tenant.id, scope, model)
            )
            for (name, batches), size in zip(steps.items(), (sum(sizes.values()), None), strict=True):
                _follow(progress, name, batches, size)
            if prune:
                with in_tenant(tenant.id):
                    Vector.objects.exclude(model=model.name).delete()
                    for stored in StoredIndex.objects.exclude(model=model.name).order_by("scope"):
                        drop_index(stored)
            total += sum(sizes.values())
    return f"{total:,} entries are indexed with {model.name}."


def _follow(progress: Progress, name: str, batches: Iterator[int], total: int | None) -> None:
    task, done = None, 0
    for size in batches:
        task = progress.add_task(name, total=total) if task is None else task
        progress.advance(task, size)
        done += size
        if done % SAY_EVERY < size and not progress.console.is_terminal:
            say(f"{name}: {done:,} entries")
