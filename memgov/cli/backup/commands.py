from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import psycopg
import typer
from django.conf import settings

from memgov.cli.backup.archive import write_backup
from memgov.cli.database import database, set_up_django
from memgov.cli.output import CannotRun
from memgov.cli.services.locks import try_lock
from memgov.core.errors import Refusal


@contextmanager
def _as_owner(outcome: str) -> Iterator[None]:
    try:
        if not settings.DATABASE_OWNER_URL:
            raise CannotRun("This needs the role that owns the database: set DATABASE_OWNER_URL.")
        yield
    except (CannotRun, Refusal) as fault:
        raise CannotRun(f"{outcome} {fault}") from None
    except OSError as error:
        raise CannotRun(f"{outcome} {error.filename or 'A file'} cannot be used: {error.strerror}.") from None
    except psycopg.Error as error:
        raise CannotRun(f"{outcome} PostgreSQL said: {str(error).splitlines()[0]}.") from None


def _check_ledger() -> None:
    """A backup would begin a new ledger, and a restore from that one would bring back what was erased."""
    from memgov.core import heartbeats

    if not Path(settings.MEMGOV_LEDGER).exists() and "worker" in heartbeats.alive():
        raise CannotRun(f"There is no ledger at {settings.MEMGOV_LEDGER}. Set MEMGOV_LEDGER to the workers' one.")


def backup(path: Path) -> None:
    """Write every tenant to one new file. It is safe to run while serving."""
    set_up_django()
    with _as_owner("No backup was made."):
        if path.exists():
            raise CannotRun(f"{path} exists. Name a new file.")
        if not path.parent.is_dir():
            raise CannotRun(f"There is no folder {path.parent}.")
        with database():
            _check_ledger()
            manifest = write_backup(path)
    print(f"{path} holds {sum(manifest.rows.values()):,} rows, as of {manifest.made_at}.")
    print(f"To restore it you will also need the ledger, as it is by then: {settings.MEMGOV_LEDGER}")


def restore(
    path: Path,
    without_ledger: Annotated[
        bool, typer.Option("--without-ledger", help="Bring back what was erased, revoked or paused since.")
    ] = False,
) -> None:
    """Replace the database with a backup, while `memgov up` is stopped. Later erasures and revocations still hold."""
    home = set_up_django()
    from memgov.cli.backup.restore import restore as restore_backup

    with _as_owner("Nothing was restored, and the current data stays."):
        lock = try_lock(home.path / "up.lock")
        if lock is None:
            raise CannotRun("memgov is running on this home. Stop it first.")
        with lock:
            print("\n".join(restore_backup(path, home, without_ledger=without_ledger)))
