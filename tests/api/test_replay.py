"""The pass bar, and what a replay reads."""

import pytest

from corrections.replay import run
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, case, refused, replace, retire

TRUST = "A trust must provide its trust deed."


def outcomes(card):
    return [(result["origin"], result["before"], result["after"]) for result in card["replay"]["results"]]


def test_an_open_card_gets_a_preview_that_ordinary_reads_never_see(acme):
    card = acme.bot.propose(replace(acme.seed(), NEW), cases=[case("LLP agreement")])
    assert card["replay"] is None
    acme.work()
    card = acme.bot.card(card)
    replay = card["replay"]
    assert (card["state"], replay["deciding"], replay["verdict"], replay["runner"]) == (
        "open",
        False,
        "pass",
        "retrieval",
    )
    assert replay["results"][0].items() >= {"case": card["cases"][0]["id"], "before": False, "after": True}.items()
    assert "agent was not asked" in replay["note"]
    assert acme.bot.recall() == [OLD]


def test_a_card_that_fixes_one_case_and_breaks_another_does_not_publish(acme):
    acme.publish(add(f"{OLD} It must be stamped."), cases=[case("stamped")])
    card = acme.decide(acme.bot.propose(replace(acme.bot.entries()[0], NEW), cases=[case("LLP agreement")]))
    assert (card["state"], card["replay"]["verdict"], card["receipt"]) == ("failed", "fail", None)
    assert outcomes(card) == [("card", False, True), ("golden", True, False)]
    assert "breaks 1 golden case" in card["reason"]
    assert acme.bot.recall() == [f"{OLD} It must be stamped."]


def test_a_new_entry_that_pushes_a_known_answer_out_of_the_top_does_not_publish(acme):
    question = "What must a trust provide?"
    acme.publish(add(TRUST), cases=[case("trust deed", question=question, top=1)])
    assert acme.decide(acme.bot.propose(add(f"{question} Ask the desk.")))["state"] == "failed"


def test_every_case_of_the_card_must_pass_after(acme):
    card = acme.decide(acme.bot.propose(add(NEW), cases=[case("LLP agreement"), case("stamped", "boundary")]))
    assert (card["state"], [result["blocks"] for result in card["replay"]["results"]]) == ("failed", [False, True])


def test_a_corrected_case_must_fail_before_only_where_the_scope_requires_one(acme):
    card = acme.decide(acme.bot.propose(replace(acme.seed(), NEW), cases=[case("LLP"), case("agreement", "boundary")]))
    assert card["state"] == "failed"
    assert "No corrected case fails before" in card["reason"]
    acme.configure(require=["source"])
    assert body_of(acme.asha.press("replay", card))["state"] == "approved"
    acme.work()
    assert (acme.bot.card(card)["state"], acme.bot.card(card)["revision"]) == ("published", 1)


def test_a_golden_case_that_already_fails_is_shown_and_does_not_block(acme):
    first = acme.publish(add(OLD))
    acme.publish(cases=[case("partnership deed", "known_good")])
    body_of(acme.rolf.press("rollback", first))
    card = acme.publish(add(TRUST))
    assert outcomes(card) == [("card", False, True), ("golden", False, False)]


def test_a_card_may_retire_the_cases_that_assert_the_old_rule(acme):
    old_case = acme.publish(add(OLD))["cases"][0]
    card = acme.publish(replace(acme.bot.entries()[0], NEW), retire_cases=[old_case["id"]])
    assert outcomes(card) == [("card", False, True), ("retiring", True, False)]
    assert body_of(acme.bot.get(f"/cases?scope={KYC}"))["items"] == card["cases"]
    body_of(acme.rolf.press("rollback", card))
    assert body_of(acme.bot.get(f"/cases?scope={KYC}"))["items"] == [old_case]


def test_a_card_that_changes_only_cases_needs_no_new_ones(acme):
    old_case = acme.publish(add(OLD))["cases"][0]
    card = acme.publish(retire_cases=[old_case["id"]])
    assert (card["receipt"]["versions"], body_of(acme.bot.get(f"/cases?scope={KYC}"))["items"]) == ([], [])


def test_a_retirement_is_replayed_without_the_entry(acme):
    acme.publish(retire(acme.seed()), cases=[case("partnership deed", type="not-icontains")])
    assert acme.bot.recall() == []


def test_a_case_reads_only_its_own_scope(acme):
    acme.seed(TRUST, SIGNED)
    assert acme.decide(acme.bot.propose(add(NEW), cases=[case("trust deed", question=TRUST)]))["state"] == "failed"


@pytest.mark.parametrize(
    ("readers", "state"), [(["bot"], "failed"), (["leads", "bot"], "failed"), (["otto"], "published")]
)
def test_a_shared_card_runs_the_golden_sets_of_workflows_that_share_a_reader(acme, readers, state):
    acme.publish(add(NEW), cases=[case("LLP agreement"), case("partnership deed", "boundary", type="not-icontains")])
    acme.configure(KYC, readers=readers)
    acme.configure(SHARED, quorum=1, require=[])
    assert acme.decide(acme.bot.propose(add(OLD), scope=SHARED))["state"] == state


def test_a_failed_card_can_be_revised_and_then_needs_approval_again(acme):
    failed = acme.decide(acme.bot.propose(add(OLD), cases=[case("LLP agreement")]))
    revised = body_of(acme.bot.edit(failed, changes=[add(NEW)]))
    assert (revised["state"], revised["approvals"], revised["reason"]) == ("open", [], None)
    refused(acme.asha.press("replay", revised), 409, "wrong_state")
    assert acme.decide(revised)["state"] == "published"


def test_before_is_worked_out_once_for_each_head(acme, monkeypatch):
    acme.publish(add(OLD))
    asked, ask = [], run._ask
    monkeypatch.setattr(
        run, "_ask", lambda replay_case, *rest: asked.append(replay_case.origin) or ask(replay_case, *rest)
    )
    for number in range(4):
        acme.bot.propose(add(f"Rule {number}."))
    acme.work()
    assert asked.count("golden") == 1 + 4


def test_many_approved_cards_cost_one_deciding_replay_each(acme):
    cards = [acme.bot.propose(add(f"Desk {word} is open.")) for word in ("one", "two", "three", "four", "five")]
    for card in cards:
        body_of(acme.asha.press("approve", card))
    acme.work()
    assert {acme.bot.card(card)["state"] for card in cards} == {"published"}
    assert sum(event.details["deciding"] for event in acme.events("card.replayed")) == len(cards)
