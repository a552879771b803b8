"""Two web servers, two workers and beat, each with a home of its own, on one outside database and broker."""

import base64
import json
import re
import resource
import select
import socket
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path

import pytest

from memgov.cli.services import postgres, valkey
from memgov.core.home import OWNER_ROLE, RUNTIME_ROLE, Home
from tests.system.server import Server, eventually, one_sentence
from tests.world import CALLS, FLEET, KYC, add, case

pytestmark = pytest.mark.slow
LIMIT = 600


def answers(server):
    with suppress(OSError):
        return server.call("/healthz")[0] == 200
    return False


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    home = Home.current()
    postgres.create_database(home, "apart")
    shared = {
        "DATABASE_URL": home.database_url(RUNTIME_ROLE, "apart"),
        "CELERY_BROKER_URL": home.broker_url,
        "MEMGOV_SECRET_KEY": "one secret " * 5,
        "MEMGOV_SIGNING_KEY": "one signing key",
        "MEMGOV_LEDGER": str(tmp_path_factory.mktemp("ledger") / "ledger.jsonl"),
        "MEMGOV_MAX_REQUESTS_PER_MINUTE": str(LIMIT),
        "MEMGOV_MAX_OPEN_CARDS": "30",
    }
    with valkey.running(home), ExitStack() as stack:
        parts = [stack.enter_context(Server(tmp_path_factory.mktemp("part"), **shared)) for _ in range(5)]
        first = parts[0]
        assert "DATABASE_OWNER_URL" in one_sentence(first.run("web", "--port", str(first.port)))
        assert first.run("migrate", DATABASE_OWNER_URL=home.database_url(OWNER_ROLE, "apart")).returncode == 0
        for part, command in zip(parts, ["web", "web", "worker", "worker", "beat"], strict=True):
            part.spawn(command, *(["--port", str(part.port)] if command == "web" else []))
        (first.folder / "fleet.yaml").write_text(json.dumps({"tenant": "acme", **FLEET}))
        first.output("apply", "fleet.yaml")
        eventually(lambda: answers(first) and answers(parts[1]))
        yield parts


def test_whatever_one_server_is_told_the_other_serves_from_its_next_read(parts):
    one, other = parts[:2]
    bot, asha, cora = (one.output("token", f"acme/{handle}") for handle in ("bot", "asha", "cora"))

    def served(**about):
        here, there = (
            each.api("/recall", bot, {"query": "rule", "limit": 50, **about})["results"] for each in (one, other)
        )
        assert here == there
        return {hit["text"] for hit in here}

    texts = [
        "The rule for trusts is to ask for the deed.",
        "By rule, invoices go out on paper.",
        "One rule says that ships need a manifest.",
        "Helmets are the rule underground.",
        "As a rule, tractors are insured.",
        "The house rule is that guests sign in.",
    ]
    cards = [
        each.api(
            "/cards", bot, {"scope": KYC, "source": "x", "changes": [add(text)], "cases": [case(text, question=text)]}
        )
        for each, text in zip(cycle([one, other]), texts)
    ]
    assert served() == set()
    for card in cards:
        body = {"revision": 1, "compatible": []}
        while (reply := other.call(f"/api/v1/cards/{card['id']}/approve", body, asha))[0] == 409:
            body["compatible"] += reply[1].get("entries", [])
    eventually(lambda: {each["state"] for each in one.api("/cards", asha)["items"]} == {"published"})
    assert served() == set(texts)
    for server, card in zip(cycle([one, other]), cards):
        texts = texts[1:]
        server.api(f"/cards/{card['id']}/rollback", asha, {"reason": "Wrong."})
        assert served() == set(texts)

    about = {"subject": "c-1", "purpose": CALLS}
    one.api("/subjects/c-1/consents", cora, {"purpose": CALLS, "basis": "consent", "evidence": "x"})
    other.api("/entries", bot, {"scope": "agent/bot", "text": "Her rule.", **about})
    assert served(**about) == {"Her rule."}
    erasure = one.api("/erasures", cora, {"subject": "c-1"})
    assert served(**about) == set()
    eventually(lambda: other.api(f"/erasures/{erasure['id']}", cora)["state"] == "destroyed")
    assert "is whole" in parts[2].output("audit", "export", "acme", "log")
    assert all(json.loads(line)["request_id"] for line in one.log.splitlines() if line.startswith("{"))


def test_the_rate_limit_is_shared(parts):
    token = parts[0].output("token", "acme/ben")
    statuses = [parts[number % 2].call("/api/v1/me", token=token)[0] for number in range(LIMIT + 20)]
    assert (statuses.count(200), statuses.count(429)) == (LIMIT, 20)


def test_the_doctor_is_content_and_names_a_key_that_differs(parts):
    assert "FAULT" not in parts[1].output("doctor")
    done = parts[1].run("doctor", MEMGOV_SECRET_KEY="another")
    assert (done.returncode, "A worker has other keys" in done.stdout) == (1, True)
    done = parts[1].run("doctor", DATABASE_URL=Home.current().database_url(RUNTIME_ROLE, "missing"))
    assert (done.returncode, "check DATABASE_URL" in done.stdout) == (1, True)
    assert "set DATABASE_URL" in one_sentence(parts[1].run("worker", DATABASE_URL=""))


def endless(server, path, token):
    """Sends chunks, up to a gigabyte, until it is answered. Returns the status line and the megabytes sent."""
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        head += "Transfer-Encoding: chunked\r\n"
        connection.sendall(f"{head}Content-Type: application/json\r\nAccept: application/json\r\n\r\n".encode())
        sent = 0
        while sent < 1024 and not select.select([connection], [], [], 0.01)[0]:
            sent += 1
            connection.sendall(b"100000\r\n" + b" " * 0x100000 + b"\r\n")
        return int(connection.recv(100).split()[1]), sent


def test_each_limit_is_a_refusal_under_a_memory_cap(parts):
    server, token = parts[0], parts[0].output("token", "acme/scribe")
    used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) * 1024
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (used + 300 * 1024**2,) * 2)
    for path in ("/api/v1/entries", "/api/v1/imports", "/mcp", "/admin/login/"):
        status, megabytes = endless(server, path, token)
        assert (status, megabytes < 500) == (413, True), path

    own = {"scope": "agent/scribe"}
    lines = base64.b64encode(b"- a\n" * 3_000_000).decode()
    for path, body, status in (
        ("/entries", {**own, "text": "a" * 2_100_000}, 413),
        ("/entries", {**own, "text": "a" * 8001}, 422),
        ("/entries", {**own, "text": "a" * 1_048_577, "kind": "file", "key": "a.md"}, 422),
        ("/entries", b"[" * 1_000_000, 422),
        ("/entries", b'{"scope": "agent/scribe", "text": "a", "data": %s}' % (b"[" * 33 + b"]" * 33), 422),
        ("/cards", {**own, "changes": [add("a")] * 5001}, 422),
        ("/imports", {**own, "files": [{"path": "a.md", "content_base64": lines}]}, 413),
        ("/imports", b"[" + b"{}," * 6_000_000 + b"{}]", 413),
    ):
        assert server.call(f"/api/v1{path}", body, token)[0] == status, path
    statuses = [server.call("/api/v1/cards", {**own, "changes": [add(f"Number {n}.")]}, token)[0] for n in range(31)]
    assert statuses == [201] * 30 + [429]
