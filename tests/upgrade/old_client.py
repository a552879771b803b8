"""Uses an upgraded demo company through a release's own client, which must come first on PYTHONPATH.

It takes the release's known.json, and reads MEMGOV_URL. A wrong result fails an assertion.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

import memgov_client
from memgov_client import AsyncClient, Client, Conflict, Forbidden, NotFound
from memgov_client.anthropic import MemgovMemoryTool
from memgov_client.langgraph import MemgovStore, PendingReview

KNOWN = json.loads(Path(sys.argv[1]).read_text())
TOKEN = KNOWN["tokens"]["docs-assistant"]
DOCS, LLP = "workflow/merchant-docs", "Which documents does an LLP provide?"


def read_what_was_stored(agent):
    assert agent.me().handle == "docs-assistant"
    served = KNOWN["served"]["docs-assistant"]
    rules = [each for each in served["entries"] if each[2] == DOCS]
    assert sorted(
        [each.id, each.version, each.scope, each.kind, each.text] for each in agent.list_entries(scope=DOCS)
    ) == sorted(rules)
    assert {each[0] for each in served["cards"]} <= {each.id for each in agent.list_cards()}
    ((entry, _, text),) = served["best answers"][0]
    assert agent.recall(LLP).results[0].id == entry
    assert text in agent.context(LLP, budget_tokens=4000).text


def write_entries(agent):
    entry = agent.remember("The export stops at 500 rows.", key="export-limit", tags=["limits"]).entry
    assert agent.update(entry.id, 1, text="The export stops at 800 rows.").entry.version == 2
    with pytest.raises(Conflict):
        agent.update(entry.id, 1, text="The export stops at 900 rows.")
    assert agent.recall("How many rows can I export?").results[0].text == "The export stops at 800 rows."
    assert sorted(each.version for each in agent.list_versions(entry.id)) == [1, 2]
    assert agent.flag_wrong(entry.id, "It is a thousand now.").entry == entry.id
    assert agent.forget(entry.id, agent.get_entry(entry.id).version).status == "live"
    assert agent.list_entries(key="export-limit") == []


def write_documents_and_runs(agent):
    episode = agent.journal("Cleared the queue of trusts.", tags=["upgrade"]).entry
    assert [each.id for each in agent.list_episodes(tag="upgrade")] == [episode.id]
    agent.put_handoff("deeds", "Chase the last deeds.", next=["Ring the desk."])
    assert "Ring the desk." in agent.get_handoff("deeds").markdown
    agent.put_file("plans/week.md", "Start with the trusts.\n")
    assert agent.get_file("plans/week.md").text == "Start with the trusts.\n"
    assert [each.path for each in agent.list_files(prefix="plans/")] == ["plans/week.md"]
    cursor = agent.board_changes("onboarding").cursor
    agent.write_note("onboarding", "upgrade", "The desk opens late on Friday.")
    assert [each.key for each in agent.board_changes("onboarding", cursor=cursor).items] == ["upgrade"]
    assert agent.report_run("success", summary="Answered the desk.").id in [each.id for each in agent.list_runs()]


def keep_a_session(agent):
    session = agent.start_session("support").id
    agent.set_state(session, "hint", "The portal times out after ten minutes.")
    assert agent.promote_state(session, "hint").entry.text == "hint: The portal times out after ten minutes."
    agent.set_state(session, "ticket", {"number": 12})
    agent.remove_state(session, "hint")
    assert agent.suspend_session(session).status == "suspended"
    assert agent.resume_session(session).status == agent.extend_session(session).status == "open"
    assert agent.get_session(session).state == {"ticket": {"number": 12}}
    assert agent.close_session(session, summary="Helped with the portal.").status == "live"


def publish_cards(agent):
    def approve(card):
        with Client(token=KNOWN["tokens"]["meera"]) as approver:
            approver.request("POST", f"/cards/{card}/approve", json={"revision": approver.card_status(card).revision})
        deadline = time.monotonic() + 90
        while (found := agent.card_status(card)).state == "approved" and time.monotonic() < deadline:
            time.sleep(0.2)
        assert (found.state, found.approvals, bool(found.receipt)) == ("published", ["meera"], True), found

    approve(KNOWN["waiting_card"])
    assert "LLP agreement and its certificate" in agent.recall(LLP).results[0].text

    rule, question = (
        "Papers in a foreign language need a sworn translation.",
        "What if the papers are in a foreign language?",
    )
    case = {"kind": "corrected", "question": question, "assert": [{"type": "icontains", "value": "sworn translation"}]}
    card = agent.propose(DOCS, [{"action": "add", "text": rule, "kind": "rule"}], source="Policy 4.9", cases=[case])
    assert (card.state, card.missing) == ("open", [])
    with pytest.raises(Forbidden):
        agent.request("POST", f"/cards/{card.id}/approve", json={"revision": card.revision})
    approve(card.id)
    assert agent.recall(question).results[0].text == rule

    pending = agent.remember("A club must provide its rule book.", scope=DOCS, source="Policy 4.10")
    assert (pending.status, pending.card.missing) == ("pending", ["corrected"])
    commented = agent.request("POST", f"/cards/{pending.card.id}/comments", json={"text": "A case will follow."})
    assert [each["text"] for each in commented["comments"]] == ["A case will follow."]
    assert pending.card.id in [each.id for each in agent.list_cards(state="incomplete")]
    with pytest.raises(NotFound):
        agent.get_entry(card.id)


def use_langgraph(agent):
    store = MemgovStore(agent)
    store.put(("notes",), "scanner", {"text": "The scanner jams on stapled pages."})
    assert store.get(("notes",), "scanner").value == {"text": "The scanner jams on stapled pages."}
    assert [each.key for each in store.search(("notes",), query="Why does the scanner jam?")] == ["scanner"]
    assert ("notes",) in store.list_namespaces()
    store.delete(("notes",), "scanner")
    assert store.get(("notes",), "scanner") is None
    with pytest.raises(PendingReview):
        MemgovStore(agent, scope=DOCS, source="Policy 5").put(("notes",), "stamps", {"text": "Stamps must be legible."})


def use_anthropic_tool(agent):
    tool = MemgovMemoryTool(agent)
    tool.call({"command": "create", "path": "/memories/a.md", "file_text": "Ask for the deed.\n"})
    tool.call({"command": "str_replace", "path": "/memories/a.md", "old_str": "deed", "new_str": "trust deed"})
    tool.call({"command": "rename", "old_path": "/memories/a.md", "new_path": "/memories/b.md"})
    assert "Ask for the trust deed." in tool.call({"command": "view", "path": "/memories/b.md"})
    tool.call({"command": "delete", "path": "/memories/b.md"})
    assert agent.list_files(prefix="memories/") == []


def use_command_line(agent):
    def run(*arguments):
        command = [sys.executable, "-m", "memgov_client.cli", *arguments]
        subprocess.run(command, env=os.environ | {"MEMGOV_TOKEN": TOKEN}, check=True, timeout=60)

    def texts():
        return [each.text for each in agent.list_entries(scope="agent/docs-assistant")]

    Path("notes").mkdir()
    (file := Path("notes/MEMORY.md")).write_text("- The printer is on the third floor.\n")
    run("import", "notes")
    assert "The printer is on the third floor." in texts()
    file.write_text(file.read_text() + "- The post goes out at four.\n")
    run("sync", "notes")
    assert "The post goes out at four." in texts()
    run("export", "out", "--scope", DOCS)
    assert "sworn translation" in "".join(each.read_text() for each in Path("out").rglob("*.md"))


async def use_async_client_and_mcp():
    async with AsyncClient(token=TOKEN, on_behalf_of="asha") as agent:
        assert "hundred words" in (await agent.context(budget_tokens=4000)).text
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http,
        mcp.Client(streamable_http_client(f"{os.environ['MEMGOV_URL']}/mcp", http_client=http)) as memory,
    ):
        found = await memory.call_tool("recall", {"query": LLP})
        assert "LLP agreement and its certificate" in found.structured_content["results"][0]["text"]
        note = {"scope": "agent/docs-assistant", "text": "The lift is out of order."}
        assert (await memory.call_tool("remember", note)).structured_content["status"] == "live"


if __name__ == "__main__":
    with Client(token=TOKEN) as client:
        for step in (
            read_what_was_stored,
            write_entries,
            write_documents_and_runs,
            keep_a_session,
            publish_cards,
            use_langgraph,
            use_anthropic_tool,
            use_command_line,
        ):
            step(client)
    asyncio.run(use_async_client_and_mcp())
    print(memgov_client.__file__)
