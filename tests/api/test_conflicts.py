import pytest
from django.utils import timezone

from tests.console.forms import text_of
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, refused, replace, retire

RONALDO, MESSI = "Favourite player is Ronaldo", "Current favourite player is Messi"
pytestmark = pytest.mark.usefixtures("model")


def relations(card):
    return [
        (each["entry"], each["relation"], each["blocks"]) for each in card["related"] if each["relation"] != "similar"
    ]


def test_a_conflict_blocks_until_one_click_makes_the_add_a_replace(acme):
    old = acme.seed(RONALDO)
    acme.seed("Parking is free on Sundays.")
    then = timezone.now().isoformat()
    card = acme.bot.propose(add(MESSI))
    assert (relations(card), card["related_complete"]) == ([(old["id"], "conflict", True)], True)
    assert refused(acme.asha.press("approve", card), 409, "conflict_unresolved")["entries"] == [old["id"]]
    asha = acme.browser("asha")
    assert "Replace that entry instead" in text_of(asha.get(f"/admin/cards/{card['id']}/"))
    asha.post(f"/admin/cards/{card['id']}/supersede/", {"revision": 1, "entry": old["id"]})
    card = acme.asha.card(card)
    assert (card["changes"], relations(card)) == ([replace(old, MESSI)], [])
    body_of(acme.asha.press("approve", card))
    acme.work()
    assert acme.bot.recall("favourite player", limit=1) == [MESSI]
    assert RONALDO not in acme.bot.recall("favourite player")
    assert acme.bot.recall("favourite player", limit=1, as_of=then) == [RONALDO]


def test_marking_it_compatible_keeps_both_and_holds_for_the_next_approver(acme):
    acme.configure(quorum=2)
    old, card = acme.seed(RONALDO), acme.bot.propose(add(MESSI))
    body_of(acme.asha.press("approve", card, compatible=[old["id"]]))
    body_of(acme.abe.press("approve", card))
    acme.work()
    assert len(acme.bot.entries()) == 2
    assert acme.events("card.approved")[0].details["compatible"] == [[old["id"], 1]]


def test_replacing_an_entry_that_was_not_pointed_out_bars_the_editor(acme):
    other = acme.seed("Parking is free on Sundays.")
    card = body_of(acme.asha.edit(acme.bot.propose(add(MESSI)), changes=[replace(other, MESSI)]))
    assert "asha" not in card["eligible_approvers"]


def test_a_replacement_that_conflicts_with_a_third_entry_can_retire_it(acme):
    rival, entry = acme.seed(RONALDO), acme.seed("Parking is free on Sundays.")
    card = acme.bot.propose(replace(entry, MESSI))
    acme.browser("asha").post(f"/admin/cards/{card['id']}/supersede/", {"revision": 1, "entry": rival["id"]})
    card = acme.asha.card(card)
    assert (card["changes"][1], "asha" in card["eligible_approvers"]) == (retire(rival), True)


def test_the_same_key_is_a_conflict_that_cannot_be_waved_through(acme):
    old = acme.seed("Parking is free on Sundays.", key="k")
    card = acme.bot.propose(add(MESSI, key="k"))
    assert relations(card) == [(old["id"], "conflict", True)]
    refused(acme.asha.approve(card), 409, "conflict_unresolved")


def test_a_duplicate_is_pointed_out_and_does_not_block(acme):
    old, card = acme.seed(NEW), acme.bot.propose(add(NEW.upper()))
    assert relations(card) == [(old["id"], "duplicate", False)]
    body_of(acme.asha.press("approve", card))


def test_unrelated_facts_and_other_scripts_are_neither(acme):
    for text in ("Asha is CTO of Acme", "我对坚果过敏", "東京に住んでいます"):
        acme.seed(text)
    assert (
        relations(
            acme.bot.propose(
                add("Asha administers Acme's GitHub org"), add("ग्राहक हिंदी पसंद करता है"), add("私は猫が好きです")
            )
        )
        == []
    )


def test_a_conflict_in_a_wider_scope_warns_and_only_those_who_read_it(acme):
    wide = acme.seed(OLD, SHARED)
    acme.seed(OLD, SIGNED)
    acme.configure(KYC, approvers=["otto"])
    card = acme.bot.propose(add(NEW))
    assert relations(card) == [(wide["id"], "conflict", False)]
    assert acme.otto.card(card)["related"] == []
    assert "partnership deed" not in text_of(acme.browser("otto").get(f"/admin/cards/{card['id']}/"))
    body_of(acme.otto.press("approve", card))
    acme.configure(SHARED, readers=["otto"])
    assert acme.asha.propose(add(f"{NEW} "), scope=SIGNED)["related"][0]["entry"] != wide["id"]


def test_a_conflict_that_arises_before_approval_blocks_and_after_it_goes_back_to_the_approvers(acme):
    waiting, approved = (
        acme.bot.propose(add(MESSI), scope=SIGNED),
        acme.bot.propose(add("Favourite player is Pele"), scope=SIGNED),
    )
    acme.decide(approved)
    acme.publish(add(RONALDO), scope=SIGNED)
    old = acme.bot.entries(SIGNED)[0]["id"]
    refused(acme.asha.press("approve", waiting), 409, "conflict_unresolved")
    acme.work()
    assert [relations(acme.bot.card(card)) for card in (waiting, approved)] == [
        [(old, "conflict", True)],
        [(old, "conflict", True)],
    ]
    returned = acme.asha.card(approved)
    assert (returned["state"], returned["approvals"], returned["verdict"]) == ("open", [], "blocked")
    assert "the checks found a conflict with a live entry" in returned["reason"]
    assert acme.decide(approved)["state"] == "ready"
    assert body_of(acme.wanda.press("publish", approved))["state"] == "published"


def test_a_conflict_goes_when_its_entry_does(acme):
    first, card = acme.publish(add(RONALDO)), acme.bot.propose(add(MESSI))
    body_of(acme.rolf.press("rollback", first))
    assert acme.bot.card(card)["related"] == []
    body_of(acme.asha.press("approve", card))


def test_a_large_card_is_compared_by_a_job_and_again_when_the_scope_changes(acme):
    card = acme.bot.propose(*(add(f"Desk {number}.") for number in range(50)), add(MESSI))
    assert card["related_complete"] is False
    refused(acme.asha.press("approve", card), 409, "related_incomplete")
    acme.publish(add(RONALDO))
    card = acme.bot.card(card)
    assert (card["related_complete"], [each["change"] for each in card["related"] if each["blocks"]]) == (True, [50])


def test_an_approvers_own_write_waits_until_its_conflict_is_settled(acme):
    acme.configure(approvers=["asha"], self_approval=True, require=[])
    old, card = acme.seed(RONALDO), acme.asha.propose(add(MESSI))
    acme.work()
    assert acme.asha.card(card)["state"] == "open"
    body_of(acme.asha.edit(card, changes=[replace(old, MESSI)]))
    acme.work()
    assert acme.bot.recall("player") == [MESSI]


def test_a_large_card_that_comes_back_to_its_approvers_is_compared_again(acme):
    card = acme.bot.propose(*(add(f"Desk {number}.") for number in range(51)), scope=SIGNED)
    acme.work()
    acme.decide(card, "abe")
    acme.publish(add(RONALDO), scope=SIGNED)
    acme.fleet["teams"][0]["members"].remove("abe")
    acme.apply()
    acme.work()
    body_of(acme.asha.approve(card))


def test_retiring_a_merely_similar_entry_bars_the_editor(acme):
    entry, card = acme.seed("Asha is CTO of Acme"), acme.bot.propose(add("Asha administers Acme's GitHub org"))
    assert card["related"][0]["relation"] == "similar"
    assert "asha" not in body_of(acme.asha.edit(card, changes=[*card["changes"], retire(entry)]))["eligible_approvers"]
