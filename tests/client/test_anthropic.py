import asyncio
import json
import re

import httpx2
import pytest

from memgov_client import AsyncClient, Client
from tests.client.howto import run_howto
from tests.world import KYC, body_of

pytestmark = pytest.mark.slow

OWN = "agent/bot"


def command(name, path, **more):
    return {"command": name, "path": f"/memories{path}", **more}


def view(path="", *lines):
    return command("view", path, **({"view_range": list(lines)} if lines else {}))


def create(path, text="x"):
    return command("create", path, file_text=text)


def swap(path, old, new):
    return command("str_replace", path, old_str=old, new_str=new)


def insert(path, line, text):
    return command("insert", path, insert_line=line, insert_text=text)


def delete(path):
    return command("delete", path)


def rename(old, new):
    return {"command": "rename", "old_path": f"/memories{old}", "new_path": f"/memories{new}"}


TABLE = [
    view(),
    create("/a.md", "one\ntwo\r\nthree\nfour\nfive\nsix aaa\ntwo\n"),
    create("/empty", ""),
    create("/d/e/f/deep.md", "é " * 600),
    *map(create, ["/d/B.md", "/d/.hidden", "/.git/x", "/d.md", "/d/../ q?#%2e ", "//d/./z"]),
    *map(create, ["/a.md", "/d", "", "/a.md/x/y", "/../x", "/d/../../x"]),
    *map(view, ["", "/", "/d/", "/d/e", "/.git", "/a.md", "/empty", "/ q?#%2e ", "/a", "/a.md/x", "/.."]),
    *(view("/a.md", *lines) for lines in [(2, 3), (0, -1), (5, 99), (4, 2), (1, -2), (3,)]),
    {"command": "view", "path": "/notes"},
    swap("/a.md", "four", "4\n4b"),
    swap("/a.md", "one\n", ""),
    swap("/a.md", "aa", "b"),
    *(swap("/a.md", old, "x") for old in ["two", "seven", ""]),
    swap("/no", "a", "b"),
    swap("/d", "a", "b"),
    *(insert("/a.md", line, "new\n\n") for line in [0, 2, 9, 99, -1]),
    insert("/empty", 0, ""),
    insert("/d.md", 1, ""),
    insert("/no", 0, "x"),
    *map(view, ["/a.md", "/empty", "/d.md"]),
    *(rename("/a.md", new) for new in ["/d.md", "/d", "", "/a.md", "/d.md/x", "/a.md/x", "/../x", "/d/a.md"]),
    *(rename(old, "/new/place") for old in ["/no", "", "/d"]),
    view("/new"),
    *map(delete, ["", "/no", "/d.md/x", "/..", "/d.md", "/d.md", "/new"]),
    create("/d.md", "again"),
    view(),
]


def say(tool, sent):
    """What the model gets. A directory's size depends on the disk."""
    from anthropic.tools import ToolError

    try:
        reply = tool.call(sent)
    except ToolError as error:
        return f"ERROR {error.content}"
    return re.sub(r"(hidden items:\n)\S+\t|^\S+\t(?=/memories.*/$)", r"\1\t", reply, flags=re.MULTILINE)


@pytest.fixture
def client(acme, server_url):
    with Client(server_url, acme.bot.token) as client:
        yield client


@pytest.fixture
def adapter():
    import memgov_client.anthropic

    return memgov_client.anthropic


@pytest.fixture
def tool(adapter, client):
    return adapter.MemgovMemoryTool(client)


def test_it_answers_as_the_sdks_backend_does(tool, tmp_path):
    from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

    reference = BetaLocalFilesystemMemoryTool(str(tmp_path))
    for sent in TABLE:
        assert say(tool, sent) == say(reference, sent), sent
    assert tool.clear_all_memory() == reference.clear_all_memory()
    assert say(tool, view()) == say(reference, view())


def test_no_path_leaves_memories_and_bad_input_is_answered_in_words(client, tool):
    client.put_file("private.md", "Not for the tool.")
    client.put_file("memories-old/a.md", "Nor this.")
    tool.call(create("/d/a.md"))
    for sent, words in [
        (view("/../private.md"), "outside the root"),
        (view("-old/a.md"), "must start with /memories"),
        (view("/%2e%2e/private.md"), "does not exist"),
        (create("/..\\private.md"), "not a path"),
        (create("/a\nb"), "not a path"),
        (create("/" + "n" * 192), "Use a shorter one"),
        (rename("/d", "/" + "n" * 190), "Use a shorter one"),
        (rename("/d", "/d/e"), "into itself"),
        (create("/nul", "\x00"), "NUL"),
        (command("create", "/b.md"), "`file_text`"),
        (insert("/d/a.md", "top", "x"), "`insert_line`"),
        (create("/b.md", "Write to ben@acme.io"), "looks like an email"),
    ]:
        assert re.match(f"ERROR .*{words}", say(tool, sent)), sent
    tool.clear_all_memory()
    assert [file.path for file in client.list_files()] == ["private.md", "memories-old/a.md"]


def test_an_edit_that_is_overtaken_overwrites_nothing(acme, client, tool, monkeypatch):
    def overtaken(method, path, **options):
        if method != "GET" and path.endswith(last.id):
            body_of(acme.omar.patch(path, version=acme.omar.entry({"id": last.id})["version"], source=method))
        return Client.request(client, method, path, **options)

    tool.call(create("/d/a.md"))
    tool.call(create("/d/b.md"))
    last = client.get_file("memories/d/b.md")
    monkeypatch.setattr(client, "request", overtaken)
    assert say(tool, swap("/d/b.md", "x", "y")).startswith("ERROR Somebody else changed that file")
    assert say(tool, delete("/d")).startswith("ERROR Deleting /memories/d stopped at /memories/d/b.md, after 1 of 2")
    assert [entry.text for entry in client.list_entries(scope=OWN)] == ["x"]


def test_in_a_governed_scope_every_change_awaits_review_as_one_card(acme, adapter, client):
    acme.configure(require=["source"])  # a rename changes no text, so it has no corrected case
    for name in "ab":
        acme.seed(f"Deed {name}\n", kind="file", key=f"memories/d/{name}.md")
    tool = adapter.MemgovMemoryTool(client, scope=KYC, source="Policy 4.5")
    edits = [create("/c.md"), swap("/d/a.md", "Deed", "Will"), insert("/d/a.md", 0, "x")]
    for sent in [*edits, delete("/d"), rename("/d", "/e")]:
        assert " awaits review (card " in tool.call(sent)
    assert [entry["version"] for entry in acme.asha.entries()] == [1, 1]
    cards = body_of(acme.asha.get("/cards"))["items"]
    assert [len(card["changes"]) for card in cards] == [1, 1, 1, 2, 2]

    body_of(acme.asha.press("reject", cards[3], reason="We need those."))
    assert re.match("ERROR .*rejected.*We need those", say(tool, delete("/d")))
    assert acme.decide(cards[4])["state"] == "published"
    assert "Deed b" in tool.call(view("/e/b.md"))


def test_a_file_that_steers_the_agent_awaits_review_in_its_own_scope(client, tool):
    assert "awaits review" in tool.call(create("/CLAUDE.md"))
    tool.call(create("/d/a.md"))
    tool.call(create("/d/b.txt"))
    assert "awaits review" in tool.call(rename("/d/a.md", "/SOUL.md"))
    assert re.search("done for 1 of 2 files.\n.*a.md awaits review", tool.call(rename("/d", "/skills")))
    assert [file.path for file in client.list_files()] == ["memories/d/a.md", "memories/skills/b.txt"]


def test_the_async_tool_has_every_command(acme, adapter, server_url):
    async def run(token):
        async with AsyncClient(server_url, token) as client:
            tool = adapter.AsyncMemgovMemoryTool(client)
            for sent in [create("/a"), create("/c"), swap("/a", "x", "y"), insert("/a", 0, "z"), rename("/a", "/b")]:
                await tool.call(sent)
            await tool.call(delete("/c"))
            assert (await tool.call(view())).endswith("/memories\n4B\t/memories/b")
            assert (await tool.call(view("/b"))).endswith("1\tz\n     2\ty\n     3\t")
            await tool.clear_all_memory()
            return await client.list_files()

    assert asyncio.run(run(acme.bot.token)) == []


def test_the_howto_runs_in_the_sdks_tool_runner(acme, server_url, monkeypatch):
    from anthropic import Anthropic

    monkeypatch.setenv("MEMGOV_URL", server_url)
    monkeypatch.setenv("MEMGOV_TOKEN", acme.bot.token)
    names = run_howto("anthropic")
    assert re.search("awaits review.*a person must add what it lacks: corrected", names["reply"])

    script, heard = [create("/tea.md", "Likes tea."), create("/b.md", "ben@acme.io")], []

    def play_the_model(request):
        heard.append(json.loads(request.content)["messages"][-1]["content"])
        calls = (
            [{"type": "tool_use", "id": f"t{len(heard)}", "name": "memory", "input": script.pop(0)}] if script else []
        )
        message = {"id": "m", "type": "message", "role": "assistant", "model": "mock", "content": calls}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return httpx2.Response(200, json=message | {"stop_reason": "tool_use" if calls else "end_turn", "usage": usage})

    http = httpx2.Client(transport=httpx2.MockTransport(play_the_model))
    names["ask"](Anthropic(api_key="none", base_url="http://model.test", http_client=http), "mock", "I like tea.")
    _, (created,), (refused,) = heard
    assert created["content"] == "File created successfully at: /memories/tea.md"
    assert refused["is_error"]
    assert "looks like an email" in refused["content"]
    assert [entry["text"] for entry in acme.bot.entries(OWN)] == ["Likes tea."]


def test_a_replacement_with_no_new_text_deletes_the_old(client, tool):
    tool.call(create("/a.md", "one two"))
    tool.call(command("str_replace", "/a.md", old_str=" two"))
    assert say(tool, view("/a.md")).endswith("one")
