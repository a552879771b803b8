"""The source check as a reviewer meets it: on a card, in the queue, on a receipt and under Sources."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from corrections.actions.revise import _with_values_swapped
from corrections.models import Card
from memgov.console.claims import marked, words_lacking
from tests.console.forms import fields_of, text_of
from tests.sources.cast import HANDBOOK, INVENTED, TRUE, WRONG, add_source, checked
from tests.world import KYC, add, replace

PASSAGE = "Customers can get a refund within 30 days of purchase."
LINKS = "Password reset links expire after 15 minutes."


def path_of(card, verb=""):
    return f"/admin/cards/{card['id']}/{verb and verb + '/'}"


def card_saying(world, text):
    return checked(world, add(text), by="ben")


def upload(text, name="handbook.md"):
    return SimpleUploadedFile(name, text.encode())


def assert_only_approvers_may_post(world, other_tenant, path, form):
    assert Client().post(path, form)["Location"].startswith("/admin/login/")
    for tenant, handle in [*((world, each) for each in ("ben", "rolf", "audrey", "otto")), (other_tenant, "asha")]:
        before = tenant.count("request.refused")
        tenant.browser(handle).post(path, form)
        assert tenant.count("request.refused") > before, handle


def test_a_check_that_did_not_run_has_no_tick_and_says_how_to_add_a_source(acme):
    card, asha = acme.ben.propose(add(WRONG)), acme.browser("asha")
    running = asha.get(path_of(card))
    assert "The checks are running" in text_of(running)
    acme.work()
    page = asha.get(path_of(card, "progress"), {"revision": 1, "stamp": running.context["view"].stamp})
    assert "Unchecked" in text_of(page)
    assert "Source checkDid not run" in text_of(page)
    assert 'mg-stage-not_run"><strong>Validate' in page.text
    assert "Add a source" in page.text
    assert "Ask an approver" in text_of(acme.browser("ben").get(path_of(card)))
    assert "**Verdict:** Unchecked\n\n- Source check: Did not run." in asha.get(path_of(card, "markdown")).text


@pytest.mark.slow
def test_a_contradiction_is_shown_needs_a_reason_and_stays_on_the_receipt(acme, entailment):
    card, asha = card_saying(acme, WRONG), acme.browser("asha")
    assert "override" not in fields_of(asha.get(path_of(card)))
    add_source(acme, name="<b>Handbook</b>")
    assert asha.post(path_of(card, "approve"), {"revision": 1})["Location"].endswith("#override")
    page = asha.get(path_of(card)).text
    assert ("<mark>90 days</mark>" in page, "<mark>30 days</mark>" in page, "<b>Hand" in page) == (True, True, False)
    assert "30 days" not in text_of(acme.browser("ben").get(path_of(card)))
    link = re.search(r'href="(/admin/sources/passages/[^#]+)#passage"', page)[1]
    assert f'id="passage">{PASSAGE}' in asha.get(link).text

    refused = asha.post(path_of(card, "approve"), {"revision": 7, "override": "The board agreed."})
    assert fields_of(refused)["override"] == "The board agreed."
    asha.post(path_of(card, "approve"), {"revision": 1, "override": "The board agreed."})
    acme.work()
    receipt = f"/admin/receipts/{acme.asha.card(card)['receipt']['id']}/"
    for words in ("Blocked", "The board agreed.", PASSAGE, "edition 1"):
        assert words in text_of(asha.get(receipt))
    assert "30 days" not in text_of(acme.browser("audrey").get(receipt))


@pytest.mark.slow
def test_the_queue_filters_by_verdict_and_approves_only_what_is_still_clear(acme, globex, entailment):
    add_source(acme)
    true, links, wrong, _ = (card_saying(acme, text) for text in (TRUE, LINKS, WRONG, INVENTED))
    asha = acme.browser("asha")
    queue = asha.get("/admin/")
    assert "Clear (2) Needs a look (1) Blocked (1)" in re.sub(r"\)(?=\w)", ") ", text_of(queue))
    assert "Approve the 2 clear cards" in text_of(queue)
    for path in ("/admin/?verdict=blocked", "/admin/cards/?verdict__exact=blocked"):
        assert [text in text_of(asha.get(path)) for text in (WRONG, TRUE)] == [True, False]

    form = {"clear": [f"{true['id']}:1", f"{links['id']}:2", f"{wrong['id']}:1"]}
    assert_only_approvers_may_post(acme, globex, "/admin/approve/", form)
    said = text_of(asha.post("/admin/approve/", form, follow=True))
    assert ("Approved 1 of 3 cards." in said, "is at revision 1" in said, "is not clear" in said) == (True, True, True)
    assert [acme.asha.card(each)["state"] for each in (true, links, wrong)] == ["approved", "open", "open"]


@pytest.mark.slow
def test_a_source_is_added_renewed_mended_from_and_retired(acme, globex, entailment):
    acme.seed(PASSAGE)
    asha, form = acme.browser("asha"), {"name": "Handbook", "scopes": [KYC]}
    assert "No sources yet" in text_of(asha.get("/admin/sources/"))
    assert "Choose a file or give a URL" in text_of(asha.post("/admin/sources/", form))
    assert "must end in" in text_of(asha.post("/admin/sources/", form | {"file": upload("x", "a.exe")}))
    path = asha.post("/admin/sources/", form | {"file": upload(HANDBOOK)})["Location"]
    assert "HX-Refresh" not in asha.get(f"{path}?poll")
    acme.work()
    assert "HX-Refresh" in asha.get(f"{path}?poll")
    assert "No entries to mend" in text_of(asha.get(path))

    asha.post(f"{path}editions/", {"file": upload(HANDBOOK.replace("30 days", "14 days"))})
    acme.work()
    page = asha.get(path)
    assert "<mark>14 days</mark>" in page.text
    assert "the entry is not shown" in text_of(acme.browser("adam").get(path))
    finding = {"finding": page.context["rows"][0].finding.id}
    assert_only_approvers_may_post(acme, globex, f"{path}draft/", finding)
    assert "within 14 days" in text_of(asha.post(f"{path}draft/", finding, follow=True))
    assert "Open the drafted card" in text_of(asha.get(path))

    asha.post(f"{path}retire/")
    assert PASSAGE in text_of(asha.get(f"{path}?edition=1"))
    assert "Retired a source" in text_of(acme.browser("audrey").get("/admin/audit/?about=source"))


@pytest.mark.slow
def test_my_memory_marks_what_a_source_contradicts_and_sends_its_owner_to_the_card(acme, entailment):
    acme.ben.remember("user/ben", LINKS.replace("15", "60"))
    add_source(acme, by="ben", scopes=["user/ben"])
    card = acme.bot.acting_for("ben").propose(add(WRONG), scope="user/ben")
    acme.work()
    ben = acme.browser("ben")
    page = ben.get("/admin/memory/")
    assert 'data-signal="unsupported"' in page.text
    assert (page.text.count("Compare with the source"), 'value="confirm"' in page.text) == (2, False)
    answer = ben.post(f"/admin/memory/suggestions/{card['id']}/", {"revision": 1, "verb": "confirm"})
    assert answer["Location"] == f"{path_of(card)}#override"


@pytest.mark.slow
def test_one_click_carries_a_new_value_to_an_entry_that_states_the_old_one(acme, globex, entailment):
    entry, other = acme.seed(PASSAGE), acme.seed("Customers can get a refund for a kayak within 30 days of purchase.")
    card, asha = checked(acme, replace(entry, PASSAGE.replace("30", "14"))), acme.browser("asha")
    assert "Change that entry too" in text_of(asha.get(path_of(card)))
    form = {"revision": 1, "entry": other["id"]}
    assert_only_approvers_may_post(acme, globex, path_of(card, "carry"), form)
    asha.post(path_of(card, "carry"), form)
    with acme.inside():
        stored = Card.objects.get(id=card["id"])
        assert stored.current.changes[1]["text"] == other["text"].replace("30", "14")
        assert acme.principal("asha").id not in stored.authors


@pytest.mark.slow
def test_waiting_cards_that_clash_lead_to_each_other(acme, entailment):
    one, other = (card_saying(acme, f"Renew the licence every {years} years.") for years in (2, 5))
    assert f'{path_of(other)}">another waiting card' in acme.browser("asha").get(path_of(one)).text


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("A thirty-day guarantee.", "Refund in 30 days.", "Refund in 14 days.", "A 14-day guarantee."),
        ("Use Android 11.", "Needs iOS 16 or Android 11.", "Needs iOS 17 or Android 12.", "Use Android 12."),
        ("Wait 30 days.", "Refund in 30 days.", "Refund in 7 days or 14 days.", "Wait 30 days."),
        ("Wait 30 days.", "Refund in 30 days.", "Never refund.", "Wait 30 days."),
    ],
)
def test_a_value_is_swapped_only_where_it_is_plain_what_takes_its_place(text, old, new, expected):
    assert _with_values_swapped(text, old, new) == expected


def test_the_words_that_the_other_side_lacks_are_marked_and_stay_text():
    text = "Shipping is free. <i> Kayaks never carry a fee."
    assert "<i>" not in marked(text, words_lacking(text, "Shipping is free. Kayaks carry fees."))
    assert marked("Never ship it.", words_lacking("Never ship it.", "Ship it.")) == "<mark>Never</mark> ship it."
