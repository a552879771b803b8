"""A coding agent's notes on one repository are served in no other."""

import json
import subprocess

import pytest

from memgov_client.cli.projects import project_name
from tests.client.commands import Terminal
from tests.client.howto import commands_in
from tests.console.forms import text_of
from tests.world import KYC, OLD, body_of, refused


def call(caller, project, method, path, **body):
    return caller.send(method, path, body or None, **({"Project": project} if project else {}))


def recalled(caller, project, query="builds tea LLP"):
    return sorted(hit["text"] for hit in body_of(call(caller, project, "POST", "/recall", query=query))["results"])


def checkout(folder, origin):
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    return folder


def test_a_project_has_its_own_notes_and_keys_beside_the_persons_and_the_teams(acme):
    acme.seed()
    acme.ben.remember("user/ben", "Likes tea.")
    bot = acme.bot.acting_for("ben")
    for project in ("shop", "blog"):
        written = call(bot, project, "POST", "/entries", scope="agent/bot", key="build", text=f"Builds of {project}.")
        assert body_of(written, 201)["entry"]["scope"] == f"agent/bot:{project}"
    assert recalled(bot, "shop") == [OLD, "Builds of shop.", "Likes tea."]
    assert recalled(bot, None) == recalled(bot, "other") == [OLD, "Likes tea."]
    for project, count in (("shop", 3), (None, 2)):
        assert len(body_of(call(bot, project, "GET", "/entries"))["items"]) == count
    refused(call(bot, "shop", "GET", "/entries?scope=agent/bot:blog"), 403, "scope_forbidden")
    refused(call(bot, "shop", "GET", f"/entries/{written.json()['entry']['id']}"), 404, "not_found")
    refused(acme.scribe.get("/entries?scope=agent/bot:blog"), 403, "scope_forbidden")
    refused(call(bot, "My Shop", "GET", "/me"), 422, "invalid")
    assert body_of(call(bot, "shop", "POST", "/entries", scope=KYC, text="More."), 202)["card"]["scope"] == KYC


def test_a_handoff_in_a_persons_memory_is_of_one_project_and_is_reviewed_and_erased_with_the_rest(acme):
    scribe = acme.scribe.acting_for("ben")
    for project in ("shop", "blog"):
        body_of(call(scribe, project, "PUT", "/handoffs/main", goal=f"Mend the {project}."), 201)
    text = body_of(call(scribe, "shop", "POST", "/context", task="main"))["text"]
    assert ("Mend the shop" in text, "blog" in text) == (True, False)
    assert "In every project blog shop" in text_of(acme.browser("ben").get("/admin/memory/"))
    assert len(acme.cora.entries("user/ben:shop")) == 1
    body_of(acme.cora.post("/erasures", principal="ben"))
    assert body_of(acme.cora.post("/mentions", terms=["Mend the"]))["items"] == []


def test_a_rule_for_a_project_waits_for_the_agents_owner(acme):
    card = body_of(
        call(acme.bot, "shop", "POST", "/entries", scope="agent/bot", kind="rule", text="Builds use make."), 202
    )["card"]
    body_of(acme.omar.approve(card))
    acme.work()
    assert [recalled(acme.bot, each) for each in ("shop", "blog")] == [["Builds use make."], []]


def test_every_address_of_a_repository_gives_one_name_and_a_fork_another(tmp_path):
    origins = ["git@git.test:acme/Shop.git", "https://me:secret@git.test/acme/shop/", "ssh://git@git.test:22/acme/shop"]
    names = [
        project_name(checkout(tmp_path / str(n), each)) for n, each in enumerate([*origins, "git@git.test:me/shop"])
    ]
    assert (len(set(names[:3])), names[0] == names[3], {each[:5] for each in names}) == (1, False, {"shop-"})


@pytest.mark.slow
def test_the_how_to(acme, server_url, tmp_path, monkeypatch):
    terminal, connect = Terminal(server_url, acme.bot), commands_in("projects")
    for folder, command in zip(("shop", "blog"), connect, strict=True):
        monkeypatch.chdir(checkout(tmp_path / folder, f"git@git.test:acme/{folder}.git"))
        terminal.run(*command)
        project = json.loads((tmp_path / folder / ".claude/memgov-headers.json").read_text())["Project"]
        body_of(
            call(acme.bot, project, "POST", "/entries", scope="agent/bot", text=f"Of the {folder}.", pinned=True), 201
        )
    context = terminal.run("hook", "session-start", tmp_path / "shop/.claude/memgov.json")
    assert ("Of the shop." in context, "blog" in context, project) == (True, False, "website")
