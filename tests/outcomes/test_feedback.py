"""Feedback on answers, and what it says of a published card."""

import random

import pytest

from corrections.outcomes.rates import Counts, compare
from tests.console.forms import text_of
from tests.outcomes.test_impact import BANK, CHEQUE, LLP, ask
from tests.world import NEW, OLD, add, body_of, case, refused, replace, retire


def judge(world, good=0, bad=0, question=LLP):
    for outcome in ["good"] * good + ["bad"] * bad:
        body_of(world.bot.post("/feedback", manifest=ask(world, question)[0], outcome=outcome), 201)


def outcome(world, card):
    return body_of(world.asha.get(f"/cards/{card['id']}/outcome"))


def test_feedback_is_for_the_reader_and_a_later_one_replaces_the_earlier(acme):
    card = acme.publish(add(NEW))
    (manifest,) = ask(acme, LLP)
    refused(acme.asha.post("/feedback", manifest=manifest, outcome="bad"), 403, "not_reader")
    refused(acme.scribe.post("/feedback", manifest=manifest, outcome="bad"), 404, "not_found")
    for said in ("good", "bad"):
        body_of(acme.bot.post("/feedback", manifest=manifest, outcome=said, comment="Mail <b>a@corp.io</b>"), 201)
    none, one = {"good": 0, "bad": 0}, {"good": 0, "bad": 1}
    assert outcome(acme, card) == {"result": "too_few", "served": 1, "before": none, "after": one}
    page = acme.browser("asha").get(f"/admin/cards/{card['id']}/")
    assert "Too few to tell" in text_of(page)
    assert "Mail &lt;b&gt;[email]" in page.text


def test_a_card_that_helped_says_so_on_its_page_its_entrys_and_the_dashboard(acme):
    entry = acme.seed()
    acme.seed(BANK)
    acme.seed("Nobody asks about zebras.")
    judge(acme, good=1, bad=7)
    card = acme.publish(replace(entry, NEW))
    judge(acme, good=8)
    judge(acme, bad=3, question=CHEQUE)
    acme.work()
    counts = {"before": {"good": 1, "bad": 7}, "after": {"good": 8, "bad": 0}}
    assert outcome(acme, card) == {"result": "helped", "served": 8, **counts}
    asha = acme.browser("asha")
    for path in (f"/admin/cards/{card['id']}/", f"/admin/entries/{entry['id']}/"):
        assert "7 of 8 answers were bad: 88% (95% interval 53% to 98%)" in text_of(asha.get(path))
    dashboard = text_of(asha.get("/admin/dashboard/"))
    assert f"Rules that helped {NEW}Bad answers: 7 of 8 before, 0 of 8 after" in dashboard
    assert "never served Nobody asks about zebras. Queue" in dashboard


def test_a_new_entry_is_judged_on_the_kept_questions_that_would_have_got_it(acme):
    acme.configure(keep_questions_days=30)
    acme.seed(BANK)
    judge(acme, bad=7)
    judge(acme, good=2, question=CHEQUE)
    card = acme.publish(add(NEW))
    judge(acme, good=7)
    assert (outcome(acme, card)["before"], outcome(acme, card)["result"]) == ({"good": 0, "bad": 7}, "helped")


def test_a_card_that_hurt_goes_to_its_owner_with_rollback_one_click_away(acme):
    entry = acme.seed()
    judge(acme, good=8)
    card = acme.publish(replace(entry, NEW))
    judge(acme, bad=8)
    acme.tick()
    assert acme.notices("rolf", "more bad answers") == [
        "A published card in workflow/kyc has been followed by more bad answers. Keep it, or roll it back."
    ]
    rolf = acme.browser("rolf")
    assert f"in doubt: keep or roll back {NEW}" in text_of(rolf.get("/admin/"))
    assert "Roll it back now" in rolf.get(f"/admin/cards/{card['id']}/").text
    assert acme.bot.recall() == [NEW]  # no verdict rolls anything back

    rolf.post(f"/admin/cards/{card['id']}/keep/")
    judge(acme, bad=1)
    acme.tick()
    assert "in doubt" not in rolf.get("/admin/").text
    rolf.post(f"/admin/cards/{card['id']}/rollback/", {"reason": "It hurt."})
    assert acme.bot.recall() == [OLD]


def test_a_correction_counts_as_bad_and_sends_a_recent_card_to_its_owner(acme):
    card = acme.publish(add("An LLP has 14 days to provide its documents."))
    for text in ("thanks", "an LLP has 30 days to provide documents, not 14"):
        body_of(acme.bot.post("/corrections", text=text, manifest=ask(acme, LLP)[0]), 201)
    acme.work()
    assert outcome(acme, card)["after"] == {"good": 0, "bad": 1}
    assert acme.notices("rolf", "corrected again")


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ((0, 4), (50, 0), "too_few"),
        ((5, 5), (7, 3), "too_few"),
        ((24, 6), (25, 5), "no_change"),
        ((16, 24), (32, 8), "helped"),
    ],
)
def test_few_or_alike_answers_are_no_finding(before, after, result):
    assert compare(Counts(*before), Counts(*after)) == result


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_a_card_that_changes_nothing_is_seldom_called_anything_however_often_it_is_looked_at(rate):
    chance, called = random.Random(1), 0
    for _ in range(200):
        bad, later = sum(chance.random() < rate for _ in range(100)), 0
        for count in range(1, 300):
            later += chance.random() < rate
            if compare(Counts(100 - bad, bad), Counts(count - later, later)) in ("helped", "hurt"):
                called += 1
                break
    assert called <= 10


def test_a_comment_on_a_read_about_a_subject_is_theirs(acme):
    card = acme.publish(add(NEW))
    (manifest,) = ask(acme, LLP, **acme.consent("c-1"))
    body_of(acme.bot.post("/feedback", manifest=manifest, outcome="bad", comment="Nina Zebra is bankrupt."), 201)
    assert "Zebra" not in acme.browser("asha").get(f"/admin/cards/{card['id']}/").text
    assert body_of(acme.cora.post("/erasures", subject="c-1"))["counts"]["feedback"] == 1


def test_a_new_pinned_entry_is_not_blamed_for_every_context_that_holds_it(acme):
    card = acme.publish(add("Lockers open early.", pinned=True))
    body_of(acme.bot.post("/feedback", manifest=acme.bot.context(query=CHEQUE)["manifest"], outcome="bad"), 201)
    assert outcome(acme, card)["after"] == {"good": 0, "bad": 0}


def test_a_retirement_is_judged_by_the_kept_questions_that_used_to_get_the_entry(acme):
    acme.configure(keep_questions_days=30)
    entry = acme.seed()
    judge(acme, good=7)
    card = acme.publish(retire(entry), cases=[case("deed", type="not-icontains")])
    judge(acme, bad=7)
    acme.work()
    assert (outcome(acme, card)["result"], len(acme.notices("rolf", "more bad answers"))) == ("hurt", 1)
