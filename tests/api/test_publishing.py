"""Publication, receipts, stale cards and rollback."""

import json

import pytest

from corrections.actions import publish
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, case, refused, replace, retire

GONE = [case("partnership deed", type="not-icontains")]


def test_a_receipt_points_at_versions_and_holds_no_memory_text(acme):
    entry = acme.seed()
    card = acme.publish(replace(entry, NEW), checked_at="2020-12-01T15:00:00+05:30")
    receipt = card["receipt"]
    assert receipt["versions"] == [{"entry": entry["id"], "before": 1, "after": 2}]
    people = [receipt[name] for name in ("approvers", "writer", "rollback_owner", "checked_by")]
    assert people == [["asha"], "publisher", "rolf", "bot"]
    assert (receipt["replay"], receipt["runner"]) == (card["replay"]["id"], "retrieval")
    assert (receipt["checked_at"], receipt["review_at"]) == ("2020-12-01T09:30:00Z", acme.bot.entries()[0]["review_at"])
    assert "LLP" not in json.dumps(receipt)


def test_a_replacement_keeps_its_id_and_a_retirement_adds_nothing(acme):
    a, b = acme.seed(), acme.seed("An LLP must provide a stamp.")
    acme.publish(replace(a, NEW), retire(b))
    assert [(entry["id"], entry["version"], entry["text"]) for entry in acme.bot.entries()] == [(a["id"], 2, NEW)]


def test_one_card_can_swap_two_keys(acme):
    a, b = acme.seed("One.", key="a"), acme.seed("Two.", key="b")
    acme.publish(replace(a, "Uno.", key="b"), replace(b, "Dos.", key="a"))
    assert [(entry["key"], entry["text"]) for entry in acme.bot.entries()] == [("b", "Uno."), ("a", "Dos.")]


def test_unrelated_facts_both_stay_live(acme):
    acme.publish(add("Asha is CTO of Acme."))
    acme.publish(add("Asha administers Acme's GitHub org."))
    assert len(acme.bot.entries()) == 2


def test_a_publication_that_fails_halfway_leaves_the_old_version_live(acme, monkeypatch):
    card = acme.bot.propose(replace(acme.seed(), NEW))
    with monkeypatch.context() as patch:
        patch.setattr(publish, "issue_receipt", lambda *_, **__: 1 / 0)
        card = acme.decide(card)
    assert (card["state"], card["replay"]["verdict"], acme.bot.recall()) == ("failed", "error", [OLD])
    assert acme.events("entry.changed") == []
    body_of(acme.asha.press("replay", card))
    acme.work()
    assert acme.bot.recall() == [NEW]


def test_a_named_writer_publishes_a_card_that_has_passed(acme):
    card = acme.bot.propose(add(NEW), scope=SIGNED)
    refused(acme.wanda.press("publish", card), 409, "wrong_state")
    card = acme.decide(card)
    assert (card["state"], acme.bot.recall()) == ("ready", [])
    refused(acme.wanda.press("publish", card, revision=2), 409, "revision_conflict")
    assert body_of(acme.wanda.press("publish", card))["receipt"]["writer"] == "wanda"
    assert acme.bot.entries(SIGNED)[0]["writer"] == "wanda"


def test_a_moved_head_keeps_a_ready_cards_approvals_and_replays_it(acme):
    ready = acme.decide(acme.bot.propose(add("Keep each deed that you provide on file for audits."), scope=SIGNED))
    acme.publish(add(NEW), scope=SIGNED, cases=[case("LLP agreement"), case("deed", "boundary", type="not-icontains")])
    refused(acme.wanda.press("publish", ready), 409, "wrong_state")
    acme.work()
    again = acme.asha.card(ready)
    assert (again["state"], again["approvals"], acme.bot.recall()) == ("failed", ["asha"], [NEW])


def test_a_ready_shared_card_is_replayed_if_a_workflow_that_it_was_tried_on_has_changed(acme):
    acme.configure(SHARED, writer="wanda", quorum=1, require=[])
    ready = acme.decide(acme.bot.propose(add(OLD), scope=SHARED))
    acme.publish(add(NEW), cases=[case("LLP agreement"), case("deed", "boundary", type="not-icontains")])
    assert body_of(acme.wanda.press("publish", ready))["state"] == "approved"
    acme.work()
    assert acme.asha.card(ready)["state"] == "failed"


def test_the_quorum_is_checked_again_when_the_writer_publishes(acme):
    ready = acme.decide(acme.bot.propose(add(NEW), scope=SIGNED))
    acme.fleet["teams"][0]["members"].remove("asha")
    acme.apply()
    assert (body_of(acme.wanda.press("publish", ready))["state"], acme.bot.recall()) == ("open", [])


def test_a_card_goes_stale_when_its_entry_changes_and_can_be_revised(acme):
    entry = acme.seed()
    late = acme.bot.propose(replace(entry, f"{NEW} It must be stamped."))
    acme.publish(replace(entry, NEW))
    late = acme.bot.card(late)
    assert late["state"] == "stale"
    assert entry["id"] in late["reason"]
    refused(acme.asha.press("approve", late), 409, "wrong_state")
    late = body_of(acme.asha.edit(late, changes=[replace({**entry, "version": 2}, f"{NEW} It must be stamped.")]))
    assert acme.decide(late)["state"] == "published"


def test_a_card_goes_stale_when_its_key_is_taken_or_its_keeper_writes(acme):
    late = acme.decide(acme.bot.propose(add(OLD, key="llp"), scope=SIGNED))
    acme.publish(add(NEW, key="llp"), scope=SIGNED)
    note = acme.ben.remember("user/ben", "Tea.")
    suggestion = acme.bot.acting_for("ben").propose(replace(note, "Coffee."), scope="user/ben")
    body_of(acme.ben.patch(f"/entries/{note['id']}", version=1, text="Water."))
    assert (acme.bot.card(late)["state"], acme.ben.card(suggestion)["state"]) == ("stale", "stale")


def test_a_card_cannot_start_from_an_old_version_or_reach_into_another_scope(acme):
    entry, other = acme.seed(), acme.seed(scope=SIGNED)
    for change, status, code in (
        (replace({**entry, "version": 2}, NEW), 409, "version_conflict"),
        (replace(other, NEW), 404, "not_found"),
        (replace({**entry, "id": "nonsense"}, NEW), 404, "not_found"),
        (replace(entry, OLD), 422, "invalid"),
    ):
        refused(acme.bot.post("/cards", scope=KYC, changes=[change]), status, code)
    refused(acme.bot.post("/cards", scope=KYC, changes=[replace(entry, NEW), retire(entry)]), 422, "invalid")


def test_a_rollback_adds_versions_and_holds_from_the_next_read(acme):
    a, b = acme.seed(key="llp", tags=["old"]), acme.seed("An LLP must provide a stamp.")
    card = acme.publish(replace(a, NEW, tags=[]), retire(b), add("An LLP must provide a seal."), source="Rumour")
    assert len(acme.bot.recall()) == 2
    undone = body_of(acme.rolf.press("rollback", card, reason="It was a rumour."))
    assert sorted(acme.bot.recall()) == [b["text"], OLD]
    restored = acme.bot.entries()[0]
    assert (restored["version"], restored["tags"], restored["source"], restored["writer"]) == (
        3,
        ["old"],
        "Policy 4.2",
        "rolf",
    )
    assert (undone["state"], undone["reason"], undone["receipt"]) == (
        "rolled_back",
        "It was a rumour.",
        card["receipt"],
    )
    assert undone["rollback_receipt"]["reverts"] == card["receipt"]["id"]
    assert [each["after"] for each in undone["rollback_receipt"]["versions"]] == [3, 3, 2]
    refused(acme.rolf.press("rollback", card), 409, "wrong_state")


def test_a_rollback_names_the_later_change_and_works_once_that_is_undone(acme):
    first = acme.publish(replace(acme.seed(), NEW))
    second = acme.publish(replace(acme.bot.entries()[0], f"{NEW} It must be stamped."))
    problem = refused(acme.rolf.press("rollback", first), 409, "changed_since")
    assert problem["card"] == second["id"]
    assert second["id"] in problem["detail"]
    body_of(acme.rolf.press("rollback", second))
    body_of(acme.rolf.press("rollback", first))
    assert acme.bot.recall() == [OLD]


def test_a_rollback_is_refused_if_another_entry_has_the_key_now(acme):
    retirement = acme.publish(retire(acme.seed(key="llp")), cases=GONE)
    acme.publish(add(NEW, key="llp"))
    refused(acme.rolf.press("rollback", retirement), 409, "key_taken")


def test_a_rollback_does_not_revive_the_cases_of_a_card_that_was_itself_rolled_back(acme):
    first = acme.publish(add(OLD))
    second = acme.publish(retire_cases=[first["cases"][0]["id"]])
    for card in (first, second):
        body_of(acme.rolf.press("rollback", card))
    assert body_of(acme.bot.get(f"/cases?scope={KYC}"))["items"] == []


def test_a_case_stays_retired_while_any_card_that_retired_it_is_in_force(acme):
    golden = [acme.publish(add(OLD))["cases"][0]["id"]]
    one, two = (acme.bot.propose(add(text), retire_cases=golden) for text in ("Tea is at four.", "Parking is free."))
    acme.decide(one)
    acme.decide(body_of(acme.bot.edit(two, retire_cases=golden, source="Again")))
    for card, is_live in ((one, False), (two, True)):
        body_of(acme.rolf.press("rollback", card))
        assert (golden[0] in str(body_of(acme.bot.get("/cases")))) == is_live


def test_a_rolled_back_card_can_be_reopened_and_published_again(acme):
    card = acme.publish(replace(acme.seed(), NEW))
    body_of(acme.rolf.press("rollback", card))
    again = acme.decide(body_of(acme.abe.press("reopen", card)))
    assert (again["receipt"]["versions"][0]["after"], again["rollback_receipt"], acme.bot.recall()) == (4, None, [NEW])


@pytest.mark.parametrize("stranger", ["adam", "cora", "audrey", "asha"])
def test_no_role_reaches_the_cards_of_a_persons_own_memory(acme, stranger):
    card = acme.bot.acting_for("ben").propose(add("Tea."), scope="user/ben")
    body_of(acme.ben.press("approve", card))
    acme.work()
    refused(getattr(acme, stranger).press("rollback", card), 404, "not_found")
    refused(acme.bot.acting_for("asha").get(f"/cards/{card['id']}"), 404, "not_found")
    body_of(acme.ben.press("rollback", card))


@pytest.mark.slow
def test_a_writer_who_publishes_many_ready_cards_costs_a_few_replays_for_each(acme):
    cards = [acme.bot.propose(add(f"Desk {number} is open."), scope=SIGNED) for number in range(8)]
    for card in cards:
        body_of(acme.asha.press("approve", card))
    acme.work()
    before = len(acme.events("card.replayed"))
    for card in reversed(cards):
        body_of(acme.wanda.press("publish", card))
        acme.work()
    assert {entry["writer"] for entry in acme.bot.entries(SIGNED)} == {"wanda"}
    assert len(acme.bot.entries(SIGNED)) == len(cards)
    assert len(acme.events("card.replayed")) - before <= 3 * (len(cards) - 1)
