"""Corrections in the browser: the box, the inbox and the card page."""

import pytest

from tests.capture.test_corrections import ASKED, NEW, OLD, card_of, say
from tests.console.forms import submit
from tests.world import body_of

NEED, ASIDE, MINE = (f"/admin/inbox/?show={tab}" for tab in ("needs_person", "ignored", "mine"))


@pytest.fixture(autouse=True)
def entries(acme, model):
    acme.seed(OLD)
    acme.seed("Loan offers stay open for 14 days.")


def state_of(acme, correction):
    return body_of(acme.asha.get(f"/corrections/{correction['id']}"))


def test_the_box_takes_one_sentence_and_the_speaker_follows_it(acme):
    ben = acme.browser("ben")
    assert ben.post("/admin/corrections/", {"text": "<b>refunds</b> are 30 days now, not 14"}).url == MINE
    assert "Being read" in ben.get(MINE).text
    acme.work()
    page = ben.get(MINE).text
    assert NEW in page
    assert "&lt;b&gt;refunds" in page
    assert "hx-trigger" not in page


def test_a_refused_correction_stays_in_the_box(acme, settings):
    settings.MEMGOV_MAX_CORRECTIONS_PER_MINUTE = 0
    page = acme.browser("ben").post("/admin/corrections/", {"text": "refunds are 30 days"}).text
    assert "refunds are 30 days</textarea>" in page
    assert "corrections a minute" in page


def test_an_unsure_correction_is_one_click_from_a_card_and_choosing_bars_nobody(acme):
    correction, asha = say(acme, "no, 30 days not 14"), acme.browser("asha")
    assert correction["state"] == "needs_person"
    assert acme.notices("asha", "needs a person")
    assert "1 correction needs a person" in asha.get("/admin/").text
    assert asha.get(NEED).text.count("Make this card") == 2
    for _ in range(2):  # a double click
        asha.post(f"/admin/corrections/{correction['id']}/", {"draft": "1"})
    acme.work()
    card = card_of(acme, state_of(acme, correction))
    assert (card["proposer"], card["submissions"]) == ("bot", 1)
    assert "30 days" in card["changes"][0]["text"]
    assert "asha" in card["eligible_approvers"]
    assert "no, 30 days not 14" in asha.get(f"/admin/cards/{card['id']}/").text


def test_a_person_writes_the_card_for_a_vague_one(acme):
    correction, asha = say(acme, "that's out of date", **ASKED), acme.browser("asha")
    assert "Make this card" not in asha.get(NEED).text
    entry = next(each for each in acme.asha.entries() if each["text"] == OLD)
    editor = f"/admin/cards/new/?entry={entry['id']}&correction={correction['id']}"
    assert editor.replace("&", "&amp;") in asha.get(NEED).text
    submit(asha, editor, {"changes-0-text": NEW})
    assert card_of(acme, state_of(acme, correction))["changes"][0]["text"] == NEW


def test_what_is_set_aside_can_be_seen_and_brought_back(acme):
    correction, asha = say(acme, "this is useless", **ASKED), acme.browser("asha")
    assert "this is useless" in asha.get(ASIDE).text
    asha.post(f"/admin/corrections/{correction['id']}/", {"bring_back": ""})
    assert "this is useless" in asha.get(NEED).text
    acme.browser("otto").post(f"/admin/corrections/{correction['id']}/", {"set_aside": ""})
    assert state_of(acme, correction)["state"] == "needs_person"
    asha.post(f"/admin/corrections/{correction['id']}/", {"set_aside": ""})
    assert state_of(acme, correction)["reason"] == "asha set it aside."
