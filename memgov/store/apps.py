from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import post_migrate

from memgov.store.pgvector import create_hnsw_index


def _create_hnsw_index(using: str, **_: Any) -> None:
    """No migration makes this index, because pgvector may be installed later or be missing after a restore."""
    with connections[using].cursor() as cursor:
        create_hnsw_index(cursor)


class StoreConfig(AppConfig):
    name = "memgov.store"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.core.shares import Priority
        from memgov.store import indexing, restrictions, tasks

        jobs.register(indexing.EMBED, jobs.Handler(tasks.embed_file, priority=Priority.BULK))
        jobs.register(indexing.EMBED_SCOPE, jobs.Handler(tasks.embed_scope, priority=Priority.BULK))
        jobs.register(indexing.INDEX, jobs.Handler(tasks.index_scope, priority=Priority.BULK))
        jobs.register(restrictions.NOTE_TENANT, jobs.Handler(restrictions.note_tenant, delays=jobs.PATIENTLY))
        jobs.register(restrictions.NOTE_POLICY, jobs.Handler(restrictions.note_policy, delays=jobs.PATIENTLY))
        jobs.register(restrictions.NOTE_QUARANTINE, jobs.Handler(restrictions.note_quarantine, delays=jobs.PATIENTLY))
        post_migrate.connect(_create_hnsw_index, sender=self)
