"""A database and a backup that a release made open whole in today's code."""

import gzip
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

from memgov.cli.services import postgres
from memgov.core.home import OWNER_ROLE, Home
from tests.system.server import Server

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
RELEASES = sorted(each.parent for each in HERE.glob("*/known.json"))
# Tables to which an upgrade or a restore may add rows. Every other table keeps exactly the rows that it had.
MAY_GROW = {"audit_event", "auth_permission", "django_content_type", "django_migrations"}


def load_dump(release, url):
    with psycopg.connect(url) as connection:
        connection.execute(gzip.decompress((release / "database.sql.gz").read_bytes()))


def columns_in(url):
    with psycopg.connect(url) as connection:
        query = """SELECT table_name, array_agg(column_name::text) FROM information_schema.columns
            WHERE table_schema = 'public' GROUP BY table_name"""
        return dict(connection.execute(query))


def rows_in(url, columns):
    """Reads only the given tables and columns, so those that later migrations add make no difference."""
    query = sql.SQL("SELECT ROW({})::text FROM {}")
    with psycopg.connect(url, options="-c TimeZone=UTC") as connection:
        return {
            table: Counter(
                connection.execute(query.format(sql.SQL(", ").join(map(sql.Identifier, names)), sql.Identifier(table)))
            )
            for table, names in columns.items()
        }


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stored(release):
    """The release's columns and rows, read from a copy that today's code has not touched."""
    postgres.create_database(Home.current(), name := f"released_{release.name.replace('.', '_')}")
    load_dump(release, url := Home.current().database_url(OWNER_ROLE, name))
    columns = columns_in(url)
    return columns, rows_in(url, columns)


def migrate_database(server, release, url):
    load_dump(release, url)
    server.output("migrate")


def restore_backup(server, release, url):
    server.output("restore", release / "backup.zip")


@pytest.mark.parametrize("upgrade", [migrate_database, restore_backup])
def test_it_keeps_every_row_serves_the_same_and_goes_on_working(release, stored, upgrade, model, tmp_path):
    known = json.loads((release / "known.json").read_text())
    with Server(tmp_path, **known["environment"]) as server:
        (home := Home(server.home.resolve())).create()
        shutil.copyfile(release / "ledger.jsonl", home.path / "ledger.jsonl")
        with postgres.reachable(home):
            upgrade(server, release, url := home.database_url(OWNER_ROLE))

            columns, before = stored
            after = rows_in(url, columns)
            assert all(before[table] for table in ("store_entry", "store_vector", "corrections_card", "audit_event"))
            emptied = ["tenancy_signinlink"] if upgrade is restore_backup else []  # they may have been used since
            assert [table for table in before if before[table] - after[table]] == emptied
            assert {table for table in before if after[table] - before[table]} <= MAY_GROW

            visitor = Server(tmp_path, [sys.executable, HERE / "visit.py"], **known["environment"])
            visitor.environment["CELERY_BROKER_URL"] = "memory://localhost"
            seen = json.loads(visitor.output(release / "known.json", "--indexed"))
            assert seen["served"] == known["served"]
            assert seen["approved"] == {
                "state": "published",
                "answer": "An LLP must provide its LLP agreement and its certificate of incorporation.",
            }

            server.output("audit", "export", "demo", "log")
            assert "is whole" in server.output("audit", "verify", "log", "--checkpoint", release / "checkpoint.json")
