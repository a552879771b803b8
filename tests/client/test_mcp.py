"""Through the SDK's own client."""

import asyncio
import json

import httpx2
import pytest

from tests.client.howto import run_howto
from tests.world import KYC, NEW, body_of, case, replace

pytestmark = pytest.mark.slow


def talk(url, caller, conversation, tls=True, **more):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def run():
        headers = {"Authorization": f"Bearer {caller.token}", **({"On-Behalf-Of": caller.user} if caller.user else {})}
        async with (
            httpx2.AsyncClient(headers=headers | more, trust_env=False, verify=tls) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return await conversation(client)

    return asyncio.run(run())


def call(url, caller, *calls):
    """Each result, or the text of its error."""

    async def conversation(client):
        results = [await client.call_tool(name, arguments) for name, arguments in calls]
        return [each.content[0].text if each.is_error else each.structured_content for each in results]

    return talk(url, caller, conversation)


def test_it_lists_the_tools_and_tells_an_agent_to_read_first_and_flag_what_is_wrong(acme, server_url):
    async def conversation(client):
        return client.instructions, (await client.list_tools()).tools

    instructions, tools = talk(server_url, acme.bot, conversation)
    names = "context recall remember forget correct propose_correction card_status flag_wrong journal handoff"
    assert (" ".join(each.name for each in tools), "first" in instructions, "flag_wrong" in instructions) == (
        names,
        True,
        True,
    )
    assert {each.input_schema["additionalProperties"] for each in tools} == {False}
    assert [each.name for each in tools if each.annotations.destructive_hint] == ["forget", "handoff"]


def test_each_tool_does_what_its_route_does(acme, server_url):
    rule, note = acme.seed(), acme.bot.remember("agent/bot", "A note.")
    card = {"scope": KYC, "source": "Policy", "changes": [replace(rule, NEW)], "cases": [case("LLP agreement")]}
    remembered, _, _, handoff, recalled, _, forgot, corrected, proposed, context = call(
        server_url,
        acme.bot,
        ("remember", {"scope": "agent/bot", "text": "चाय पसंद है"}),
        ("journal", {"text": "Met Mira."}),
        ("handoff", {"task": "a/../b?", "goal": "Finish.", "next": ["Check"]}),
        ("handoff", {"task": "a/../b?"}),
        ("recall", {"query": "LLP", "limit": 1}),
        ("flag_wrong", {"id": rule["id"], "reason": "Old."}),
        ("forget", {"id": note["id"], "version": 1}),
        ("correct", {"text": "No, it is the LLP agreement."}),
        ("propose_correction", card),
        ("context", {}),
    )
    assert (remembered["status"], forgot["entry"]["retired"], acme.bot.entry(rule)["flagged"]) == ("live", True, True)
    assert ("1. Check" in handoff["markdown"], "Met Mira." in context["text"]) == (True, True)
    assert body_of(acme.bot.get(f"/manifests/{recalled['manifest']}"))["items"][0]["id"] == rule["id"]
    assert (corrected["state"], corrected["text"]) == ("received", None)
    acme.decide(proposed)
    calls = ("card_status", {"id": proposed["id"]}), ("remember", {"scope": "user/ben", "text": "Tea."})
    status, suggested = call(server_url, acme.bot.acting_for("ben"), *calls)
    assert (status["state"], suggested["status"]) == ("published", "pending")


def test_unknown_arguments_and_attempts_to_approve_are_errors_and_are_audited(acme, server_url):
    card = acme.bot.propose(replace(acme.seed(), NEW))
    named = {"id": card["id"]}
    errors = call(
        server_url,
        acme.bot,
        ("recall", {"query": "x", "scope": KYC}),
        ("card_status", {**named, "approve": True}),
        ("handoff", {"task": "t", "goal": "g", "nxt": []}),
        ("card_status", {"id": f"{card['id']}/approve"}),
        *((verb, {**named, "revision": 1}) for verb in ("approve", "publish")),
    )
    assert [each.split(":")[0] for each in errors] == ["invalid"] * 4 + ["no_such_tool"] * 2
    assert (acme.count("request.refused"), acme.bot.card(card)["state"]) == (6, "open")


def test_it_needs_a_token_and_obeys_the_kill_switch(acme, server_url):
    reply = httpx2.post(f"{server_url}/mcp", json={}, headers={"Authorization": "Bearer x"}, trust_env=False)
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    body_of(acme.omar.post("/agents/bot/pause"))
    assert call(server_url, acme.bot, ("context", {}))[0].startswith("agent_paused")


def test_the_how_to(acme, server_url, monkeypatch, capsys):
    acme.seed()
    monkeypatch.setenv("MEMGOV_URL", server_url)
    monkeypatch.setenv("MEMGOV_TOKEN", acme.bot.token)
    run_howto("mcp")
    assert "partnership deed" in capsys.readouterr().out


def test_a_full_context_is_small_enough_for_claude_code_to_show(acme, server_url):
    acme.ben.upload({"notes.md": "".join(f"- Ben likes dish number {number}.\n" for number in range(600))}, "user/ben")
    (context,) = call(server_url, acme.bot.acting_for("ben"), ("context", {}))
    assert len(context["items"]) + sum(each["count"] for each in context["omitted"]) == 600
    assert len(json.dumps(context)) < 50_000


def test_another_sites_page_is_refused(acme, server_url):
    headers = {"Authorization": f"Bearer {acme.bot.token}", "Origin": "https://example.com"}
    assert httpx2.post(f"{server_url}/mcp", json={}, headers=headers, trust_env=False).status_code == 403


def test_a_recall_is_lean_unless_every_field_is_asked_for(acme, server_url):
    acme.bot.remember("agent/bot", text := "Likes tea. " * 9)
    lean, full = call(server_url, acme.bot, ("recall", {"query": "tea"}), ("recall", {"query": "tea", "full": True}))
    assert full["results"] == body_of(acme.bot.post("/recall", query="tea"))["results"]
    assert set(lean["results"][0]) == {"id", "version", "scope", "text", "unreviewed", "date"}
    assert len(json.dumps(lean["results"][0])) < len(text) + 150


def test_a_call_marked_as_a_subagents_gets_nothing_that_is_for_main_sessions(acme, server_url):
    acme.bot.remember("agent/bot", "Tea is secret.", main_only=True)
    asked = (("recall", {"query": "tea", "subagent": each}) for each in (False, True))
    assert [len(each["results"]) for each in call(server_url, acme.bot, *asked)] == [1, 0]
    widened = acme.caller("bot", "subagent").send("POST", "/recall", {"query": "tea"}, Token_Mode="main")
    assert body_of(widened)["results"] == []


def test_a_connection_can_name_the_scope_for_its_journal_and_handoffs(acme, server_url):
    async def conversation(client):
        written = [("journal", {"text": "Built it."}), ("handoff", {"task": "t", "goal": "Ship it."})]
        return [(await client.call_tool(*each)).structured_content["status"] for each in written]

    for headers, status in (({}, "pending"), ({"Records-Scope": "agent/bot"}, "live")):
        assert talk(server_url, acme.bot.acting_for("ben"), conversation, **headers) == [status] * 2
