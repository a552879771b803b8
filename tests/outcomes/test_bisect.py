"""Finding the write that broke a case."""

import math

import pytest

from memgov_client.cli import bisect as command
from tests.client.commands import Terminal
from tests.console.forms import text_of
from tests.world import KYC, NEW, OLD, Caller, add, body_of, case, refused, replace

DEED = case("partnership deed")


def bisect(world, case_id, by="asha"):
    caller = getattr(world, by)
    assert body_of(caller.post(f"/cases/{case_id}/bisect"), 202)["state"] == "running"
    world.work()
    return body_of(caller.get(f"/cases/{case_id}/bisect"))


def broken_history(world, before=3, after=3):
    """Publishes a case, then among other writes a card that breaks it. Returns the case's id, entry and card."""
    case_id = world.publish(add(OLD), cases=[DEED])["cases"][0]["id"]
    (entry,) = world.bot.entries()
    for number in range(before):
        world.seed(f"Earlier note {number}.")
    planted = world.publish(add("Lockers open at nine."), replace(entry, NEW), retire_cases=[case_id])
    for number in range(after):
        world.seed(f"Later note {number}.")
    return case_id, entry, planted


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 14), (9, 21)])
def test_it_names_the_card_and_the_entry_in_about_log2_replays(acme, before, after):
    case_id, entry, planted = broken_history(acme, before, after)
    found = bisect(acme, case_id)
    assert (found["state"], found["card"], found["entry"], found["version"]) == ("found", planted["id"], entry["id"], 2)
    assert found["replays"] <= math.ceil(math.log2(before + after + 1)) + 2


def test_it_names_the_latest_break_of_a_case_that_was_mended_in_between(acme):
    case_id, entry, _ = broken_history(acme)
    acme.publish(replace(acme.bot.entry(entry), OLD))
    acme.seed("A note.")
    again = acme.publish(
        replace(acme.bot.entry(entry), NEW),
        retire_cases=[each["id"] for each in acme.asha.get(f"/cases?scope={KYC}").json()["items"]],
    )
    assert bisect(acme, case_id)["card"] == again["id"]


def test_a_case_of_a_waiting_card_is_bisected_too_and_may_never_have_passed(acme):
    _, _, planted = broken_history(acme)
    was, never, passes = acme.bot.propose(cases=[DEED, case("passport"), case("LLP agreement")])["cases"]
    assert bisect(acme, was["id"])["card"] == planted["id"]
    assert [bisect(acme, each["id"])["state"] for each in (never, passes)] == ["never_passed", "passing"]
    refused(acme.bot.post(f"/cases/{was['id']}/bisect"), 403, "not_answerable")


def test_a_golden_case_that_starts_to_fail_is_bisected_unasked(acme, clock):
    case_id = acme.publish(add(OLD, expires_at="2999-01-01T00:00:00Z"), cases=[DEED])["cases"][0]["id"]
    (entry,) = acme.bot.entries()
    body_of(acme.asha.post(f"/entries/{entry['id']}/quarantine", reason="Doubtful."))
    asha, path = acme.browser("asha"), f"/admin/golden/{acme.scope(KYC).id}/"
    asha.post(f"{path}run/")
    acme.work()
    assert body_of(acme.asha.get(f"/cases/{case_id}/bisect"))["entry"] == entry["id"]
    assert "needs an entry that is in quarantine" in text_of(asha.get(path))
    assert acme.notices("asha", "found the change that broke")
    assert asha.post(f"/admin/cases/{case_id}/bisect/").url == path
    assert "Looking for what broke it" in text_of(asha.get(path))


def test_the_agent_under_test_reads_the_scope_as_it_was(acme, peer):
    case_id, _, planted = broken_history(acme)
    peer.reply = lambda call: {"answer": " ".join(Caller(call["token"]).recall(call["question"]))}
    acme.configure(replay={"runner": "http", "url": peer.url})
    assert bisect(acme, case_id)["card"] == planted["id"]
    peer.reply = lambda call: 500
    assert bisect(acme, case_id)["state"] == "error"


@pytest.mark.slow
def test_the_command_prints_the_card(acme, server_url, monkeypatch):
    monkeypatch.setattr(command, "sleep", lambda _: acme.work())
    case_id, _, planted = broken_history(acme)
    assert f"/admin/cards/{planted['id']}/" in Terminal(server_url, acme.asha).run("bisect", case_id)


def test_it_does_not_blame_a_card_that_was_rolled_back(acme):
    case_id = acme.publish(add(OLD), cases=[DEED | {"top": 1}])["cases"][0]["id"]
    crowding = add("Which document does an LLP provide? Ask the desk.")
    first = acme.publish(crowding, retire_cases=[case_id])
    for number in range(5):
        acme.seed(f"Note {number}.")
    body_of(acme.asha.press("rollback", first))
    second = acme.publish(add("Which document does an LLP provide? Ask a lead."), retire_cases=[case_id])
    assert bisect(acme, case_id)["card"] == second["id"]
