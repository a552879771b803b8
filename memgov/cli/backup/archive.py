import os
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import psycopg
from django.conf import settings
from django.utils import timezone
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from pydantic import BaseModel, ValidationError

from memgov.cli.output import CannotRun
from memgov.cli.services import programs
from memgov.core import ledger

FORMAT = 1
MANIFEST, DUMP = "manifest.json", "database.dump"


class Versioned(BaseModel):
    format: int


class Manifest(Versioned):
    made_at: str
    postgres: int
    ledger: ledger.Mark
    migrations: list[tuple[str, str]]
    rows: dict[str, int]


def row_counts(connection: psycopg.Connection[Any]) -> dict[str, int]:
    tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").fetchall()
    count = sql.SQL("SELECT count(*) FROM {}")
    return {name: connection.execute(count.format(sql.Identifier(name))).fetchall()[0][0] for (name,) in tables}


def run_tool(name: str, version: int, url: str, *arguments: str | Path) -> str:
    """Runs a PostgreSQL tool, with the password in the environment, where other accounts cannot list it."""
    parts = conninfo_to_dict(url)
    environment = os.environ | ({"PGPASSWORD": str(parts.pop("password"))} if "password" in parts else {})
    command = [
        programs.postgres_tool(name, version),
        "--no-password",
        "--dbname",
        make_conninfo("", **parts),
        *arguments,
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:  # the lines after the first can quote a row
        raise CannotRun(f"{name} failed: {done.stderr.partition(chr(10))[0][:300]}")
    return done.stdout


def write_backup(path: Path) -> Manifest:
    """Writes a snapshot of one moment, while others write. The file appears only when it is whole."""
    with (
        psycopg.connect(settings.DATABASE_OWNER_URL) as connection,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".memgov-") as folder,
    ):
        connection.isolation_level, connection.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        snapshot = connection.execute("SELECT pg_export_snapshot()").fetchall()[0][0]
        manifest = Manifest(
            format=FORMAT,
            made_at=timezone.now().isoformat(timespec="seconds"),
            postgres=connection.info.server_version // 10_000,
            ledger=ledger.mark(),
            migrations=connection.execute("SELECT app, name FROM django_migrations").fetchall(),
            rows=row_counts(connection),
        )
        dump, draft = Path(folder) / DUMP, Path(folder) / "draft"
        # Naming one extension leaves out the others, which only a superuser could restore.
        flags = ["--format=custom", f"--snapshot={snapshot}", "--no-privileges", "--extension=plpgsql"]
        run_tool("pg_dump", manifest.postgres, settings.DATABASE_OWNER_URL, *flags, "--file", dump)
        with draft.open("wb") as opened:
            with zipfile.ZipFile(opened, "w") as zipped:
                zipped.writestr(MANIFEST, manifest.model_dump_json(indent=2))
                zipped.write(dump, DUMP)
            opened.flush()
            os.fsync(opened.fileno())
        draft.chmod(0o600)
        draft.replace(path)
    return manifest


def unpack_backup(path: Path, dump: Path) -> Manifest:
    """Extracts the dump and returns the manifest. Reading each file to its end verifies its checksum."""
    try:
        with zipfile.ZipFile(path) as zipped:
            with zipped.open(MANIFEST) as opened:
                said = opened.read(settings.MEMGOV_MAX_BODY_BYTES)
            if (found := Versioned.model_validate_json(said).format) != FORMAT:
                raise CannotRun(f"{path} is a backup of format {found}. Restore it with a later memgov.")
            with zipped.open(DUMP) as source, dump.open("wb") as target:
                shutil.copyfileobj(source, target)
            return Manifest.model_validate_json(said)
    except (zipfile.BadZipFile, zlib.error, ValidationError, KeyError, EOFError, RuntimeError, ValueError):
        raise CannotRun(f"{path} is damaged, or is not a memgov backup.") from None
