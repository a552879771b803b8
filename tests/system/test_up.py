"""`memgov up` and the commands around it, as processes."""

import json
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from memgov.cli.services import valkey
from memgov.core.home import Home
from tests.system.server import Server, eventually, free_port, is_alive, one_sentence
from tests.world import FLEET, KYC, NEW, add, case

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def approve_a_card(server, bot, asha, text):
    card = {"scope": KYC, "source": "Policy", "changes": [add(text)], "cases": [case(text, question=text)]}
    path = f"/cards/{server.api('/cards', bot, card)['id']}"
    server.api(
        f"{path}/approve",
        asha,
        {"revision": 1, "compatible": [each["entry"] for each in server.api(path, asha)["related"]]},
    )
    return lambda: server.api(path, bot)["state"] == "published"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its tenant and tokens are made while it is not running."""
    with Server(tmp_path_factory.mktemp("up"), MEMGOV_EMBEDDER="off") as server:
        (server.folder / "fleet.yaml").write_text(json.dumps({"tenant": "acme", **FLEET}))
        assert "+ tenant acme" in server.output("apply", "fleet.yaml")
        (server.folder / "audit.py").write_text("raise SystemExit('The working directory was imported from.')")
        server.bot, server.asha = server.output("token", "acme/bot"), server.output("token", "acme/asha")
        yield server.start()


def test_it_is_ready_and_healthy_with_a_secret_key_of_its_own(server):
    assert server.call("/readyz")[0] == 200
    parts = {"status": "ok", "database": "ok", "worker": "ok", "beat": "ok", "embedder": "off"}
    assert server.call("/healthz") == (200, parts)
    key = server.home / "secret-key"
    assert (key.read_text() != settings.SECRET_KEY, key.stat().st_mode & 0o077) == (True, 0)


def test_the_commands_work_while_it_runs(server):
    assert server.output("apply", "fleet.yaml") == "No changes."
    assert server.output("login", "acme/asha").startswith(f"{server.url}/admin/link/")
    assert "nobody with the handle zed" in one_sentence(server.run("token", "acme/zed"))
    with (
        psycopg.connect(server.output("db", "url")) as runtime,
        psycopg.connect(server.output("db", "url", "--owner")) as owner,
    ):
        assert runtime.execute("SELECT FROM tenancy_principal").rowcount == 0
        assert owner.execute("SELECT FROM tenancy_principal").rowcount > 0
        assert owner.execute("SELECT FROM pg_extension WHERE extname = 'vector'").rowcount == 1


def test_the_log_is_exported_and_verified_with_no_database(server, tmp_path):
    bundle = tmp_path / "bundle"
    assert "is whole: events 1 to" in server.output("audit", "export", "acme", str(bundle))
    assert "is not empty" in one_sentence(server.run("audit", "export", "acme", str(bundle)))
    elsewhere = Server(tmp_path, DATABASE_URL="postgresql://nobody@/none?host=/nonexistent")
    assert "is whole" in elsewhere.output("audit", "verify", str(bundle), "--key", str(bundle / "key.txt"))
    events = bundle / "events.jsonl"
    events.write_text(events.read_text().replace("tenant.created", "tenant.changed"))
    assert "event 1, was edited" in one_sentence(elsewhere.run("audit", "verify", str(bundle)))


def test_manage_py_uses_the_same_database(server):
    code = "from memgov.tenancy.models import Tenant; print(Tenant.objects.get())"
    command = [sys.executable, ROOT / "manage.py", "shell", "--verbosity", "0", "-c", code]
    assert subprocess.run(command, env=server.environment, capture_output=True, text=True).stdout == "acme\n"


def test_a_chunked_body_arrives_whole_and_a_large_one_is_refused(server):
    assert server.call("/api/v1/recall", iter([b'{"query"', b': "LLP"}']), server.bot)[0] == 200
    status, problem = server.call("/api/v1/recall", iter([b" " * 2**20] * 2 + [b"{}"]), server.bot)
    assert (status, problem["code"]) == (413, "too_large")


def test_a_second_up_or_a_taken_port_gets_one_sentence(server, tmp_path):
    assert "already running" in one_sentence(server.run("up", "--port", str(free_port())))
    taken = server.run("up", "--port", str(server.port), MEMGOV_HOME=str(tmp_path))
    assert one_sentence(taken) == f"Port {server.port} is in use: choose another with `--port N`, or `make run PORT=N`."


def test_work_goes_on_after_the_worker_and_the_broker_are_killed(server):
    server.kill_child(" worker ")
    server.kill_child("unixsocket")
    eventually(approve_a_card(server, server.bot, server.asha, "Lost and found."))


def test_it_starts_again_after_kill_9_and_ctrl_c_leaves_nothing_running(server):
    session = f"/sessions/{server.api('/sessions', server.bot, {'use_case': 'x'})['id']}"
    server.api(f"{session}/state/step", server.bot, {"value": "Halfway"}, "PUT")
    server.api("/journal", server.bot, {"text": "Before the crash."})
    server.api("/handoffs/x", server.bot, {"goal": "Go on."}, "PUT")
    is_published = approve_a_card(server, server.bot, server.asha, NEW)
    orphans = server.children()
    server.stop(signal.SIGKILL)
    server.start()
    assert not any(map(is_alive, orphans))
    eventually(is_published)
    text = server.api("/context", server.bot, {"session": session.split("/")[-1]})["text"]
    assert all(words in text for words in ("Halfway", "Before the crash.", "Go on."))

    children = server.children()
    assert len(children) == 5
    assert server.stop(signal.SIGINT) == 0
    assert not any(map(is_alive, children))
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_a_role_that_bypasses_row_security_is_refused(tmp_path):
    with Server(tmp_path, DATABASE_URL=settings.DATABASE_OWNER_URL) as server:
        assert "bypasses row-level security" in one_sentence(server.run("token", "acme/asha"))


def test_the_wheel_runs_outside_the_checkout_on_outside_services(tmp_path, acme):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("django_memgov-*.whl"))).extractall(tmp_path / "installed")
    code = "import memgov.cli.main as cli; assert 'installed' in cli.__file__; cli.main()"
    outside = {"DATABASE_URL": settings.DATABASE_URL, "CELERY_BROKER_URL": Home.current().broker_url}
    environment = {"PYTHONPATH": str(tmp_path / "installed"), "MEMGOV_EMBEDDER": str(tmp_path), **outside}

    with valkey.running(Home.current()), Server(tmp_path, [sys.executable, "-c", code], **environment) as server:
        server.start("--demo")
        assert "search is by keyword alone" in server.log
        assert len(server.children()) == 3
        assert b"Sign in to memgov" in server.call("/admin/login/")[1]
        assert server.call("/static/console/console.css")[0] == 200
        eventually(approve_a_card(server, acme.bot.token, acme.asha.token, NEW))
