from django.apps import AppConfig


class StoreConfig(AppConfig):
    name = "memgov.store"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.store import indexing

        jobs.register(indexing.EMBED, jobs.Handler(indexing.embed_file))
