"""Contracts, runs and the kill switch."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memgov.console.screens import agents
from memgov.core.errors import Invalid
from tests.console.forms import fields_of, submit, text_of
from tests.world import KYC, NEW, add, body_of, refused

MONDAY = datetime(2027, 3, 1, 0, 0, tzinfo=UTC)


def contract(world, **terms):
    world.fleet["agents"][0]["contract"] = terms
    return world.apply()


def test_a_pause_holds_from_the_next_call_for_every_token_and_loses_nothing(acme):
    entry, scheduled = acme.bot.remember("agent/bot", "A note."), acme.caller("bot", "scheduled")
    write = ("POST", "/entries", {"scope": "agent/bot", "text": "Another."})
    body_of(acme.bot.send(*write, Idempotency_Key="k"), 201)
    paused = body_of(acme.adam.post("/agents/bot/pause", reason="It leaked password=Example123"))
    assert (paused["paused"], paused["pause_reason"]) == (True, "It leaked password=[credential]")
    for reply in (
        acme.bot.post("/recall", query="note"),
        scheduled.post("/runs", result="success"),
        acme.bot.acting_for("ben").get("/entries"),
        acme.bot.send(*write, Idempotency_Key="k"),
        acme.bot.post("/agents/bot/resume"),
    ):
        refused(reply, 403, "agent_paused")
    body_of(acme.scribe.get("/entries"))
    acme.tick()
    assert acme.notices("omar") == ["adam paused bot."]

    for _ in range(2):
        assert body_of(acme.omar.send("POST", "/agents/bot/resume", Idempotency_Key="r"))["paused"] is False
    assert acme.bot.entry(entry)["text"] == "A note."
    assert (acme.count("agent.paused"), acme.count("agent.resumed")) == (1, 1)
    for handle in ("nobody", "ben", "%00"):
        refused(acme.adam.post(f"/agents/{handle}/pause"), 404, "not_found")


def test_a_contract_is_versioned_from_the_fleet_file_the_console_and_the_api(acme):
    assert contract(acme, outcome="Right answers.", inputs=["The wiki", "The queue"]).changes == [
        "~ agent bot: contract, version 1"
    ]
    assert acme.apply().changes == []
    omar, path = acme.browser("omar"), acme.principal("bot").agent_path
    assert "9 of 12 fields empty" in text_of(omar.get(path))
    submit(omar, f"{path}contract/", {"delivery": "Mail to desk@acme.co"})
    agent = body_of(acme.bot.get("/agents/bot"))
    assert (agent["contract_version"], agent["contract"]["inputs"]) == (2, "The wiki\nThe queue")
    assert ("delivery" in agent["contract_empty"], "recovery" in agent["contract_empty"]) == (False, True)
    assert "Version 2 · by omar" in text_of(omar.get(path))

    refused(acme.omar.put("/agents/bot/contract", version=1, contract={}), 409, "version_conflict")
    refused(
        acme.omar.put("/agents/bot/contract", version=2, contract={"inputs": "password=Example123"}),
        422,
        "refused_by_screen",
    )
    del acme.fleet["agents"][0]["contract"]
    assert acme.apply().changes == []


@pytest.mark.parametrize(
    "terms", [{"schedule": "daily"}, {"schedule": "0 0 31 2 *"}, {"time_zone": "IST/../x"}, {"outcom": "x"}]
)
def test_a_bad_contract_names_its_field(acme, terms):
    with pytest.raises(Invalid, match=f"contract.{next(iter(terms))}"):
        contract(acme, **terms)


def test_a_run_is_kept_apart_from_memory(acme):
    report = {"summary": "Checked zebra stock.", "coverage": {"items": "full", "mail": "none"}, "verdict": "pass"}
    run = body_of(acme.bot.post("/runs", result="partial", output="javascript:alert(1)", **report), 201)
    assert body_of(acme.omar.get("/runs"))["items"] == [run]
    assert (acme.bot.recall("zebra"), body_of(acme.bot.get("/entries"))["items"]) == ([], [])
    acme.tick()
    assert acme.notices("omar") == []
    page = acme.browser("omar").get(acme.principal("bot").agent_path)
    assert "items (in full)" in text_of(page)
    assert b'href="javascript' not in page.content
    refused(acme.bot.post("/runs", result="missed"), 422, "invalid")
    refused(acme.bot.post("/runs", result="success", at="2999-01-01T00:00:00Z"), 422, "invalid")


@pytest.mark.parametrize("report", [{"result": "failed"}, {"result": "success", "verdict": "fail"}])
def test_a_failed_run_alerts_the_owner_once_whatever_its_message_holds(acme, report):
    run = body_of(acme.bot.post("/runs", summary="Login as a@acme.co broke", **report), 201)
    assert (run["summary"], bool(run["notice"])) == ("Login as [email] broke", True)
    acme.tick()
    (notice,) = acme.notices("omar")
    assert ("failed" in notice, "broke" in notice) == (True, False)


def test_a_scheduled_run_that_does_not_report_alerts_the_owner_once(acme, time_machine, clock):
    def missed():
        acme.tick()
        return [run["at"] for run in body_of(acme.omar.get("/runs"))["items"] if run["result"] == "missed"]

    time_machine.move_to(MONDAY)
    contract(acme, schedule="30 8 * * 1-5", time_zone="Asia/Kolkata")  # 03:00 UTC
    clock(hours=2, minutes=59)
    body_of(acme.bot.post("/runs", result="success"), 201)  # its clock is a minute fast
    clock(hours=24, minutes=59)
    assert missed() == []
    clock(minutes=3)
    assert missed() == ["2027-03-02T03:00:00Z"]
    clock(days=2)
    body_of(acme.bot.post("/runs", result="success", at=MONDAY.isoformat()), 201)  # old news
    assert len(missed()) == len(acme.notices("omar", "has not reported")) == 1

    body_of(acme.bot.post("/runs", result="success"), 201)
    body_of(acme.omar.post("/agents/bot/pause"))
    clock(days=7)
    body_of(acme.omar.post("/agents/bot/resume"))
    assert len(missed()) == 1
    clock(days=1)
    assert len(missed()) == 2


def test_an_agents_page_counts_everything_and_quotes_only_what_the_viewer_reads(acme, model):
    acme.publish(add(NEW))
    body_of(acme.asha.press("reject", acme.bot.propose(add("Wrong."))))
    acme.ben.remember("user/ben", "Ben's secret hobby.")
    acme.bot.remember("agent/bot", "My own note.")
    acme.bot.acting_for("ben").recall()
    acme.tick()
    acme.bot.acting_for("ben").recall()

    path = acme.principal("bot").agent_path
    owner, admin = (text_of(acme.browser(handle).get(path)) for handle in ("omar", "adam"))
    for text in (owner, admin):
        assert "50% 1 of its 2 decided cards published" in text
        assert f"People’s own memory002agent/bot102{KYC}022" in text
        assert ("hobby" in text, "Wrong." in text) == (False, False)
    assert ("My own note." in owner, "My own note." in admin) == (True, False)
    assert ("Make a token" in owner, "Revoke" in owner, "Make a token" in admin) == (False, True, True)


def test_an_agents_state_is_that_of_its_latest_run_however_late_another_is_reported(acme):
    body_of(acme.bot.post("/runs", result="failed"), 201)
    body_of(acme.bot.post("/runs", result="success", at=(timezone.now() - timedelta(days=3)).isoformat()), 201)
    omar = acme.browser("omar")
    listed, page = text_of(omar.get("/admin/agents/")), text_of(omar.get(acme.principal("bot").agent_path))
    assert ("Failed Last run just now" in listed, "Success" in listed) == (True, False)
    assert ("Failed Last run just now" in page, "Running" in page) == (True, False)


def test_a_silent_agent_is_marked_before_and_after_a_worker_notices(acme, clock):
    contract(acme, schedule="0 * * * *")
    body_of(acme.bot.post("/runs", result="success"), 201)
    clock(hours=4)
    omar, path = acme.browser("omar"), acme.principal("bot").agent_path
    assert "Overdue Last run" in text_of(omar.get(path))
    acme.tick()
    assert "Did not report A run was due" in text_of(omar.get(path))


def test_an_agents_page_leads_to_its_reads_journal_handoffs_and_sessions(acme, monkeypatch):
    monkeypatch.setattr(agents, "READS_PER_PAGE", 1)
    for name, caller in (("bot", acme.bot), ("scribe", acme.scribe)):
        body_of(caller.post("/journal", text=f"Episode of {name}."), 201)
        body_of(caller.put("/handoffs/t", goal=f"Goal of {name}."), 201)
        caller.session(f"Task of {name}.")
    reads = [body_of(acme.bot.post("/recall", query="Episode"))["manifest"] for _ in range(2)]
    omar, path = acme.browser("omar"), acme.principal("bot").agent_path
    for link in (f"/admin/{each}/?agent=bot" for each in ("journal", "handoffs", "sessions")):
        page = text_of(omar.get(link))
        assert (link in omar.get(path).text, "of bot." in page, "of scribe." in page) == (True, True, False)
        assert acme.browser("adam").get(link).status_code == 200
    assert f"{path}reads/" in omar.get(path).text
    assert f"?before={reads[1]}" in omar.get(f"{path}reads/").text
    assert f"manifest/?id={reads[0]}" in omar.get(f"{path}reads/?before={reads[1]}").text


def test_an_owner_is_told_of_a_journal_that_is_in_peoples_own_memory(acme):
    body_of(acme.scribe.acting_for("ben").post("/journal", text="PRIVATE"), 201)
    for query in ("", "?agent=scribe"):
        page = text_of(acme.browser("omar").get(f"/admin/journal/{query}"))
        assert "1 episode in people’s own memory" in page
        assert ("Nothing is written" in page, "PRIVATE" in page) == (False, False)


def test_an_admin_is_not_sent_to_an_admin(acme):
    adam = acme.browser("adam")
    for path in (f"journal/?scope={KYC}", "memory/?scope=agent/bot", "golden/", "dashboard/", "boards/"):
        assert "An admin " not in adam.get(f"/admin/{path}").text, path


def test_a_contract_edited_meanwhile_says_what_changed_and_can_then_be_saved(acme):
    omar, path = acme.browser("omar"), f"{acme.principal('bot').agent_path}contract/"
    opened = fields_of(omar.get(path))
    contract(acme, outcome="Theirs")
    reply = omar.post(path, opened | {"outcome": "Mine"})
    assert "changed to “Theirs”" in text_of(reply)
    assert "Saved as version 2" in text_of(omar.post(path, fields_of(reply), follow=True))


def test_an_agents_journal_does_not_count_its_owners_episodes(acme):
    body_of(acme.omar.post("/journal", text="My own day."), 201)
    omar = acme.browser("omar")
    shown = ["not yet checked" in text_of(omar.get(f"/admin/journal/{query}")) for query in ("", "?agent=bot")]
    assert shown == [True, False]
