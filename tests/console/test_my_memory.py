from contextlib import nullcontext
from unittest.mock import patch

import pytest
from django.utils import timezone

from tests.console.forms import fields_of, submit, text_of
from tests.console.rows import Rows
from tests.world import KYC, body_of, case

MINE = "user/ben"


def test_a_person_with_no_role_adds_edits_pins_doubts_retires_and_undoes(acme):
    rows = Rows(acme, "ben", MINE, in_review=False)
    assert "Nothing is remembered yet" in rows.text
    note = {"text": "<b>Slow</b> down.", "kind": "reminder", "uncertain": "on", "until": timezone.localdate()}
    submit(rows.browser, rows.path, note)
    (entry,) = acme.ben.entries(MINE)
    assert (entry["kind"], entry["uncertain"], bool(entry["expires_at"])) == ("reminder", True, True)
    assert "<b>Slow</b> down." in rows.text

    for verb in ("pin", "trust", "edit"):
        rows.press(verb, acme.ben.entry(entry), text="Slow down,\r\nthen answer.")
    entry = acme.ben.entry(entry)
    assert (entry["text"], entry["pinned"], entry["uncertain"]) == ("Slow down,\nthen answer.", True, False)
    assert "Undo" in rows.press("retire", entry)
    assert acme.ben.entries(MINE) == []
    rows.press("undo", entry | {"version": 5})
    assert (acme.ben.entry(entry)["text"], acme.ben.entry(entry)["pinned"]) == (entry["text"], True)


def test_a_refused_edit_keeps_what_was_typed_without_the_secret(acme):
    entry, rows = acme.ben.remember(MINE, "Tea."), Rows(acme, "ben", MINE, in_review=False)
    row = rows.press("edit", entry, text="My long note, password=Example123")
    assert ("looks like a password" in row, "My long note" in row, "Example123" in row) == (True, True, False)
    body_of(acme.ben.patch(f"/entries/{entry['id']}", version=1, text="Coffee."))
    row = rows.press("edit", entry, text="Green tea.")
    assert ("has changed since you saw it" in row, "Coffee." in row, "Green tea." in row) == (True, True, True)


def test_a_suggestion_takes_one_click_even_where_it_conflicts(acme):
    bot, browser = acme.bot.acting_for("ben"), acme.browser("ben")
    old = acme.ben.remember(MINE, "Support closes at 5 pm.")
    texts = {"confirm": "Likes tea.", "decline": "Owns a yacht.", "instead": "Support closes at 7 pm."}
    cards = {verb: body_of(bot.post("/entries", scope=MINE, text=text), 202)["card"] for verb, text in texts.items()}
    assert "Replace the old" in text_of(browser.get("/admin/memory/"))
    for verb, card in cards.items():
        rivals = [old["id"]] * (verb == "instead")
        browser.post(f"/admin/memory/suggestions/{card['id']}/", {"verb": verb, "revision": 1, "rival": rivals})
    acme.work()
    assert [entry["text"] for entry in bot.entries(MINE)] == ["Support closes at 7 pm.", "Likes tea."]
    assert bot.card(cards["decline"])["state"] == "rejected"


def test_compliance_browses_on_the_record_and_changes_nothing_and_an_admin_cannot(acme):
    entry, cora = acme.ben.remember(MINE, "Likes tea."), acme.browser("cora")
    text = text_of(cora.get("/admin/memory/?person=Ben"))
    assert ("Likes tea." in text, "Retire" in text, acme.count("scope.browsed")) == (True, False, 1)
    assert cora.post(f"/admin/entries/{entry['id']}/tend/", {"verb": "retire", "version": 1}).status_code == 404
    assert cora.post("/admin/memory/?person=ben", {"text": "x", "kind": "fact"}).status_code == 403
    assert cora.post("/admin/memory/rhythm/?person=ben", {"review_days": 1}).status_code == 403
    assert acme.browser("adam").get("/admin/memory/?person=ben").status_code == 403


def test_a_keeper_sets_how_long_new_entries_last(acme, clock):
    acme.browser("omar").post(
        "/admin/memory/rhythm/?scope=agent/bot",
        {"review_days": 30, "lifetime_days": 7, "pass_days": 7, "cold_days": 90},
    )
    acme.bot.remember("agent/bot", "Scratch.")
    clock(days=8)
    assert (acme.bot.entries("agent/bot"), acme.scope("agent/bot").review_days) == ([], 30)


def test_a_moved_entry_stays_until_its_copy_is_live(acme):
    entry = acme.ben.remember(MINE, "Trusts send a deed.", tags=["kyc"], source="A private chat")
    assert "still needs a source, a corrected case" in Rows(acme, "ben", MINE, in_review=False).press(
        "move", entry, scope=KYC
    )
    (card,) = body_of(acme.asha.get("/cards"))["items"]
    card = body_of(acme.asha.edit(card, cases=[case("deed", question="What do trusts send?")], source="Policy 4"))
    assert len(acme.ben.entries(MINE)) == 1
    acme.decide(card)
    assert (acme.ben.entries(MINE), [(e["text"], e["tags"]) for e in acme.bot.entries()]) == (
        [],
        [(entry["text"], ["kyc"])],
    )
    body_of(acme.rolf.press("rollback", card))
    acme.tick()
    assert ([each["id"] for each in acme.ben.entries(MINE)], acme.bot.entries()) == ([entry["id"]], [])


def test_a_move_between_ones_own_scopes_is_at_once_and_never_gets_round_a_quarantine(acme):
    good, bad = (acme.omar.remember("user/omar", text) for text in ("The bot signs as Team.", "Bad."))
    body_of(acme.omar.post(f"/entries/{bad['id']}/quarantine", reason="Bad."))
    rows = Rows(acme, "omar", "user/omar", in_review=False)
    assert "Moved" in rows.press("move", good, scope="agent/bot")
    assert "in quarantine" in rows.press("move", bad, scope="agent/bot")
    assert ([e["text"] for e in acme.bot.entries("agent/bot")], acme.omar.entries("user/omar")) == ([good["text"]], [])


def imported_line(acme):
    acme.configure(require=[])
    acme.ben.upload({"MEMORY.md": "## Private: job hunt\n\n- Trusts send a deed.\n"}, MINE)
    (entry,) = acme.ben.entries(MINE)
    return entry, Rows(acme, "ben", MINE, in_review=False)


def the_card(acme):
    (card,) = body_of(acme.asha.get("/cards"))["items"]
    return acme.asha.card(card)


def test_a_move_shares_the_sentence_shown_as_the_kind_chosen_and_leaves_its_heading_behind(acme):
    entry, rows = imported_line(acme)
    assert "will get Trusts send a deed. Share its heading too, Private: job hunt" in rows.text
    rows.press("move", entry, scope=KYC, kind="rule")
    assert fields_of(rows.browser.get(rows.path))["kind"] == "rule"  # for moving it again
    assert "job hunt" not in str(acme.decide(the_card(acme)))
    (copy,) = acme.caller("bot", "scheduled").entries()
    assert (copy["text"], copy["kind"], copy["section"]) == (entry["text"], "rule", None)


def test_a_move_takes_the_heading_and_stays_hidden_from_scheduled_agents_if_its_owner_says_so(acme):
    entry, rows = imported_line(acme)
    rows.press("move", entry, scope=KYC, with_section="on", with_main_only="on")
    acme.decide(the_card(acme))
    assert [(each["section"], each["main_only"]) for each in acme.bot.entries()] == [("Private: job hunt", True)]


@pytest.mark.parametrize("worker_first", [True, False])
def test_correcting_a_moved_note_makes_its_card_stale_until_it_is_moved_again(acme, worker_first):
    entry, rows = imported_line(acme)
    rows.press("move", entry, scope=KYC)
    assert f"A card to move it to {KYC} is waiting" in rows.text
    body_of(acme.asha.approve(body_of(acme.asha.edit(the_card(acme), source="Policy 4"))))
    with nullcontext() if worker_first else patch("corrections.cards.lifecycle.jobs.enqueue"):
        assert "is out of date" in rows.press("edit", entry, text="Trusts send a signed deed.")
    acme.work()
    assert (the_card(acme)["state"], acme.bot.entries()) == ("stale", [])
    editor = text_of(rows.browser.get(f"/admin/cards/{the_card(acme)['id']}/edit/"))
    assert "can move it again" in editor
    assert "applies the card" not in editor

    rows.press("move", acme.ben.entry(entry), scope=KYC)
    assert "It stays pinned" in rows.press("pin", acme.ben.entry(entry))
    assert acme.decide(the_card(acme))["source"] == "Policy 4"
    assert ([each["text"] for each in acme.bot.entries()], acme.ben.entries(MINE)) == (
        ["Trusts send a signed deed."],
        [],
    )
    body_of(acme.rolf.press("rollback", the_card(acme)))
    acme.work()
    assert [each["id"] for each in acme.ben.entries(MINE)] == [entry["id"]]


def test_the_count_follows_each_press_and_every_retired_entry_can_be_reached(acme):
    entries = [acme.ben.remember(MINE, f"Note {number}.") for number in range(22)]
    rows = Rows(acme, "ben", MINE, in_review=False)
    assert "21 entries that agents" in rows.press("retire", entries[0])
    for entry in entries[1:21]:
        body_of(acme.ben.delete(f"/entries/{entry['id']}?version=1"))
    assert ("1 to 20 of 21 Older" in rows.text, "Note 0." in rows.text) == (True, False)
    assert "Note 0." in text_of(rows.browser.get("/admin/memory/?retired=2"))


def test_an_edit_of_a_note_retired_meanwhile_can_bring_it_back(acme):
    entry, rows = acme.ben.remember(MINE, "Tea."), Rows(acme, "ben", MINE, in_review=False)
    rows.press("retire", entry)
    assert "Green tea. Save, and bring it back" in rows.press("edit", entry, text="Green tea.")
    rows.press("edit", entry | {"version": 2}, text="Green tea.")
    assert [each["text"] for each in acme.ben.entries(MINE)] == ["Green tea."]


@pytest.mark.parametrize("layout", ["markdown", "claude-code", "json"])
def test_exporting_an_empty_scope_says_so(acme, layout):
    page = acme.browser("ben").get(f"/admin/export/?scope={MINE}&layout={layout}", follow=True)
    assert "has nothing to export" in text_of(page)
