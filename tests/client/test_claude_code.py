import json
import re
import subprocess

import pytest

from memgov_client.cli.common import Stop
from memgov_client.cli.projects import project_name
from tests.client.commands import Terminal, read, write
from tests.client.howto import commands_in
from tests.system.server import free_port

pytestmark = pytest.mark.slow

SECRET_FILES = [".claude/memgov-headers.json", ".claude/memgov.json"]
THEIRS = {
    ".mcp.json": json.dumps({"mcpServers": {"other": {"command": "x"}}}),
    ".claude/settings.local.json": json.dumps(
        {"model": "m", "hooks": {"SessionStart": [{"hooks": [{"command": "date"}]}]}}
    ),
}


def test_connect_shows_the_change_merges_it_and_sets_up_commands_that_work(acme, server_url, tmp_path, monkeypatch):
    project = tmp_path / "it's a project"
    write(project, THEIRS)
    monkeypatch.chdir(project)
    terminal, (command,) = Terminal(server_url, acme.bot), commands_in("claude-code")
    with pytest.raises(Stop, match="Nothing has changed"):
        terminal.run(*command, typed="n\n")
    assert read(project) == THEIRS
    told = terminal.run(*command, typed="y\n")
    assert all(words in told for words in ('+    "memgov": {', "flag_wrong", "HANDOFF.md"))
    assert "already connected" in terminal.run(*command)
    name = project_name(project)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert "Git does not ignore" in terminal.run(*command)
    write(tmp_path, {".gitignore": "memgov-headers.json"})
    assert "Git does not ignore" not in terminal.run(*command)

    files = {path: json.loads(text) for path, text in read(project).items()}
    servers, groups = files[".mcp.json"]["mcpServers"], files[".claude/settings.local.json"]["hooks"]["SessionStart"]
    assert (list(servers), servers["memgov"]["url"], len(groups)) == (["other", "memgov"], f"{server_url}/mcp", 2)
    assert [path for path in sorted(files) if acme.bot.token in str(files[path]) + told] == SECRET_FILES
    assert [(project / path).stat().st_mode & 0o077 for path in SECRET_FILES] == [0, 0]
    assert (str(tmp_path) in str(servers), servers["memgov"]["alwaysLoad"]) == (False, True)
    assert files[".claude/settings.local.json"]["autoMemoryEnabled"] is False

    (project / "email.py").write_text("raise SystemExit('The project was imported from.')")

    def shell(line):
        return subprocess.run(line, shell=True, capture_output=True, check=True, env={"LANG": "C"}).stdout.decode()

    acme.ben.upload({"a.md": "".join(f"- चाय {number} पसंद है और {'word ' * 40}\n" for number in range(40))}, "user/ben")
    context = shell(groups[1]["hooks"][0]["command"])
    assert ("चाय 0" in context, "did not fit" in context, len(context) <= 10_000) == (True, True, True)
    headers = {"Authorization": f"Bearer {acme.bot.token}", "On-Behalf-Of": "ben", "Project": name}
    headers["Records-Scope"] = f"agent/bot:{headers['Project']}"
    for folder in (".", ".claude"):
        assert json.loads(shell(f"cd {folder}; {servers['memgov']['headersHelper']}")) == headers
    assert json.loads(terminal.run("hook", "headers", ".claude/memgov.json")) == headers


def test_the_hook_says_so_and_succeeds_when_the_server_is_down(acme, server_url, tmp_path):
    write(tmp_path, {"memgov.json": json.dumps({"url": f"http://127.0.0.1:{free_port()}", "token": "t", "user": None})})
    for name in ("memgov.json", "missing.json"):
        assert "was not loaded" in Terminal(server_url, acme.bot).run("hook", "session-start", tmp_path / name)


def test_a_persons_token_and_broken_settings_change_nothing(acme, server_url, tmp_path):
    write(tmp_path, broken := {".mcp.json": "{ // mine"})
    for caller, cause in ((acme.asha, "a person's"), (acme.bot, "not valid JSON")):
        with pytest.raises(Stop, match=cause):
            Terminal(server_url, caller).run("connect", "claude-code", "--project", tmp_path, "--yes")
    assert read(tmp_path) == broken


def test_settings_that_are_a_link_are_not_replaced(acme, server_url, tmp_path):
    write(tmp_path, {"real.json": "{}"})
    (tmp_path / ".mcp.json").symlink_to("real.json")
    with pytest.raises(Stop, match="is a link"):
        Terminal(server_url, acme.bot).run("connect", "claude-code", "--project", tmp_path, "--yes")
    assert ((tmp_path / ".mcp.json").is_symlink(), len(read(tmp_path))) == (True, 2)


@pytest.fixture
def hook(acme, server_url, tmp_path):
    write(tmp_path, {"memgov.json": json.dumps({"url": server_url, "token": acme.bot.token, "user": "ben"})})
    return lambda name, **call: Terminal(server_url, acme.bot).run(
        "hook", name, tmp_path / "memgov.json", typed=json.dumps(call)
    )


def test_a_subagent_gets_its_own_context_and_its_calls_are_marked(acme, hook):
    acme.ben.remember("user/ben", "Ben is job hunting.")
    acme.omar.remember("agent/bot", "Sign off as Bot.", pinned=True)
    context = json.loads(hook("subagent-start"))["hookSpecificOutput"]["additionalContext"]
    assert ("Sign off" in context, "job hunting" in context, "job hunting" in hook("session-start")) == (
        True,
        False,
        True,
    )
    assert hook("before-tool", tool_input={"query": "x"}) == ""
    marked = json.loads(hook("before-tool", agent_id="a1", tool_input={"query": "x", "subagent": False}))
    assert marked["hookSpecificOutput"]["updatedInput"] == {"query": "x", "subagent": True}


def test_the_hook_loads_the_pinned_entries_that_fit_and_says_what_did_not(acme, hook):
    for number in range(40):
        acme.omar.remember("agent/bot", f"Rule {number}: {'word ' * 46}", pinned=True)
    acme.omar.remember("agent/bot", "You are terse.", kind="identity")
    context = hook("session-start")
    loaded = context.count("Rule ")
    assert (20 < loaded < 40, "You are terse." in context, len(context) < 10_000) == (True, True, True)
    assert f"{40 - loaded} of the identity and pinned entries, in agent/bot, did not fit" in context


def test_a_revoked_token_is_mended_by_connecting_again(acme, hook, owner_sql):
    owner_sql.execute("UPDATE tenancy_token SET revoked_at = now() WHERE tenant_id = %s", [acme.id])
    assert "`memgov connect claude-code` again" in hook("session-start")


def test_connect_offers_to_import_what_claude_code_had_kept(acme, server_url, tmp_path, monkeypatch):
    (project := tmp_path / "my_app.v2").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    write(
        tmp_path / "config/projects" / re.sub(r"[\W_]", "-", str(project)), {"memory/MEMORY.md": "- Builds use make.\n"}
    )
    Terminal(server_url, acme.bot).run("connect", "claude-code", "--project", project, typed="y\ny\n")
    assert acme.bot.recall("builds", scopes=[f"agent/bot:{project_name(project)}"]) == ["Builds use make."]
