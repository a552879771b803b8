from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.core.management.commands import migrate

from memgov.core.isolation import grant_rows_to_runtime_role


class Command(migrate.Command):
    help = "Updates the schema as the database's owner, and gives the runtime role its row privileges."

    def handle(self, *args: Any, **options: Any) -> None:
        if "owner" not in settings.DATABASES:
            raise CommandError("Migrations run as the role that owns the database: set DATABASE_OWNER_URL.")
        super().handle(*args, **{**options, "database": "owner"})
        if not (options["plan"] or options["check_unapplied"]):
            grant_rows_to_runtime_role()
