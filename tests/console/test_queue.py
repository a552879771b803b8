"""Keeping one's place in the queue, deciding many cards at once, and what lists say of cards."""

import pytest

from memgov.console import queue_place
from memgov.console.screens import queue
from tests.console.forms import fields_of, text_of
from tests.console.test_cards import path_of
from tests.world import NEW, OLD, SHARED, add, body_of, case, replace, retire

TEXTS = ("Tea is at four.", "Parking is free.", "Be kind.", "Lock the door.")


def waiting(world, **more):
    return [world.bot.propose(add(text), **more) for text in TEXTS]


def test_next_after_a_plain_approval_opens_the_following_card_and_not_one_that_was_skipped(acme):
    (_, _, third, fourth), asha = waiting(acme), acme.browser("asha")
    page = asha.post(path_of(third, "approve/"), {"revision": 1}, follow=True)
    assert page.context["following"] == fourth["id"]
    assert page.context["place"].in_queue == f"/admin/#card-{fourth['id']}"


def test_a_card_that_somebody_else_decided_keeps_its_place(acme):
    _, second, third, _ = waiting(acme)
    acme.decide(second)
    assert acme.browser("abe").get(path_of(second)).context["following"] == third["id"]


def test_back_to_the_queue_returns_to_the_cards_row_on_its_page_under_the_same_filter(acme, monkeypatch):
    for module in (queue, queue_place):
        monkeypatch.setattr(module, "PAGE", 2)
    cards, asha = waiting(acme), acme.browser("asha")
    acme.work()
    acme.bot.propose(add("Not checked yet."), scope=SHARED)
    asha.get("/admin/?verdict=unchecked")
    back = asha.get(path_of(cards[3])).context["place"].in_queue
    assert back == f"/admin/?verdict=unchecked&page=2#card-{cards[3]['id']}"
    assert f'id="card-{cards[3]["id"]}"' in asha.get(back).content.decode()
    assert asha.get(path_of(cards[3])).context["following"] == cards[0]["id"]


def test_a_bulk_reject_says_once_that_its_reason_was_refused(acme):
    ticked = {"card": [card["id"] for card in waiting(acme)], "reason": "It holds the card number 4111 1111 1111 1111."}
    reply = acme.browser("asha").post("/admin/reject/", ticked, follow=True)
    assert [message.level_tag for message in reply.context["messages"]] == ["error"]
    assert len(reply.context["groups"]) == len(TEXTS)


def test_a_bulk_reject_names_in_one_message_the_cards_that_were_edited_since_the_queue_was_drawn(acme):
    cards, asha = waiting(acme), acme.browser("asha")
    drawn = fields_of(asha.get("/admin/"))
    for card in cards[:2]:
        body_of(acme.bot.edit(card, source="Mended"))
    reply = asha.post("/admin/reject/", drawn | {"card": [card["id"] for card in cards], "reason": "No."}, follow=True)
    assert f"Not rejected: {TEXTS[0]} · {TEXTS[1]} The card is at revision 2" in text_of(reply)
    assert [acme.bot.card(card)["state"] for card in cards] == ["open", "open", "rejected", "rejected"]


def test_a_bulk_reject_returns_to_the_same_filter(acme):
    cards, asha = waiting(acme), acme.browser("asha")
    assert b'action="/admin/reject/?verdict=look"' in asha.get("/admin/?verdict=look").content
    reply = asha.post("/admin/reject/?verdict=look", {"card": cards[0]["id"], "reason": "No."})
    assert reply["Location"] == "/admin/?verdict=look"


def test_a_short_list_under_the_queue_says_how_many_it_leaves_out(acme, monkeypatch):
    monkeypatch.setattr(queue, "SHORT_LIST", 3)
    for text in TEXTS:
        acme.ben.propose(add(text))
    assert "These are 3 of 4." in text_of(acme.browser("ben").get("/admin/"))


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("action", []),
        ("icontains", []),
        ("teatime", [0]),
        ("kettle", [0]),
        ("“Café” Zoë", [0]),
        ("partnership", [1]),
        ("Policy", [1, 0]),
    ],
)
def test_all_cards_is_searched_by_what_people_wrote_and_not_by_how_it_is_stored(acme, words, found):
    cards = [
        acme.bot.propose(add("Zoë serves tea in the “Café”."), cases=[case("kettle", question="When is teatime?")]),
        acme.bot.propose(retire(acme.seed())),
    ]
    listed = acme.browser("asha").get("/admin/cards/", {"q": words}).context["cl"].result_list
    assert [str(card.id) for card in listed] == [cards[number]["id"] for number in found]


def test_a_row_names_the_entry_or_case_that_its_card_retires_or_pins(acme):
    entry, golden = acme.seed(), acme.publish(add(TEXTS[0]))["cases"][0]["id"]
    acme.bot.propose(retire(entry))
    acme.bot.propose({"action": "replace", "entry": entry["id"], "version": 1, "pinned": True})
    acme.bot.propose(retire_cases=[golden])
    for path in ("/admin/", "/admin/cards/"):
        page = text_of(acme.browser("asha").get(path))
        for words in (f"Retire “{OLD}”", f"Pin “{OLD}”", f"Retire the case “{TEXTS[0]}”"):
            assert words in page


def test_the_inbox_says_that_a_card_waits_only_while_it_does(acme):
    acme.configure(quorum=2)
    (published, half_approved, edited, _), asha = waiting(acme), acme.browser("asha")
    for card in (published, half_approved, edited):
        asha.get(path_of(card))
    acme.decide(published, "abe", "amir")
    body_of(acme.asha.approve(half_approved))
    body_of(acme.bot.edit(edited, source="Newer"))
    assert text_of(asha.get("/admin/inbox/")).count("is waiting for your approval") == 2


def test_an_approval_clears_the_approvers_own_notice_and_leaves_the_others(acme):
    acme.configure(quorum=2)
    body_of(acme.asha.approve(acme.bot.propose(add(NEW))))
    assert [len(acme.notices(handle, "is waiting")) for handle in ("asha", "abe")] == [0, 1]


def test_an_empty_dashboard_says_that_nothing_waits(acme):
    page = text_of(acme.browser("asha").get("/admin/dashboard/"))
    assert "Queue age No card is waiting." in page
    assert "Time to decision No card was decided." in page


def test_the_author_of_a_second_card_on_an_entry_is_told_of_the_first_without_its_text(acme):
    entry = acme.seed()
    first = acme.bot.propose(replace(entry, "An LLP needs a seal."))
    second = acme.ben.propose(replace(entry, NEW))
    seen = {handle: text_of(acme.browser(handle).get(path_of(second))) for handle in ("ben", "asha")}
    assert all("1 other waiting card touches the same entry" in page for page in seen.values())
    assert ["needs a seal" in page for page in seen.values()] == [False, True]
    body_of(acme.asha.press("reject", first))
    assert "other waiting card" not in text_of(acme.browser("ben").get(path_of(second)))
