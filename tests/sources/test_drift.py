"""Live entries are checked against each edition, and against waiting cards and one another."""

import pytest

from corrections.models import ScopeComparison
from corrections.upkeep import comparing
from tests.sources.cast import HANDBOOK, add_edition, add_source, check_of, checked
from tests.world import KYC, add, body_of, case

pytestmark = pytest.mark.usefixtures("entailment")
LINKS, KAYAKS = "Password reset links expire after 15 minutes.", HANDBOOK.splitlines()[6]
TEA = "Tea breaks last 15 minutes."
TWO, FIVE = "Licences must be renewed every 2 years.", "Licences must be renewed every 5 years."


def findings_of(world, source):
    return {each["entry"]: each for each in body_of(world.asha.get(f"/sources/{source['id']}/findings"))["items"]}


def mend(world, source, finding):
    path = f"/sources/{source['id']}/findings/{finding['id']}/card"
    card = body_of(world.asha.post(path), 201)
    assert body_of(world.asha.post(path), 201)["id"] == card["id"]
    world.work()
    return world.decide(card, "abe")


def test_a_first_source_finds_the_wrong_entry_and_its_card_mends_it(acme):
    wrong = acme.seed("Customers can get a refund within 90 days of purchase.")
    acme.seed(LINKS)
    acme.seed("Parking is free on Sundays.")
    source = add_source(acme)
    ((entry, finding),) = findings_of(acme, source).items()
    assert (entry, finding["result"], finding["old_passage"]) == (wrong["id"], "contradicted", None)
    acme.tick()
    assert acme.notices("asha", "A source") == [f"A source does not support 1 entry in {KYC}."]
    card = mend(acme, source, finding)
    assert (card["state"], card["verdict"], findings_of(acme, source)) == ("published", "clear", {})
    assert acme.bot.entry(wrong)["text"] == wrong["text"].replace("90", "30")


@pytest.mark.slow
def test_a_new_edition_finds_changed_and_deleted_rules_and_retires_only_their_golden_cases(acme):
    source = add_source(acme)
    acme.publish(add(TEA), cases=[case("15 minutes", question=TEA)])
    links, kayaks = (acme.publish(add(text))["receipt"]["versions"][0]["entry"] for text in (LINKS, KAYAKS))
    add_edition(acme, source, HANDBOOK.replace("15 minutes", "60 minutes").replace(KAYAKS, ""))
    found = findings_of(acme, source)
    assert {entry: (each["result"], each["old_passage"]["edition"]) for entry, each in found.items()} == {
        links: ("contradicted", 1),
        kayaks: ("no_longer_supported", 1),
    }
    cards = [mend(acme, source, found[entry]) for entry in (links, kayaks)]
    assert [(card["state"], len(card["retire_cases"])) for card in cards] == [("published", 1)] * 2
    assert {each["text"] for each in acme.bot.entries()} == {LINKS.replace("15", "60"), TEA}


def test_waiting_cards_that_contradict_each_other_both_say_so_and_only_one_is_published(acme):
    first, second = checked(acme, add(TWO)), checked(acme, add(FIVE))
    for card in map(acme.asha.card, (first, second)):
        reason = check_of(card, "conflict")["reason"]
        assert (card["verdict"], reason) == ("look", "It contradicts another card that is waiting in this scope.")
        body_of(acme.asha.press("approve", card))
    acme.work()
    second = acme.asha.card(second)
    assert (second["state"], second["verdict"], second["approvals"]) == ("open", "blocked", [])
    assert [each["text"] for each in acme.bot.entries()] == [TWO]

    kept_both = acme.decide(second)
    assert (kept_both["state"], check_of(kept_both, "replay")["result"]) == ("published", "warn")
    assert "an entry that gave the wrong answer is still served" in check_of(kept_both, "replay")["reason"]


@pytest.mark.slow
def test_a_cards_own_changes_are_compared_and_a_rejected_rival_leaves_no_mark(acme):
    both = checked(acme, add(TWO), add(FIVE))
    assert check_of(both, "conflict")["reason"] == "Two of its own changes contradict each other."
    card = checked(acme, add(TWO))
    assert card["verdict"] == "look"
    body_of(acme.asha.press("reject", both))
    acme.work()
    assert acme.asha.card(card)["verdict"] == "unchecked"


@pytest.mark.slow
def test_a_review_compares_every_entry_of_its_scope(acme, clock, monkeypatch):
    monkeypatch.setattr(comparing, "BATCH", 1)
    acme.publish(add("Parking is free on Sundays."), add(TWO), add(FIVE))
    ids = {each["id"] for each in acme.bot.entries() if "Licences" in each["text"]}
    clock(days=100)
    acme.tick()
    with acme.inside():
        pairs = ScopeComparison.objects.get(scope=acme.scope(KYC)).pairs
    assert {frozenset((one, other)) for one, _, other, _ in pairs} == {frozenset(ids)}


@pytest.mark.slow
def test_a_finding_outlasts_an_edit_of_tags_and_its_card_keeps_the_rest_of_a_marked_up_entry(acme):
    acme.configure(require=[])
    entry = acme.seed("The Team plan costs **$25**. Be polite about it.")
    path = f"/sources/{add_source(acme)['id']}/findings"
    acme.publish({"action": "replace", "entry": entry["id"], "version": 1, "tags": ["prices"]})
    (finding,) = body_of(acme.asha.get(path))["items"]
    card = body_of(acme.asha.post(f"{path}/{finding['id']}/card"), 201)
    assert [change["text"] for change in card["changes"]] == ["The Team plan costs $18. Be polite about it."]
