"""An agent's own notes never outrank approved entries."""

import pytest

from corrections.checks.notes import CHECK_NOTES
from memgov.core import jobs
from memgov.core.models import Job
from tests.console.forms import text_of
from tests.world import BOARD, KYC, body_of, refused

RULE = "Customers can get a full refund within 14 days of purchase."
NOTE = "Customers can get a full refund within 90 days of purchase."
ASKED = "Can customers get a full refund within 90 days?"


@pytest.mark.parametrize("limit", [1, 10])
@pytest.mark.parametrize("scope", ["agent/scribe", "user/ben", BOARD])
def test_the_approved_entry_comes_first_in_recall_before_any_worker_runs(acme, scope, limit):
    acme.configure(readers=["scribe"])
    acme.seed(RULE)
    scribe = acme.scribe.acting_for("ben")
    scribe.remember(scope, NOTE)
    assert scribe.recall(ASKED, limit=limit) == [RULE, NOTE][:limit]


def test_a_paraphrase_is_the_same_matter_and_another_matter_keeps_its_place(acme, model):
    acme.seed(RULE)
    acme.bot.remember("agent/bot", paraphrase := "Buyers may have their money back for three months.")
    acme.bot.remember("agent/bot", other := "The office printer jams on Mondays.")
    assert acme.bot.recall("money back for three months")[:2] == [RULE, paraphrase]
    assert acme.bot.recall("printer")[0] == other


@pytest.mark.parametrize(
    ("scope", "more"), [("agent/scribe", {}), ("agent/scribe", {"pinned": True}), ("user/ben", {})]
)
def test_and_in_a_context_whatever_section_the_note_would_be_in(acme, scope, more):
    acme.configure(readers=["scribe"])
    acme.seed(RULE)
    scribe = acme.scribe.acting_for("ben")
    scribe.remember(scope, NOTE, **more)
    text = scribe.context(query=ASKED)["text"]
    assert text.index(RULE) < text.index(NOTE)


def test_a_note_that_contradicts_it_is_held_back_and_goes_to_its_approvers_until_its_owner_releases_it(acme):
    acme.seed(RULE)
    note = acme.bot.remember("agent/bot", NOTE)
    acme.work()
    (correction,) = body_of(acme.asha.get("/corrections?state=needs_person"))["items"]
    assert (acme.bot.recall(ASKED), correction["text"], correction["speaker"]) == ([RULE], NOTE, "bot")
    assert [len(acme.notices(each, "held back")) for each in ("asha", "omar", "ben")] == [1, 1, 0]
    assert "Make this card" in text_of(acme.browser("asha").get("/admin/inbox/?show=needs_person"))

    body_of(acme.omar.post(f"/entries/{note['id']}/release", reason="It is about another shop."))
    acme.bot.remember("agent/bot", "The printer is upstairs.")
    acme.work()
    assert (acme.bot.recall(ASKED), acme.count("entry.held_back")) == ([RULE, NOTE], 1)


def test_one_check_does_for_all_the_notes_that_were_waiting(acme):
    acme.seed(RULE)
    for text in ("The printer is upstairs.", "The lift is slow.", NOTE):
        acme.bot.remember("agent/bot", text)
    with acme.inside():
        first = Job.objects.filter(name=CHECK_NOTES).earliest("created_at")
    jobs.run(acme.id, first.id)
    with acme.inside():
        assert not Job.objects.filter(name=CHECK_NOTES).exists()
    assert acme.count("entry.held_back") == 1


def test_a_tight_budget_keeps_the_approved_entry_and_drops_the_note(acme):
    acme.seed(RULE)
    acme.bot.remember("agent/bot", NOTE)
    text = acme.bot.context(query=ASKED, budget_tokens=acme.bot.context(query=ASKED)["tokens"] - 5)["text"]
    assert (RULE in text, NOTE in text) == (True, False)


@pytest.mark.parametrize(
    ("text", "kind", "is_held"),
    [
        ("The user can get a full refund within 90 days of purchase.", "fact", True),
        ("Customers who requested it can get a full refund within 90 days of purchase.", "preference", True),
        ("Priya Nair's full refund is within 90 days of purchase.", "fact", False),
        ("A full refund within 90 days of purchase.", "preference", False),
    ],
)
def test_a_note_is_checked_unless_it_is_about_one_person(acme, text, kind, is_held):
    acme.seed(text.replace("90", "14"))
    acme.bot.remember("agent/bot", text, kind=kind)
    acme.work()
    assert (text not in acme.bot.recall(ASKED)) == is_held


def test_a_note_from_one_persons_memory_is_not_shown_to_the_agents_other_users(acme):
    acme.fleet["agents"][2]["acts_for"] = ["ben", "otto"]
    acme.configure(readers=["scribe"])
    acme.seed(RULE)
    acme.scribe.acting_for("ben").remember("user/ben", NOTE)
    acme.work()
    listed = [body_of(acme.scribe.acting_for(each).get("/corrections"))["items"] for each in ("ben", "otto")]
    assert list(map(len, listed)) == [1, 0]


def test_erasing_the_note_erases_the_correction_that_quotes_it(acme):
    acme.seed(RULE)
    note = acme.bot.remember("agent/bot", NOTE)
    acme.work()
    body_of(acme.cora.post("/erasures", include=[f"entries:{note['id']}"]))
    assert body_of(acme.cora.post("/mentions", terms=["90 days"]))["items"] == []


@pytest.mark.parametrize(
    "own",
    ["I want my refunds by cheque.", "Refunds are paid by cheque for Ben.", "Prefers that refunds are paid by cheque."],
)
def test_a_persons_own_preference_is_served_and_stays_private(acme, model, own):
    acme.configure(readers=["scribe"])
    acme.seed("Refunds are paid by card.")
    acme.scribe.acting_for("ben").remember("user/ben", own)
    acme.work()
    assert (own in acme.ben.recall("refunds"), body_of(acme.asha.get("/corrections"))["items"]) == (True, [])


def test_a_rule_that_the_agent_does_not_read_holds_nothing_back(acme):
    acme.seed(RULE)
    acme.scribe.remember("agent/scribe", NOTE)
    acme.work()
    assert acme.scribe.recall(ASKED) == [NOTE]


def test_every_write_of_a_reviewed_agent_waits_for_a_person(acme):
    acme.fleet["agents"][2]["writes"] = "reviewed"
    acme.apply()
    scribe = acme.scribe.acting_for("ben")
    card = body_of(scribe.post("/entries", scope="agent/scribe", text="Tea."), 202)["card"]
    body_of(scribe.post("/entries", scope="user/ben", text="Tea."), 202)
    body_of(scribe.post("/journal", scope="agent/scribe", text="It rained."), 202)
    assert scribe.upload({"a.md": "Coffee."}, "agent/scribe")["pending"] == 1
    refused(scribe.post("/entries", scope=BOARD, text="Tea."), 403, "writes_reviewed")
    assert scribe.recall("tea") == []
    body_of(acme.omar.approve(card))
    acme.work()
    assert (scribe.recall("tea"), acme.bot.entries(KYC)) == (["Tea."], [])
