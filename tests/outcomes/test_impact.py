"""Kept questions, and what a card would change for them."""

import pytest

from memgov.gateway.models import Manifest
from tests.console.forms import text_of
from tests.sources.cast import check_of, checked
from tests.world import CALLS, KYC, NEW, OLD, add, body_of, case, refused, replace

LLP, CHEQUE = "Which document does an LLP provide?", "How does a merchant prove a bank account?"
BANK = "A merchant proves a bank account with a cancelled cheque."


@pytest.fixture
def entry(acme):
    acme.configure(keep_questions_days=30)
    acme.seed(BANK)
    return acme.seed()


def ask(world, *questions, by=None, **more):
    return [body_of((by or world.bot).post("/recall", query=each, limit=1, **more))["manifest"] for each in questions]


def impact(world, card):
    return body_of(world.asha.get(f"/cards/{card['id']}/impact"))


def kept(world):
    with world.inside():
        return list(Manifest.objects.exclude(question="").order_by("created_at").values_list("question", flat=True))


def test_no_question_is_kept_unless_the_scope_opts_in(acme):
    ask(acme, LLP)
    card = checked(acme, replace(acme.seed(), NEW))
    assert kept(acme) == []
    assert impact(acme, card) == {"state": "no_questions", "asked": 0, "changed": 0, "items": []}
    assert check_of(card, "impact")["result"] == "not_run"


def test_a_question_is_masked_and_goes_when_its_time_is_up(acme, entry, clock):
    ask(acme, "Can ana@corp.io pay with 4111 1111 1111 1111?")
    acme.bot.context(query=LLP)
    ask(acme, "Not of this scope", scopes=["agent/bot"])
    acme.browser("asha").get("/admin/recall/?question=Only+trying")
    assert kept(acme) == ["Can [email] pay with [payment card]?", LLP]
    clock(days=31)
    acme.tick()
    assert kept(acme) == []


def test_the_preview_counts_and_groups_the_questions_whose_entries_change(acme, entry, model):
    ask(acme, LLP, LLP.lower(), "Which documents does an LLP provide?", CHEQUE)
    card = acme.bot.propose(replace(entry, NEW))
    assert (impact(acme, card)["state"], card["verdict"]) == ("pending", None)
    acme.work()
    found = impact(acme, card)
    assert (found["state"], found["asked"], found["changed"]) == ("ready", 4, 3)
    assert [(each["count"], each["before"], each["after"]) for each in found["items"]] == [(3, [OLD], [NEW])]
    assert (
        check_of(acme.asha.card(card), "impact")["reason"] == "It changes what is served for 3 of the last 4 questions."
    )


def test_only_approvers_see_the_questions(acme, entry):
    ask(acme, "Which document does a zebra LLP provide?")
    card = checked(acme, replace(entry, NEW), by="ben")
    refused(acme.ben.get(f"/cards/{card['id']}/impact"), 403, "not_approver")
    assert "zebra" not in acme.browser("ben").get(f"/admin/cards/{card['id']}/").text
    assert "zebra" in acme.browser("asha").get(f"/admin/cards/{card['id']}/").text


def test_pushing_out_an_unrelated_answer_warns_and_one_click_makes_it_a_case(acme, entry, model):
    ask(acme, CHEQUE)
    stuffed = "How does a merchant prove a bank account for a loan? Loans need no proof."
    card = checked(acme, add(stuffed), cases=[case("no proof", question="What do loans need?")])
    assert (check_of(card, "impact")["result"], card["verdict"] in ("look", "blocked")) == ("warn", True)
    (item,) = impact(acme, card)["items"]
    assert (item["displaced"], item["after"]) == ([BANK], [stuffed])

    asha = acme.browser("asha")
    assert "it loses an entry that it needs" in text_of(asha.get(f"/admin/cards/{card['id']}/"))
    body_of(acme.asha.edit(card, cases=[case("no proof", question="What do loans need?"), item["case"]]))
    acme.work()
    assert acme.asha.card(card)["replay"]["verdict"] == "fail"


def test_filling_the_last_place_of_an_unrelated_answer_does_not_warn(acme, entry, model):
    body_of(acme.bot.post("/recall", query=CHEQUE, limit=2))
    card = checked(acme, add("A merchant may open a second account after a year."))
    assert (impact(acme, card)["changed"], check_of(card, "impact")["result"]) == (1, "pass")


def test_approval_does_not_wait_for_the_preview(acme, entry):
    ask(acme, LLP)
    card = acme.decide(acme.bot.propose(replace(entry, NEW)))
    assert (card["state"], card["receipt"]["verdict"]) == ("published", "unchecked")
    assert impact(acme, card)["items"][0]["after"] == [NEW]


def test_a_card_from_before_the_scope_kept_questions_gets_a_preview_when_it_is_opened(acme):
    card = checked(acme, replace(acme.seed(), NEW))
    acme.configure(keep_questions_days=7)
    ask(acme, LLP)
    assert impact(acme, card)["state"] == "pending"
    acme.work()
    assert impact(acme, card)["changed"] == 1
    ask(acme, LLP)
    impact(acme, card)
    acme.work()
    assert impact(acme, card)["changed"] == 2


def test_a_question_about_a_subject_follows_their_consent_and_their_erasure(acme, entry):
    ask(acme, "Which document does Mira's LLP provide?", subject="c-0", purpose=CALLS)
    assert kept(acme) == []  # no basis is in force
    ask(acme, "Which document does Nina's LLP provide?", **acme.consent("c-1"))
    card = checked(acme, replace(entry, NEW))
    assert [each["case"] for each in impact(acme, card)["items"]] == [None]
    body_of(acme.cora.delete(f"/subjects/c-1/consents/{CALLS}"))
    assert impact(acme, card)["items"] == []
    assert body_of(acme.cora.post("/erasures", subject="c-1"))["counts"]["questions"] == 1
    assert kept(acme) == []


def test_suggested_cases_use_real_questions_for_approvers_only(acme, entry):
    ask(acme, "bank account proof, how?")
    card = checked(acme, add("Each account has a named manager."), by="ben", scope=KYC)
    suggested = "When asked “bank account proof, how?” must say"
    assert suggested in text_of(acme.browser("asha").get(f"/admin/cards/{card['id']}/"))
    assert suggested not in text_of(acme.browser("ben").get(f"/admin/cards/{card['id']}/"))
