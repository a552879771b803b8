"""A correction's way from the API to a card, to the inbox or to the side."""

import json

import pytest

from corrections.cards.queue import Queue
from corrections.models import Correction
from memgov.tenancy.actor import Actor
from tests.sources.cast import HANDBOOK, add_source, check_of
from tests.world import CALLS, KYC, SHARED, add, body_of, case, refused, replace

OLD = "Customers can get a refund within 14 days of purchase."
NEW = "Customers can get a refund within 30 days of purchase."
ASKED = {"question": "How long do I have to get a refund?", "answer": "You can get a refund for 14 days."}
OTHERS = ["Password reset links expire after 15 minutes.", "Kayaks carry a 15% restocking fee."]


@pytest.fixture
def entry(acme, model):
    for text in OTHERS:
        acme.seed(text)
    return acme.seed(OLD, kind="rule")


def say(world, text="no, it's 30 days now", by=None, **more):
    """Sends a correction, lets the worker run, and returns the correction as it then is."""
    caller = by or world.bot.acting_for("ben")
    sent = body_of(caller.post("/corrections", text=text, **more), 201)
    assert (sent["state"], sent["card"]) == ("received", None)
    world.work()
    return body_of(caller.get(f"/corrections/{sent['id']}"))


def card_of(world, correction):
    return world.asha.card({"id": correction["card"]})


def test_one_sentence_and_one_approval_publish_a_source_checked_rule(acme, entry, entailment):
    add_source(acme)
    correction = say(acme, **ASKED)
    card = card_of(acme, correction)
    assert (correction["state"], card["state"], card["verdict"]) == ("drafted", "open", "clear")
    assert (card["drafted"], card["proposer"], card["proposed_for"], card["voices"]) == (True, "bot", "ben", 1)
    assert card["changes"] == [{"action": "replace", "entry": entry["id"], "version": 1, "text": NEW}]
    assert [(each["question"], each["assert"][0]["value"]) for each in card["cases"]] == [
        (ASKED["question"], "30 days")
    ]
    assert card["source"] == "Checked against Handbook, edition 1"  # an agent may not read the source's headings
    assert "30 days" in check_of(card)["passages"][0]["text"]
    assert NEW not in acme.bot.recall("refund")

    assert acme.decide(card)["state"] == "published"
    assert acme.asha.card(card)["receipt"]["checked_by"] == "memgov"
    assert acme.bot.recall("refund")[0] == NEW
    assert acme.bot.entry(entry)["kind"] == "rule"
    assert body_of(acme.ben.get(f"/corrections/{correction['id']}"))["card_state"] == "published"
    assert acme.notices("ben", "published")
    assert say(acme, **ASKED)["reason"] == "Memory already says this."


def test_a_wrong_correction_is_drafted_and_blocked(acme, entry, entailment):
    add_source(acme)
    card = card_of(acme, say(acme, "90 not 14", **ASKED))
    assert card["verdict"] == "blocked"
    refused(acme.asha.press("approve", card), 409, "contradicts_source")


def test_a_correction_is_not_its_own_source(acme, entry):
    card = card_of(acme, say(acme, **ASKED))
    assert (card["state"], card["missing"], card["replay"]["verdict"]) == ("incomplete", ["source"], "pass")


def test_a_draft_for_a_shared_scope_has_all_that_it_requires(acme, entailment):
    for text in (OLD, *OTHERS):
        acme.seed(text, SHARED)
    add_source(acme, HANDBOOK, scopes=[SHARED])
    card = card_of(acme, say(acme, **ASKED))
    assert (card["scope"], card["missing"]) == (SHARED, [])
    assert acme.decide(card, "asha", "abe")["state"] == "published"


def test_a_draft_retires_the_golden_case_that_asserts_the_old_value(acme, model):
    acme.configure(require=["corrected"])
    first = acme.publish(add(OLD), cases=[case("14 days", question=ASKED["question"])])
    card = card_of(acme, say(acme, **ASKED))
    assert card["retire_cases"] == [first["cases"][0]["id"]]
    assert acme.decide(card)["state"] == "published"


def test_one_sentence_of_a_long_entry_or_a_file_is_edited(acme, model):
    text = f"# Playbook\n\n{' '.join(OTHERS)} {OLD} " + "Be polite to every caller, and say your name first. " * 3
    acme.seed(text, kind="file", key="playbook.md")
    card = card_of(acme, say(acme, **ASKED))
    assert card["changes"][0]["text"] == text.replace(OLD, NEW)
    assert card["replay"]["verdict"] == "pass"


def test_the_manifest_says_which_entry_is_meant(acme, entry):
    acme.seed("Loan offers stay open for 14 days.")
    assert say(acme, "no, 30 days")["state"] == "needs_person"
    manifest = body_of(acme.bot.acting_for("ben").post("/recall", query="refund period", limit=1))["manifest"]
    card = card_of(acme, say(acme, "no, 30 days", manifest=manifest))
    assert (card["changes"][0]["text"], card["manifest"]) == (NEW, manifest)


def test_an_addition_goes_to_the_narrowest_scope_or_the_one_that_is_named(acme, entry):
    acme.configure("workflow/signed", readers=["ben"])
    card = card_of(acme, say(acme, "fyi we dont ship to PO boxes"))
    assert (card["scope"], card["changes"]) == (KYC, [add("We don't ship to PO boxes.")])
    assert card_of(acme, say(acme, "visitors must sign in at reception", scope=SHARED))["scope"] == SHARED


def test_five_people_are_one_card_that_rises_and_is_not_approved(acme, entry):
    acme.configure(require=["corrected"])
    older = acme.bot.propose(add("Offices close on public holidays."))
    wordings = ["no, it's 30 days now", "30 not 14", "its thirty days ffs", "wrong. 30 dyas", "was 14, now 30"]
    said = [say(acme, text, acme.kiosk.acting_for(f"u{n}"), **ASKED) for n, text in enumerate(wordings)]
    assert {each["state"] for each in said} == {"needs_person"}  # kiosk reads no scope, so it drafts in none
    acme.configure(readers=["bot", "ben", "kiosk"])
    said = [say(acme, text, acme.kiosk.acting_for(f"u{n}"), **ASKED) for n, text in enumerate(wordings)]
    assert [each["state"] for each in said] == ["drafted", *["joined"] * 4]
    assert say(acme, by=acme.kiosk.acting_for("u0"), **ASKED)["card"] == said[0]["card"]
    card = card_of(acme, said[0])
    assert (card["voices"], card["submissions"], card["state"], card["approvals"]) == (5, 6, "open", [])
    with acme.inside():
        assert Queue(Actor(acme.principal("asha"))).ids == [card["id"], older["id"]]


def test_paraphrases_of_an_addition_are_joined_and_other_values_are_not(acme, entailment):
    first = say(acme, "Lockers must be emptied every 30 days", scope=KYC)
    assert say(acme, "fyi lockers have to be emptied every thirty days", scope=KYC)["card"] == first["card"]
    assert say(acme, "Lockers must be emptied every 60 days", scope=KYC)["state"] == "drafted"


def test_two_that_disagree_are_two_cards_shown_side_by_side(acme, entry):
    one, other = say(acme, **ASKED), say(acme, "no, it's 60 days now", **ASKED)
    assert one["card"] != other["card"]
    page = acme.browser("asha").get(f"/admin/cards/{one['card']}/").text
    assert f"/admin/cards/{other['card']}/" in page
    assert "within 60 days" in page.replace("<mark>", "").replace("</mark>", "")


def test_the_speaker_cannot_approve_and_one_who_joined_can(acme, entry):
    acme.configure(require=["corrected"])
    card = card_of(acme, say(acme, by=acme.bot.acting_for("asha"), **ASKED))
    assert say(acme, by=acme.abe, **ASKED)["state"] == "joined"
    refused(acme.asha.press("approve", card), 403, "own_card")
    assert acme.decide(card, "abe")["state"] == "published"


def test_self_approval_does_not_publish_words_that_nobody_has_read(acme, entry):
    acme.configure(self_approval=True, require=[])
    card = card_of(acme, say(acme, by=acme.asha, **ASKED))
    assert card["state"] == "open"
    assert acme.decide(card)["state"] == "published"


def test_every_speaker_hears_of_a_refusal_and_a_later_one_does_not_reopen_it(acme, entry):
    card = card_of(acme, say(acme, **ASKED))
    say(acme, by=acme.abe, **ASKED)
    body_of(acme.asha.press("reject", card))
    assert acme.notices("ben", "rejected")
    assert acme.notices("abe", "rejected")
    late = say(acme, **ASKED)
    assert (late["state"], late["card_state"]) == ("joined", "rejected")
    assert "was rejected" in late["reason"]


def test_a_preference_goes_to_the_speakers_own_scope_by_the_usual_rules(acme, entry):
    kept = say(acme, "call me Benny", acme.scribe.acting_for("ben"))
    assert kept["state"] == "ignored"
    assert "user/ben" in kept["reason"]
    assert [(each["text"], each["kind"]) for each in acme.ben.entries("user/ben")] == [("Call me Benny.", "preference")]
    waiting = say(acme, "keep it short pls")
    assert acme.ben.card({"id": waiting["card"]})["scope"] == "user/ben"
    assert say(acme, "call me Sam", acme.ben, relayed=True)["state"] == "ignored"
    assert len(acme.ben.entries("user/ben")) == 1
    assert body_of(acme.asha.get("/corrections"))["items"] == []


def test_it_is_for_the_speaker_the_sender_and_the_approvers_and_no_agent_gets_its_words(acme, entry):
    correction = say(acme, "no zebra, it's 30 days now", **ASKED)
    path = f"/corrections/{correction['id']}"
    assert "zebra" in body_of(acme.ben.get(path))["text"]
    assert "zebra" in body_of(acme.asha.get(path))["text"]
    for outsider in (acme.otto, acme.scribe, acme.adam, acme.bot.acting_for("asha")):
        refused(outsider.get(path), 404, "not_found")
    bot = acme.bot.acting_for("ben")
    served = [
        bot.get(path),
        bot.get("/corrections"),
        bot.get("/cards"),
        bot.post("/context"),
        bot.post("/recall", query="zebra"),
    ]
    assert not any("zebra" in each.text for each in served)
    assert "zebra" not in json.dumps([each.details for each in acme.events()])
    assert body_of(acme.asha.get("/corrections?state=ignored"))["items"] == []


def test_a_draft_never_touches_what_the_speaker_cannot_read(acme, entry):
    refused(acme.otto.post("/corrections", text="30 days", scope=KYC), 403, "scope_forbidden")
    assert say(acme, by=acme.otto, **ASKED)["card"] is None
    assert "refund within" not in acme.browser("otto").get("/admin/inbox/?show=mine").text


def test_secrets_are_masked_and_a_missing_manifest_loses_nothing(acme, entry):
    text = "it's 30 days now, my card is 4111 1111 1111 1111"
    sent = body_of(acme.ben.post("/corrections", text=text, manifest="gone", session="gone", **ASKED), 201)
    assert sent["text"] == "it's 30 days now, my card is [payment card]"
    assert all(word in sent["notice"] for word in ("manifest", "session", "masked"))


def test_a_draft_is_shown_as_unconfirmed_in_its_session(acme, entry):
    bot = acme.bot.acting_for("ben")
    session = bot.session().rpartition("/")[2]
    say(acme, session=session, **ASKED)
    assert NEW in bot.context(session=session)["text"]
    assert NEW not in bot.context()["text"]


def test_each_speaker_has_a_limit(acme, settings):
    settings.MEMGOV_MAX_CORRECTIONS_PER_MINUTE = 1
    body_of(acme.bot.acting_for("ben").post("/corrections", text="thanks"), 201)
    reply = acme.ben.post("/corrections", text="thanks")
    assert refused(reply, 429, "too_many_corrections")
    assert reply["Retry-After"]
    body_of(acme.bot.acting_for("asha").post("/corrections", text="thanks"), 201)


def test_it_is_dropped_after_its_time_unless_its_speaker_is_under_a_hold(acme, entry, clock):
    card = card_of(acme, say(acme, **ASKED))
    held = say(acme, "thanks", acme.asha)
    body_of(acme.cora.post("/holds", principal="asha", reason="A dispute."), 201)
    clock(days=91)
    acme.tick()
    with acme.inside():
        assert [str(each.id) for each in Correction.objects.all()] == [held["id"]]
    assert acme.caller("asha").card(card)["voices"] == 1


def test_a_job_that_is_delivered_twice_drafts_once(acme, entry):
    sent = body_of(acme.bot.post("/corrections", text="30 not 14", **ASKED), 201)
    acme.tick()
    assert card_of(acme, body_of(acme.bot.get(f"/corrections/{sent['id']}")))["submissions"] == 1


@pytest.mark.parametrize(
    ("reply", "kept"),
    [("Lockers must be emptied every thirty days.", True), ("Lockers must be emptied every 60 days.", False)],
)
def test_a_chat_model_may_reword_an_addition_and_not_change_it(acme, entailment, peer, reply, kept):
    acme.fleet["model"] = {"url": peer.url, "name": "any"}
    acme.apply()
    peer.reply = lambda request: {"choices": [{"message": {"content": reply}}]}
    card = card_of(acme, say(acme, "lockers gotta be emptied every 30 days", scope=KYC))
    assert card["changes"][0]["text"] == (reply if kept else "Lockers must be emptied every 30 days.")


def test_joining_shares_neither_the_speakers_question_nor_the_cards_other_changes(acme, entry):
    acme.abe.propose(replace(entry, NEW), add("The zebra branch shuts in May."), source="")
    bot = acme.bot.acting_for("ben")
    session = bot.session().rpartition("/")[2]
    joined = say(acme, "30 not 14", session=session, question="Can a giraffe get a refund?")
    assert joined["state"] == "joined"
    assert "zebra" not in bot.context(session=session)["text"]
    assert "giraffe" not in acme.abe.get(f"/cards/{joined['card']}").text


def test_a_preference_that_nobody_can_confirm_is_set_aside(acme):
    acme.fleet["agents"][0]["acts_for"] = ["*"]
    acme.apply()
    assert "was not kept" in say(acme, "call me Sam", acme.bot.acting_for("cust9"))["reason"]


def test_small_talk_that_is_about_no_scope_is_not_shown_to_approvers(acme, entry):
    say(acme, "thanks", answer="Your salary is 91k.")
    assert body_of(acme.asha.get("/corrections"))["items"] == []


def test_a_withdrawal_hides_a_correction_and_erasing_its_speaker_takes_their_question(acme, entry):
    acme.consent("c-1")
    session = acme.bot.acting_for("ben").session(subject="c-1").rpartition("/")[2]
    hidden = say(acme, "that's out of date", session=session, **ASKED)
    body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))
    refused(acme.asha.get(f"/corrections/{hidden['id']}"), 404, "not_found")

    first, second = say(acme, "30 not 14", question="Can a zebra get a refund?"), say(acme, by=acme.abe, **ASKED)
    body_of(acme.cora.post("/erasures", principal="ben"))
    assert "zebra" not in acme.asha.get(f"/cards/{first['card']}").text
    assert [each["id"] for each in body_of(acme.asha.get("/corrections"))["items"]] == [second["id"]]
