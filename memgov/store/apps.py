from django.apps import AppConfig


class StoreConfig(AppConfig):
    name = "memgov.store"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.store import indexing, tasks

        jobs.register(indexing.EMBED, jobs.Handler(tasks.embed_file))
