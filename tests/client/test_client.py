import asyncio
import socket
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import httpx2
import pytest

import memgov_client
from memgov_client import AsyncClient, Client, Conflict, Invalid, MemgovError, NotFound, Unreachable
from tests.client.howto import run_howto
from tests.world import BOARD, KYC, NEW, add, body_of, case

ME = {"handle": "bot", "kind": "agent", "mode": "later", "user": None, "scope": "agent/bot", "scopes": []}


@pytest.fixture
def client(acme, server_url):
    with Client(server_url, acme.bot.token) as client:
        yield client


@pytest.fixture
def waits(monkeypatch):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr("memgov_client.transport.sleep", waits.append)
    monkeypatch.setattr("memgov_client.transport.sleep_async", note)
    return waits


def scripted(*replies, kind=Client):
    """A client whose server is a list of replies, and the requests that it sent."""
    sent = []

    def answer(request):
        sent.append(request)
        reply = replies[min(len(sent), len(replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    return kind("http://memgov.test", "token", transport=httpx2.MockTransport(answer)), sent


def problem(status, code, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return httpx2.Response(status, json={"code": code, "detail": "No."}, headers=headers)


def failure(call, *args, **options):
    with pytest.raises(MemgovError) as raised:
        call(*args, **options)
    return raised.value


def test_the_howto_runs(acme, server_url, monkeypatch):
    monkeypatch.setenv("MEMGOV_URL", server_url)
    monkeypatch.setenv("MEMGOV_TOKEN", acme.bot.token)
    names = run_howto("client")
    assert names["best"].text == "The export stops at 800 rows."
    assert names["best"].text in names["prompt"]
    assert (names["card"].state, names["card"].missing) == ("incomplete", ["corrected"])
    assert "ticket" in names["context"].text


def test_it_imports_neither_django_nor_the_adapters():
    code = "import sys, memgov_client; print({'django', 'memgov', 'anthropic', 'langgraph'} & set(sys.modules))"
    folder = Path(memgov_client.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True) == "set()\n"


def test_an_entry_is_written_changed_flagged_and_forgotten(client):
    later = datetime.now(UTC) + timedelta(days=1)
    entry = client.remember("One.", key="k", data={"n": 1}, expires_at=later).entry
    assert (entry.scope, entry.data) == ("agent/bot", {"n": 1})
    assert abs(entry.expires_at - later) < timedelta(seconds=1)
    changed = client.update(entry.id, 1, text="Two.", expires_at=None).entry
    assert (changed.version, changed.key, changed.expires_at) == (2, "k", None)
    stale = failure(client.update, entry.id, 1, text="Three.")
    assert (type(stale), stale.status, stale.code, stale.problem["version"]) == (Conflict, 409, "version_conflict", 2)
    assert client.flag_wrong(entry.id, "It is three.").version == 2
    assert client.get_entry(entry.id).flagged
    assert client.forget(entry.id, 2).entry.retired
    assert isinstance(failure(client.get_entry, entry.id), NotFound)
    assert [each.text for each in client.list_versions(entry.id)] == ["One.", "Two.", "Two."]


def test_a_card_is_followed_to_publication_and_a_repeat_says_what_became_of_it(acme, client):
    card = client.propose(KYC, [add(NEW)], source="Policy", cases=[case("LLP agreement")])
    assert (card.state, client.propose(KYC, [add(NEW)]).submissions) == ("open", 2)
    acme.decide(acme.asha.card({"id": card.id}))
    assert client.card_status(card.id).receipt["approvers"] == ["asha"]
    assert [each.id for each in client.list_cards(state="published")] == [card.id]

    written = client.remember("Ask nothing.", scope=KYC)
    assert (written.status, written.card.was_refused) == ("pending", False)
    body_of(acme.asha.press("reject", {"id": written.card.id}))
    assert client.remember("Ask nothing.", scope=KYC).card.was_refused


def test_lists_hide_their_pages(client, monkeypatch):
    monkeypatch.setattr("memgov_client.calls.PAGE", 2)
    monkeypatch.setattr("memgov_client.routes.boards.PAGE", 2)
    for key in "abc":
        client.write_note(BOARD, key, f"Note {key}.")
    assert [entry.key for entry in client.list_entries(scope=BOARD)] == list("abc")
    changes = client.board_changes("research")
    assert len(changes.items) == 3
    client.write_note(BOARD, "seen", values=["x"])
    assert [entry.data for entry in client.board_changes(BOARD, cursor=changes.cursor).items] == [["x"]]


def test_names_reach_the_server_unchanged(client):
    session = client.start_session("support").id
    names = ["a b/c?d=1#e", "100%2F", "..", "../../me", "/x//y/", "नोट"]
    assert [client.set_state(session, name, None).key for name in names] == names
    client.put_file("a b/c?#%.md", "Text")
    assert client.get_file("a b/c?#%.md").text == "Text"
    assert [(file.path, file.bytes) for file in client.list_files(prefix="a b/")] == [("a b/c?#%.md", 4)]
    assert isinstance(failure(client.put_file, "../entries", "Text"), Invalid)
    assert failure(client.get_entry, "x/versions").code == "bad_argument"


def test_a_session_runs_its_course(client):
    session = client.start_session("support", ttl_seconds=60)
    client.set_state(session.id, "limit", "The limit is 500.", pinned=True)
    client.set_state(session.id, "scratch", 1)
    client.remove_state(session.id, "scratch")
    assert client.get_session(session.id).state == {"limit": "The limit is 500."}
    assert client.extend_session(session.id, ttl_seconds=600).expires_at > session.expires_at
    assert client.suspend_session(session.id).status == "suspended"
    assert client.resume_session(session.id).status == "open"
    assert client.promote_state(session.id, "limit").entry.text == "limit: The limit is 500."
    assert client.close_session(session.id, summary="Found the limit.").entry.kind == "episode"
    assert failure(client.get_session, session.id).status == 410
    assert client.close_session(client.start_session("support").id) is None


def test_the_journal_handoffs_and_runs(client):
    day = date(2020, 1, 2)
    assert client.journal("Checked the queue.", day=day, tags=["queue"]).entry.day == day
    assert [len(client.list_episodes(since=since)) for since in (day, date(2020, 1, 3))] == [1, 0]
    client.put_handoff("q4/audit", "Finish it", next=["Call Ben"])
    assert "1. Call Ben" in client.get_handoff("q4/audit").markdown
    run = client.report_run("partial", coverage={"inbox": "none"})
    assert client.list_runs() == [run]


def test_a_write_whose_reply_is_lost_is_made_once(acme, server_url, waits):
    class Lossy(httpx2.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if not waits:
                response.close()
                raise httpx2.ReadError("reset")
            return response

    with Client(server_url, acme.bot.token, transport=Lossy()) as client:
        entry = client.remember("Once.", scope="agent/bot").entry
    assert len(waits) == 1
    assert [each["id"] for each in acme.bot.entries("agent/bot")] == [entry.id]


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_retries_share_a_key_and_honour_retry_after_up_to_a_cap(kind, waits):
    client, sent = scripted(
        problem(429, "too_fast", "2"),
        problem(503, "unavailable", "3600"),
        httpx2.Response(502, text="<html>", headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        httpx2.Response(200, json={"id": "1"}),
        kind=kind,
    )
    finish = asyncio.run if kind is AsyncClient else dict
    for path in ("/runs", "/runs", "/recall"):
        assert finish(client.request("POST", path, json={})) == {"id": "1"}
    *first, second, read = (request.headers.get("Idempotency-Key") for request in sent)
    assert (waits, len(first), len(set(first)), read) == ([2, 30, 0], 4, 1, None)
    assert second not in (None, first[0])


@pytest.mark.parametrize(
    ("reply", "attempts", "status", "code"),
    [
        (problem(429, "too_many_open_cards"), 1, 429, "too_many_open_cards"),
        (problem(429, "too_fast", "nan"), 4, 429, "too_fast"),
        (httpx2.Response(500, text="Oops"), 1, 500, "unavailable"),
        (httpx2.Response(504), 4, 504, "unavailable"),
        (httpx2.Response(200, text="<html>"), 1, 200, "unexpected_reply"),
        (httpx2.Response(200, json={"handle": "bot"}), 1, 200, "unexpected_reply"),
        (httpx2.Response(302, headers={"Location": "/sign-in"}), 1, 302, "unexpected_reply"),
        (httpx2.ReadTimeout("slow"), 4, None, "timeout"),
    ],
)
def test_only_what_may_pass_is_retried(reply, attempts, status, code, waits):
    client, sent = scripted(reply)
    error = failure(client.me)
    assert (len(sent), error.status, error.code) == (attempts, status, code)


def test_unknown_fields_and_values_are_ignored():
    client, _ = scripted(httpx2.Response(200, json=ME | {"added": 1}))
    assert client.me().mode == "later"


def test_failures_name_the_cause_and_the_fix(server_url, monkeypatch):
    monkeypatch.delenv("MEMGOV_TOKEN", raising=False)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        down = failure(Client(f"http://127.0.0.1:{silent.getsockname()[1]}", "token", retries=0).me)
    assert (type(down), down.status) == (Unreachable, None)
    assert "memgov up" in str(down)
    with Client(server_url, "wrong") as client:
        assert "MEMGOV_TOKEN" in str(failure(client.me))
        assert failure(client.remember, "A set.", scope=KYC, data={1}).code == "bad_argument"
    assert failure(Client(server_url).me).code == "no_token"
    assert failure(Client("memgov.test", "token").me).code == "bad_url"
    assert "hidden" not in repr(failure(Client(server_url, "hidden\nvalue").me))
