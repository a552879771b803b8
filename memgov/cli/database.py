import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, ProgrammingError, connections

from memgov.cli.output import CannotRun, say
from memgov.cli.services import postgres
from memgov.core.home import Home
from memgov.core.tenant import in_tenant

_MIGRATION_LOCK = 0x6D656D676F76  # "memgov"


def is_private() -> bool:
    return not os.environ.get("DATABASE_URL")


def set_up_django() -> Home:
    home = Home.current()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgov.settings")
    try:
        home.create()
        django.setup()
    except OSError as error:
        raise CannotRun(
            f"{home.path} cannot be used ({error.strerror}): set MEMGOV_HOME to a folder of yours."
        ) from None
    except ImproperlyConfigured as error:
        raise CannotRun(str(error)) from None
    except psycopg.ProgrammingError:
        raise CannotRun(
            "DATABASE_URL and DATABASE_OWNER_URL must be like postgresql://ROLE:PASSWORD@HOST/NAME."
        ) from None
    return home


@contextmanager
def database(*, migrated: bool = True) -> Iterator[None]:
    """Makes the database reachable, whether or not `memgov up` is running."""
    home = set_up_django()
    with ExitStack() as stack:
        if is_private():
            stack.enter_context(postgres.reachable(home))
        stack.callback(disconnect)
        if migrated:
            migrate()
        yield


@contextmanager
def tenant_named(name: str) -> Iterator[None]:
    with database():
        from memgov.tenancy.models import Tenant

        tenant = Tenant.objects.filter(name=name).first() if name.isprintable() else None
        if tenant is None:
            raise CannotRun(f"There is no tenant {name}: check the name and MEMGOV_HOME, or run `memgov apply`.")
        with in_tenant(tenant.id):
            yield


def disconnect() -> None:
    connections.close_all()
    connections[DEFAULT_DB_ALIAS].close_pool()  # type: ignore[attr-defined]


def is_behind() -> bool:
    from django.db.migrations.executor import MigrationExecutor

    try:
        executor = MigrationExecutor(connections[DEFAULT_DB_ALIAS])
    except ProgrammingError:  # the runtime role has not been given its privileges yet
        return True
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    """Brings the schema up to date, and makes sure that row-level security binds the runtime role."""
    from django.core.management import call_command

    from memgov.core.isolation import runtime_role_is_bound

    check_reachable("DATABASE_URL", settings.DATABASE_URL)

    if is_behind():
        if not settings.DATABASE_OWNER_URL:
            raise CannotRun(
                "The database needs migrating: set DATABASE_OWNER_URL to a role that owns it, and run again."
            )
        check_reachable("DATABASE_OWNER_URL", settings.DATABASE_OWNER_URL)
        say("Running migrations")
        try:
            with connections["owner"].cursor() as cursor:
                cursor.execute("SELECT has_schema_privilege(current_schema(), 'CREATE')")
                if not cursor.fetchone()[0]:
                    raise CannotRun("The role in DATABASE_OWNER_URL cannot make tables: make it the database's owner.")
                cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            call_command("migrate", verbosity=0, skip_checks=True)
        finally:
            connections["owner"].close()
    if not runtime_role_is_bound():
        raise CannotRun(
            "The role in DATABASE_URL bypasses row-level security: use one that is no superuser and owns no table, "
            "and put the owner in DATABASE_OWNER_URL."
        )


def check_reachable(variable: str, url: str) -> None:
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2].strip()
        raise CannotRun(f"The database did not let memgov in ({cause}): check {variable}.") from None
