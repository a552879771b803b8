"""Loads a backup beside the current database, checks it, applies the ledger, and only then swaps the two."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from django.conf import settings
from django.db import connections
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from psycopg import sql
from psycopg.conninfo import make_conninfo

from memgov.cli import database
from memgov.cli.backup.archive import DUMP, Manifest, row_counts, run_tool, unpack_backup, write_backup
from memgov.cli.output import CannotRun, say
from memgov.cli.services import postgres
from memgov.core import ledger
from memgov.core.errors import Conflict
from memgov.core.home import Home
from memgov.privacy.actions.restore import apply_again
from memgov.store.pgvector import HNSW_PREFIX


def restore(path: Path, home: Home, *, without_ledger: bool) -> list[str]:
    """Returns what to tell the operator."""
    with tempfile.TemporaryDirectory(dir=home.path, prefix=".restore-") as folder:
        manifest = unpack_backup(path, dump := Path(folder) / DUMP)
        if not set(manifest.migrations) <= set(MigrationLoader(None).disk_migrations):
            raise CannotRun(f"{path} was made by a later memgov. Restore it with that one.")
        lines = None if without_ledger else _ledger_for(manifest)
        name = str(settings.DATABASES["owner"]["NAME"])
        with database.database(migrated=False), _cluster(home) as cluster, _staged(cluster, name, home) as staged:
            _load(dump, manifest, staged, cluster.info.server_version // 10_000)
            with _using(staged):
                database.migrate()
                done = apply_again(lines, made_at=manifest.made_at)
            kept = _keep_current(home)
            _swap(cluster, name, staged)
    again = ", ".join(f"{what}: {count}" for what, count in done.items()) or "nothing was needed"
    applied = (
        "The ledger was not applied: erase, withdraw, revoke and pause again by hand."
        if lines is None
        else f"From the ledger, {again}."
    )
    return [f"Restored the backup of {manifest.made_at}.", applied, *kept]


def _ledger_for(manifest: Manifest) -> list[dict[str, Any]]:
    try:
        return ledger.read(manifest.ledger)
    except Conflict as fault:
        raise CannotRun(
            f"{fault.detail} Without it, what was erased or revoked since the backup would come back. "
            "Put it back, name it in MEMGOV_LEDGER, or add --without-ledger."
        ) from None


def _cluster(home: Home) -> psycopg.Connection[Any]:
    """Connects to the `postgres` database, since a database cannot be renamed from inside it."""
    url = home.database_url(postgres.SUPERUSER) if database.is_private() else settings.DATABASE_OWNER_URL
    return psycopg.connect(url, dbname="postgres", autocommit=True, connect_timeout=5)


def _run(cluster: psycopg.Connection[Any], statement: Any, *names: str) -> None:
    cluster.execute(sql.SQL(statement).format(*map(sql.Identifier, names)))


@contextmanager
def _staged(cluster: psycopg.Connection[Any], name: str, home: Home) -> Iterator[str]:
    staged = f"{name[:50]}_restoring"
    _run(cluster, "DROP DATABASE IF EXISTS {}", staged)  # of a restore that was killed
    if database.is_private():
        postgres.create_database(home, staged)
    else:
        _run(cluster, "CREATE DATABASE {} ENCODING 'UTF8' TEMPLATE template0", staged)
    try:
        yield staged
    finally:
        _run(cluster, "DROP DATABASE IF EXISTS {} WITH (FORCE)", staged)


def _load(dump: Path, manifest: Manifest, staged: str, version: int) -> None:
    if version < manifest.postgres:
        raise CannotRun(f"The backup is of PostgreSQL {manifest.postgres}, and this server is the older {version}.")
    say("Loading the backup beside the current database")
    url = make_conninfo(settings.DATABASE_OWNER_URL, dbname=staged)
    # This server may lack pgvector, so the HNSW indexes are left for `migrate` to make.
    contents, wanted = run_tool("pg_restore", version, url, "--list", dump).splitlines(), dump.with_name("contents")
    wanted.write_text("\n".join(line for line in contents if HNSW_PREFIX not in line))
    run_tool("pg_restore", version, url, "--single-transaction", "--no-owner", "--use-list", wanted, dump)
    with psycopg.connect(url) as connection:
        if row_counts(connection) != manifest.rows:
            raise CannotRun("The backup is damaged: it does not hold the rows that it lists.")
        connection.execute("ANALYZE")


@contextmanager
def _using(name: str) -> Iterator[None]:
    def point_at(database_name: str) -> None:
        database.disconnect()
        for alias in connections:
            connections[alias].settings_dict["NAME"] = database_name

    usual = connections["owner"].settings_dict["NAME"]
    point_at(name)
    try:
        yield
    finally:
        point_at(usual)


def _keep_current(home: Home) -> list[str]:
    """Backs up the current database, for its later log events and in case the wrong backup was chosen."""
    path = home.path / f"replaced-{timezone.now():%Y%m%dT%H%M%S}.backup"
    try:
        write_backup(path)
    except psycopg.errors.UndefinedTable:
        return []  # it is empty
    return [f"The database that it replaced is in {path}. Delete that once you are sure."]


def _swap(cluster: psycopg.Connection[Any], name: str, staged: str) -> None:
    """Swaps the two databases' names. The old one is then dropped under the staged one's name."""
    aside = f"{name[:50]}_swapping"
    with cluster.transaction():
        for old, new in ((name, aside), (staged, name), (aside, staged)):
            _run(cluster, "ALTER DATABASE {} RENAME TO {}", old, new)
