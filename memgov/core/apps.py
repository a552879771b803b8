from django.apps import AppConfig
from django.db.backends.signals import connection_created

from memgov.core.tenant import guard_connection


class CoreConfig(AppConfig):
    name = "memgov.core"

    def ready(self) -> None:
        connection_created.connect(guard_connection)
