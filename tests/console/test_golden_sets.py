"""Looking after a golden set, and settling a case that a card breaks."""

import html
import re

from tests.console.forms import submit, text_of
from tests.console.test_cards import path_of
from tests.console.test_desk import golden_path
from tests.world import KYC, NEW, OLD, SHARED, add, body_of, case, replace


def link_to(response, words):
    return html.unescape(re.search(rf'href="([^"]+)"[^>]*>{words}<', response.content.decode())[1])


def golden(world):
    return body_of(world.asha.get(f"/cases?scope={KYC}"))["items"]


def publish_waiting(world, handle="ben"):
    (card,) = body_of(getattr(world, handle).get("/cards?state=open"))["items"]
    return world.decide(card)


def test_a_case_is_edited_by_a_card_and_is_marked_while_that_waits(acme):
    acme.publish(add(OLD), cases=[case("deed", top=2)])
    ben = acme.browser("ben")
    submit(ben, link_to(ben.get(golden_path(acme)), "Edit"), {"cases-0-must_say": "partnership", "source": "Policy"})
    assert "Retirement pending Its card" in text_of(ben.get(golden_path(acme)))
    assert publish_waiting(acme)["state"] == "published"
    assert [(each["assert"][0]["value"], each["top"]) for each in golden(acme)] == [("partnership", 2)]
    assert "Retirement pending" not in text_of(ben.get(golden_path(acme)))


def test_a_case_about_a_subject_is_not_copied_into_a_card_that_is_not(acme):
    acme.consent("c-1")
    card = acme.publish(add("Exports spice.", subject="c-1", purpose="call-preparation"))
    asha = acme.browser("asha")
    assert b">Edit<" not in asha.get(golden_path(acme)).content
    assert asha.get(f"/admin/cards/new/?scope={KYC}&cases&case={card['cases'][0]['id']}").status_code == 404


def test_the_page_links_to_an_import_into_its_scope(acme):
    ben = acme.browser("ben")
    assert ben.get(link_to(ben.get(golden_path(acme)), "Import cases")).context["form"]["scope"].value() == KYC


def test_an_identical_case_takes_the_place_of_the_earlier_one_until_it_is_rolled_back(acme):
    guard = case("deed", "known_good")
    first = acme.publish(add(OLD), cases=[case("LLP"), guard])
    second = acme.publish(add("Tea is at four."), cases=[case("Tea", question="Tea?"), guard, guard])
    assert [each["kind"] for each in golden(acme)] == ["corrected", "corrected", "known_good"]
    body_of(acme.rolf.press("rollback", second))
    assert [each["id"] for each in golden(acme)] == [each["id"] for each in first["cases"]]


def test_a_run_is_not_shown_as_a_pass_for_cases_that_it_did_not_have(acme):
    acme.publish(add(OLD))
    asha = acme.browser("asha")
    asha.post(golden_path(acme) + "run/")
    acme.work()
    assert "Out of date" not in text_of(asha.get(golden_path(acme)))
    acme.publish(add("Tea is at four."))
    page = text_of(asha.get(golden_path(acme)))
    assert "Out of date 1 of the 2 cases was added after the last run. Last result: 1 of 1" in page
    assert page.count("Not run yet") == 1


def test_a_card_that_breaks_a_case_of_its_own_scope_offers_to_retire_it(acme):
    acme.publish(add(OLD))
    card, asha = acme.bot.propose(replace(acme.bot.entries()[0], NEW)), acme.browser("asha")
    acme.work()
    submit(asha, link_to(asha.get(path_of(card)), "Retire it with this card…"), {})
    assert acme.decide(acme.abe.card(card), "abe")["state"] == "published"


def test_a_shared_card_that_breaks_a_workflows_case_names_that_scope_and_is_settled_there(acme):
    acme.publish(add(OLD), cases=[case("deed"), case("agreement", "boundary", type="not-icontains")])
    acme.configure(SHARED, require=[], quorum=1, approvers=["otto", "asha"])
    card, asha = acme.decide(acme.bot.propose(add(NEW), scope=SHARED)), acme.browser("asha")
    assert card["state"] == "failed"
    outsider = text_of(acme.browser("otto").get(path_of(card)))
    assert f"a card in {KYC} must retire it first, approved by leads. Ask them." in outsider
    assert "must not say" not in outsider
    page = asha.get(path_of(card))
    assert f"Boundary, golden set of {KYC}" in text_of(page)
    submit(acme.browser("ben"), link_to(page, "Propose retiring it…"), {"source": "Policy 5"})
    publish_waiting(acme)
    assert "This case has been retired since. Press Replay again." in text_of(asha.get(path_of(card)))
    body_of(acme.asha.press("replay", card))
    acme.work()
    assert acme.asha.card(card)["state"] == "published"
