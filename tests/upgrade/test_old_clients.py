"""A release's installation is upgraded as docs/running.md says, and the release's own clients go on working."""

import json
import shutil
import subprocess
import sys

import pytest

from memgov.cli.services import postgres
from memgov.core.home import OWNER_ROLE, Home
from tests.conftest import skip_outside_ci
from tests.system.server import Server
from tests.upgrade.test_stored_data import HERE, RELEASES, load_dump

pytestmark = pytest.mark.slow


def client_of(release, folder):
    archive = shutil.which("git") and subprocess.run(
        ["git", "archive", release.name, "client"], cwd=HERE.parents[1], capture_output=True
    )
    if not archive or archive.returncode:
        skip_outside_ci(f"The commit {release.name} is not in this clone.")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder / "client"


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_releases_clients_run_unchanged_after_an_upgrade(release, model, tmp_path):
    client, known = client_of(release, tmp_path), json.loads((release / "known.json").read_text())
    with Server(tmp_path, **known["environment"]) as server:
        (home := Home(server.home.resolve())).create()
        shutil.copyfile(release / "ledger.jsonl", home.path / "ledger.jsonl")
        with postgres.reachable(home):
            load_dump(release, home.database_url(OWNER_ROLE))
        server.start()

        old = Server(tmp_path, [sys.executable, HERE / "old_client.py"], PYTHONPATH=str(client), MEMGOV_URL=server.url)
        assert old.output(release / "known.json").endswith(str(client / "memgov_client/__init__.py"))

        server.output("audit", "export", "demo", "log")
        assert "is whole" in server.output("audit", "verify", "log", "--checkpoint", release / "checkpoint.json")
