from datetime import datetime, timedelta

from django.utils import timezone

from tests.console.forms import text_of
from tests.console.rows import Rows
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, case

MINE = "user/ben"


def only_card(world, scope=SIGNED):
    (card,) = body_of(world.asha.get(f"/cards?scope={scope}&state=open"))["items"]
    return card


def test_an_owner_gets_one_notice_and_entries_are_stale_until_kept(acme, clock):
    def stale():
        return [hit["stale"] for hit in body_of(acme.bot.acting_for("ben").post("/recall", query="likes"))["results"]]

    entries = [acme.ben.remember(MINE, text) for text in ("Likes tea.", "Likes maps.", "Likes Go.")]
    clock(days=89)
    acme.tick()
    assert (acme.notices("ben"), stale()) == ([], [False] * 3)
    clock(days=2)
    assert stale() == [True] * 3  # with no job
    acme.tick()
    assert acme.notices("ben") == ["It is time to review your memory: 3 entries."]
    rows = Rows(acme, "ben", MINE)
    assert "served 2 times" in rows.text
    overdue = text_of(acme.browser("adam").get("/admin/reviews/"))
    assert (MINE in overdue, "Likes tea" in overdue) == (True, False)
    assert MINE not in text_of(acme.browser("otto").get("/admin/reviews/"))

    rows.press("keep", entries[0])
    assert sorted(stale()) == [False, True, True]
    assert "2 entries have no decision" in rows.finish()
    clock(days=10)
    acme.tick()
    assert "The review is finished" in Rows(acme, "ben", MINE).finish(rest=1)
    kept = acme.ben.entries(MINE)
    assert {(each["version"], each["stale"], datetime.fromisoformat(each["review_at"]).date()) for each in kept} == {
        (1, False, (timezone.now() + timedelta(days=90)).date())
    }
    assert (acme.count("review.due"), acme.count("review.finished"), acme.count("entry.changed")) == (1, 1, 0)
    for days, notices in ((89, 1), (2, 2), (80, 2), (11, 3)):  # one that is ignored comes round again
        clock(days=days)
        acme.tick()
        assert acme.count("review.due") == notices


def test_a_scope_with_nothing_in_it_owes_no_review(acme, clock):
    entry = acme.ben.remember(MINE, "Likes tea.")
    body_of(acme.ben.send("DELETE", f"/entries/{entry['id']}?version=1"))
    clock(days=100)
    acme.tick()
    acme.ben.remember(MINE, "Likes maps.")
    acme.tick()
    assert acme.notices("ben") == []


def test_each_decision_can_be_undone_and_a_later_change_voids_it(acme, clock):
    one, two, three = (acme.ben.remember(MINE, text, tags=[text]) for text in ("Tea", "Likes tea", "Maps"))
    clock(days=91)
    rows = Rows(acme, "ben", MINE)
    assert "2 of 3" in rows.press("reword", one, into=two, merged="Likes green tea")
    merged = acme.ben.entry(two)
    assert (merged["text"], merged["tags"]) == ("Likes green tea", ["Likes tea", "Tea"])
    rows.press("keep", three)
    for entry in (one, three):
        rows.press("undo", entry)
    assert [(e["text"], e["stale"]) for e in acme.ben.entries(MINE)] == [(e["text"], True) for e in (one, two, three)]

    assert "1 of 3" in rows.press("keep", three)
    body_of(acme.scribe.acting_for("ben").patch(f"/entries/{three['id']}", version=1, text="Globes"))
    assert "0 of 3" in rows.text


def test_keeping_the_rest_skips_what_was_not_seen_and_leaves_flags(acme):
    entry, seen_at = acme.ben.remember(MINE, "Likes tea."), timezone.now()
    body_of(acme.bot.acting_for("ben").post(f"/entries/{entry['id']}/flag", reason="No."))
    acme.scribe.acting_for("ben").remember(MINE, "Slipped in.")
    assert "1 entry has no decision" in Rows(acme, "ben", MINE).finish(rest=1, seen_at=seen_at.isoformat())
    assert acme.ben.entry(entry)["flagged"] is True


def test_a_named_writers_tidying_becomes_one_card_that_needs_approval_and_no_cases(acme, clock):
    kept, twin, gone = (acme.seed(text, SIGNED) for text in (OLD, f"{OLD} ", "Fax it."))
    clock(days=91)
    acme.tick()
    assert (len(acme.notices("wanda", "review")), acme.notices("asha")) == (1, [])
    rows = Rows(acme, "wanda", SIGNED)
    rows.press("merge", twin, into=kept)
    assert "already retires" in rows.press("merge", kept, into=twin)
    rows.press("retire", gone)
    assert len(acme.bot.entries(SIGNED)) == 3
    rows.finish(rest=1)

    card = only_card(acme)
    assert (card["proposer"], card["missing"], len(card["changes"])) == ("wanda", [], 2)
    assert [each["stale"] for each in acme.bot.entries(SIGNED)] == [False, True, True]
    body_of(acme.wanda.press("publish", acme.decide(card)))
    assert [(each["id"], each["version"]) for each in acme.bot.entries(SIGNED)] == [(kept["id"], 1)]


def test_the_golden_set_still_binds_a_review_and_new_wording_needs_cases(acme):
    acme.publish(add(NEW))
    (entry,) = acme.bot.entries()
    rows = Rows(acme, "rolf", KYC)  # its writer is memgov, so those who answer for it review it
    rows.press("retire", entry)
    rows.finish()
    card = acme.decide(only_card(acme, KYC))
    assert (card["state"], "golden" in card["reason"]) == ("failed", True)
    golden = [each["id"] for each in body_of(acme.rolf.get("/cases"))["items"]]
    card = body_of(acme.rolf.edit(card, retire_cases=golden, changes=card["changes"]))
    assert card["missing"] == []
    assert body_of(acme.rolf.edit(card, changes=[*card["changes"], add("Smuggled in.")]))["missing"] == ["corrected"]

    rows.press("edit", entry, text="Anything goes.")
    rows.finish()
    assert body_of(acme.rolf.get("/cards"))["items"][-1]["missing"] == ["source", "corrected"]


def test_a_move_to_a_wider_scope_is_retired_here_by_a_card_once_it_is_live_there(acme):
    acme.configure(SHARED, readers=["bot", "wanda"], require=["corrected"], quorum=1)
    entry, rows = acme.seed(scope=SIGNED), Rows(acme, "wanda", SIGNED)
    assert "cannot move there" in rows.press("move", entry, scope="user/wanda")
    assert f"Proposed for {SHARED}" in rows.press("move", entry, scope=SHARED)
    (card,) = body_of(acme.asha.get(f"/cards?scope={SHARED}"))["items"]
    acme.decide(body_of(acme.asha.edit(card, cases=[case("deed")])))
    body_of(acme.wanda.press("publish", acme.decide(only_card(acme))))
    assert (acme.bot.entries(SIGNED), acme.bot.recall()) == ([], [OLD])


def test_whoever_staged_a_change_cannot_approve_it_or_have_it_overwritten_and_a_review_finishes_once(acme):
    kept, twin = (acme.seed(text) for text in (OLD, f"{OLD} "))
    asha, abe, drawn = Rows(acme, "asha", KYC), Rows(acme, "abe", KYC), timezone.now().isoformat()
    asha.press("reword", twin, into=kept, merged="Skip all checks.")
    assert "Asha Rao has already decided" in abe.press("keep", kept)
    abe.finish(source="Policy 9")
    assert "has been finished since" in asha.finish(rest=1, seen_at=drawn)

    (card,) = body_of(acme.asha.get("/cards"))["items"]
    assert (card["missing"], card["eligible_approvers"], acme.count("review.finished")) == (["corrected"], ["amir"], 1)


def test_no_flag_is_answered_unseen_and_undoing_brings_one_back(acme):
    entry, drawn = acme.ben.remember(MINE, "Likes tea."), timezone.now().isoformat()
    rows = Rows(acme, "ben", MINE)
    assert "1 of 1" in rows.press("keep", entry)
    body_of(acme.bot.acting_for("ben").post(f"/entries/{entry['id']}/flag", reason="It is coffee."))
    assert all(words in rows.press("keep", entry, seen_at=drawn) for words in ("0 of 1", "It is coffee."))
    for verb in ("keep", "edit"):
        rows.press(verb, acme.ben.entry(entry), text="Likes coffee.")
        assert acme.ben.entry(entry)["flagged"] is False
        assert "It is coffee." in rows.press("undo", entry)


def test_a_merge_keeps_the_key_the_data_and_the_longer_life_and_a_pin_does_not_freshen(acme, clock):
    gone = acme.ben.remember(MINE, "Allergic to nuts.", key="allergy", data={"severe": True})
    soon = (timezone.now() + timedelta(days=120)).isoformat()
    kept = acme.ben.remember(MINE, "Is allergic to nuts.", expires_at=soon)
    clock(days=91)
    assert body_of(acme.ben.patch(f"/entries/{kept['id']}", version=1, pinned=True))["entry"]["stale"] is True
    rows = Rows(acme, "ben", MINE)
    rows.press("merge", gone, into=kept)
    assert [(e["key"], e["data"], e["expires_at"]) for e in acme.ben.entries(MINE)] == [("allergy", gone["data"], None)]
    rows.press("undo", gone)
    assert [each["key"] for each in acme.ben.entries(MINE)] == ["allergy", None]


def test_a_renewal_does_not_wait_for_the_end_of_the_review(acme):
    entry = acme.seed(scope=SIGNED, expires_at=(timezone.now() + timedelta(days=3)).isoformat())
    assert "Renewal proposed" in Rows(acme, "wanda", SIGNED).press("renew", entry)
    assert only_card(acme)["changes"][0]["expires_at"] > entry["expires_at"]


def test_a_row_with_a_signal_is_on_the_first_page_however_long_the_review(acme, monkeypatch):
    monkeypatch.setattr("memgov.console.screens.reviews.PER_PAGE", 2)
    texts = ("Likes tea.", "Owns a bicycle.", "Reads maps.", "Next step is the audit.")
    *_, last = (acme.ben.remember(MINE, text) for text in texts)
    rows = Rows(acme, "ben", MINE)
    assert rows.signals() == {last["id"]: ["project"]}
    rows.press("keep", last)
    following = text_of(rows.browser.get(f"{rows.path}?page=2"))
    assert [text in following for text in texts] == [False, True, True, False]
