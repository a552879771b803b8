"""Two people work on one card at once, and neither loses anything or is recorded as doing what they did not."""

import pytest
from django.urls import reverse

from tests.console.forms import fields_of, submit, text_of
from tests.console.test_cards import path_of
from tests.world import KYC, NEW, OLD, add, body_of, case, replace

MARCH = "2020-03-02T00:00:00Z"
MENDED = "An LLP must provide its signed LLP agreement."


def editor(world, card, handle="ben"):
    """Opens the editor, and returns a function that types over its fields and saves, as the browser would."""
    browser, path = world.browser(handle), path_of(card, "edit/")
    fields = fields_of(browser.get(path))

    def save(**typed):
        reply = browser.post(path, fields | typed)
        if reply.status_code == 200:
            fields.update(fields_of(reply))
        return reply

    return save


def test_an_edit_made_meanwhile_is_shown_and_the_next_save_keeps_both(acme):
    card = acme.ben.propose(add(NEW), cases=[case("LLP")])
    save = editor(acme, card)
    body_of(acme.asha.edit(card, cases=[case("LLP"), case("agreement", question="What is signed?")], source="Hers"))
    page = text_of(save(**{"changes-0-text": MENDED, "cases-0-must_say": "signed"}))
    assert "Not saved yet: Asha Rao edited the card" in page
    assert "when asked “What is signed?”" in page
    assert "You both changed" not in page
    assert acme.ben.card(card)["revision"] == 2
    assert save().status_code == 302
    after = acme.ben.card(card)
    assert (after["changes"], after["source"]) == ([add(MENDED)], "Hers")
    assert [each["assert"][0]["value"] for each in after["cases"]] == ["signed", "agreement"]


def test_a_further_edit_made_meanwhile_is_shown_too(acme):
    card = acme.ben.propose(add(NEW))
    save = editor(acme, card)
    card = body_of(acme.asha.edit(card, source="Hers"))
    save(correction="Mine")
    body_of(acme.abe.edit(card, source="His"))
    assert "Asha Rao and abe edited the card" in text_of(save())
    save()
    assert [acme.ben.card(card)[name] for name in ("source", "correction")] == ["His", "Mine"]


def test_where_both_changed_the_same_thing_the_editor_says_whose_will_stand(acme):
    card = acme.ben.propose(add(NEW), add("Tea is at four."))
    save = editor(acme, card)
    body_of(acme.asha.edit(card, source="Hers", changes=[add(f"{NEW} Stamped.", tags=["llp"])]))
    assert "You both changed the source and change 1." in text_of(save(**{"source": "His", "changes-0-text": MENDED}))
    save()
    after = acme.ben.card(card)
    assert (after["source"], after["changes"]) == ("His", [add(MENDED, tags=["llp"])])


def test_a_rewording_is_laid_over_a_reviewers_choice_of_the_entry_to_replace(acme):
    entry, card = acme.seed(), acme.ben.propose(add(NEW))
    save = editor(acme, card)
    body_of(acme.asha.edit(card, changes=[replace(entry, NEW)]))
    save(**{"changes-0-text": MENDED})
    save()
    assert acme.ben.card(card)["changes"] == [replace(entry, MENDED)]


def test_saving_a_card_that_was_rejected_meanwhile_keeps_the_text_and_says_who_rejected_it(acme):
    card = acme.ben.propose(add(NEW))
    save = editor(acme, card)
    body_of(acme.asha.press("reject", card))
    reply = save(**{"changes-0-text": MENDED})
    assert "Rejected by Asha Rao: Because." in text_of(reply)
    assert fields_of(reply)["changes-0-text"] == MENDED
    body_of(acme.ben.press("reopen", card))
    save()
    save()
    assert acme.ben.card(card)["changes"] == [add(MENDED)]


def test_an_entry_that_changes_while_a_card_is_written_is_shown_and_the_next_try_works(acme):
    entry, ben = acme.seed(), acme.browser("ben")
    path = f"/admin/cards/new/?entry={entry['id']}"
    drawn = fields_of(ben.get(path)) | {"changes-0-text": MENDED}
    acme.publish(replace(entry, NEW))
    reply = ben.post(path, drawn)
    assert f"This entry changed while you were typing, and now says “{NEW}”" in text_of(reply)
    ben.post(path, fields_of(reply))
    assert body_of(acme.ben.get("/cards"))["items"][0]["changes"] == [replace(entry, MENDED, version=2)]


def test_a_suggestion_that_was_reworded_meanwhile_is_not_declined(acme):
    bot = acme.bot.acting_for("ben")
    card = bot.propose(add("Likes tea."), scope="user/ben")
    body_of(bot.edit(card, changes=[add("Likes coffee.")]))
    ben = acme.browser("ben")
    reply = ben.post(reverse("admin:suggestion_answer", args=[card["id"]]), {"verb": "decline", "revision": 1})
    assert (reply.status_code, acme.ben.card(card)["state"]) == (302, "open")


def test_completing_a_card_that_was_edited_meanwhile_keeps_both_peoples_evidence(acme):
    card, abe = acme.bot.propose(add(NEW), source=None, cases=[]), acme.browser("abe")
    drawn = fields_of(abe.get(path_of(card))) | {"corrected-question": "What is sent?", "corrected-must_say": "LLP"}
    body_of(acme.asha.edit(card, source="Hers"))
    reply = abe.post(path_of(card, "complete/"), drawn)
    assert "Asha Rao edited the card while you were typing" in text_of(reply)
    abe.post(path_of(card, "complete/"), fields_of(reply))
    after = acme.bot.card(card)
    assert (after["state"], after["source"], after["cases"][0]["question"]) == ("open", "Hers", "What is sent?")


@pytest.mark.parametrize(("verb", "handle"), [("reject", "asha"), ("send_back", "asha"), ("withdraw", "ben")])
def test_a_revision_that_was_never_seen_is_not_closed_or_sent_back(acme, verb, handle):
    card, browser = acme.ben.propose(add(NEW)), acme.browser(handle)
    form = browser.get(path_of(card)).content.decode().split(f"/{verb}/")[1].split("</form>")[0]
    assert 'name="revision" value="1"' in form
    body_of(acme.abe.edit(card, changes=[add(MENDED)]))
    reply = browser.post(path_of(card, f"{verb}/"), {"revision": 1, "reason": "No."}, follow=True)
    assert "abe edited it last" in text_of(reply)
    assert acme.ben.card(card)["state"] == "open"


def test_the_page_says_who_rejected_a_card(acme):
    card = body_of(acme.asha.press("reject", acme.ben.propose(add(NEW))))
    assert "Rejected by Asha Rao: Because." in text_of(acme.browser("ben").get(path_of(card)))


def test_a_stale_card_that_is_sent_back_reaches_its_proposer_and_the_editor_says_why(acme):
    entry, ben = acme.seed(), acme.browser("ben")
    card = acme.ben.propose(replace(entry, MENDED))
    acme.publish(replace(entry, NEW))
    acme.browser("asha").post(path_of(card, "send_back/"), {"reason": "Is this still needed?"})
    assert len(acme.notices("ben", "was sent back")) == 1
    queue = ben.get("/admin/").context
    assert ([str(each.id) for (each,) in queue["groups"]], list(queue["blocked"])) == ([card["id"]], [])
    for then in ("", "edit/"):
        assert "Sent back by Asha Rao: Is this still needed?" in text_of(ben.get(path_of(card, then)))
    submit(ben, path_of(card, "edit/"), {})
    assert acme.ben.card(card)["state"] == "open"


def test_a_reviewer_is_shown_all_that_changed_since_the_revision_that_she_sent_back(acme):
    card, asha = acme.ben.propose(add(NEW)), acme.browser("asha")
    asha.post(path_of(card, "send_back/"), {"reason": "Signed?"})
    body_of(acme.ben.edit(body_of(acme.ben.edit(card, changes=[add(MENDED)])), source="Policy 5"))
    reply = asha.get(path_of(card))
    assert "What ben changed since revision 1" in text_of(reply)
    assert b"its <ins>signed</ins> LLP" in reply.content
    assert b"Policy <ins>5</ins>" in reply.content


def test_what_a_card_said_in_a_persons_own_scope_is_not_shown_once_it_has_moved(acme):
    card = acme.bot.acting_for("ben").propose(add("PRIVATE wording."), scope="user/ben", cases=[])
    body_of(acme.ben.edit(card, scope=KYC, changes=[add(NEW)]))
    assert "PRIVATE" not in text_of(acme.browser("asha").get(path_of(card)))


def test_a_full_stop_added_to_a_source_leaves_the_check_with_whoever_made_it(acme):
    card = acme.ben.propose(add(NEW), checked_at=MARCH)
    submit(acme.browser("asha"), path_of(card, "edit/"), {"source": "Policy 4.2."})
    receipt = acme.decide(acme.asha.card(card))["receipt"]
    assert (receipt["source"], receipt["checked_by"], receipt["checked_at"]) == ("Policy 4.2.", "ben", MARCH)


def test_another_persons_new_source_is_not_marked_as_checked_until_they_give_a_date(acme):
    card, asha = acme.ben.propose(add(NEW), checked_at=MARCH), acme.browser("asha")
    reply = submit(asha, path_of(card, "edit/"), {"source": "Policy 42"})
    assert "ben checked the earlier source" in text_of(asha.get(reply["Location"]))
    assert acme.asha.card(card)["checked_at"] is None
    submit(asha, path_of(card, "edit/"), {"checked_at": "2020-03-02"})
    receipt = acme.decide(acme.asha.card(card))["receipt"]
    assert (receipt["checked_by"], receipt["checked_at"]) == ("asha", MARCH)


def test_a_repeat_that_brings_the_source_does_not_take_over_the_first_proposers_date(acme):
    card = acme.ben.propose(add(NEW), source=None, checked_at=MARCH)
    acme.bot.post("/cards", scope=KYC, changes=[add(NEW)], source="Policy 4.2")
    assert [acme.ben.card(card)[name] for name in ("source", "checked_at")] == ["Policy 4.2", None]


@pytest.mark.parametrize(("chosen", "kind"), [("fact", "rule"), ("preference", "preference")])
def test_replacing_an_entry_instead_keeps_what_nobody_chose_to_change(acme, chosen, kind):
    entry = acme.seed(OLD, kind="rule", key="llp", pinned=True, tags=["kyc"])
    card = acme.ben.propose(add(NEW, kind=chosen, key="llp", pinned=False, tags=[]))
    acme.browser("asha").post(path_of(card, "supersede/"), {"revision": 1, "entry": entry["id"]})
    assert acme.decide(acme.asha.card(card))["state"] == "published"
    (after,) = acme.bot.entries()
    assert [after[name] for name in ("text", "kind", "pinned", "tags")] == [NEW, kind, True, ["kyc"]]
