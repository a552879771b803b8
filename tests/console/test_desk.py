"""Working the queue."""

import html
import re
from datetime import timedelta

import time_machine
from django.utils import timezone

from memgov.store.models import Scope
from tests.console.forms import submit, text_of
from tests.world import KYC, NEW, OLD, SHARED, add, body_of, case, refused, replace

TRUST = "A trust must provide its trust deed and a list of trustees."


def path_of(card, then=""):
    return f"/admin/cards/{card['id']}/{then}"


def queue(browser):
    return [[str(card.id) for card in group] for group in browser.get("/admin/").context["groups"]]


def golden_path(world):
    with world.inside():
        return f"/admin/golden/{Scope.objects.get(name='kyc').id}/"


def test_the_queue_goes_by_reach_then_age_and_groups_cards_that_touch_one_entry(acme, model):
    entry = acme.seed()
    own = acme.bot.acting_for("asha").propose(add("Tea."), scope="user/asha")
    first, other = acme.bot.propose(replace(entry, "An LLP needs a seal.")), acme.bot.propose(add("Parking is free."))
    rival, wide = acme.bot.propose(add(NEW)), acme.bot.propose(add("Be kind."), scope=SHARED)
    assert queue(acme.browser("asha")) == [
        [card["id"] for card in group] for group in ([wide], [first, rival], [other], [own])
    ]


def test_approve_and_next_skips_what_a_colleague_has_claimed_until_the_claim_lapses(acme):
    one, two, three = (acme.bot.propose(add(text)) for text in ("Tea is at four.", "Parking is free.", "Be kind."))
    asha = acme.browser("asha")
    acme.browser("abe").post(path_of(two, "claim/"))
    assert "claimed by abe" in text_of(asha.get("/admin/"))
    assert asha.post(path_of(one, "approve/"), {"revision": 1, "next": 1})["Location"] == path_of(three)
    assert asha.post(path_of(three, "reject/"), {"reason": "No.", "next": 1})["Location"] == "/admin/"
    with time_machine.travel(timezone.now() + timedelta(hours=3)):
        assert acme.asha.card(two)["claimed_by"] is None


def test_a_refused_approval_stays_on_its_card(acme):
    card = acme.bot.propose(add(NEW), source=None)
    acme.bot.propose(add("Be kind."))
    assert acme.browser("asha").post(path_of(card, "approve/"), {"revision": 1, "next": 1})["Location"] == path_of(card)


def test_bulk_reject_goes_on_past_a_card_that_was_just_decided(acme):
    cards = [acme.bot.propose(add(text)) for text in ("Tea is at four.", "Parking is free.", "Be kind.", "Be brief.")]
    acme.decide(cards[0])
    page = text_of(
        acme.browser("abe").post(
            "/admin/reject/", {"card": [card["id"] for card in cards[:3]], "reason": "Noise."}, follow=True
        )
    )
    assert "Rejected 2 cards" in page
    assert "The card is published" in page
    assert [acme.bot.card(card)["reason"] for card in cards] == [None, "Noise.", "Noise.", None]


def test_a_card_that_is_sent_back_waits_for_its_proposer_and_then_returns(acme):
    card = acme.bot.acting_for("ben").propose(add(NEW))
    asha, ben = acme.browser("asha"), acme.browser("ben")
    asha.post(path_of(card, "send_back/"), {"reason": "Which section?"})
    seen = acme.bot.card(card)
    assert (seen["state"], seen["missing"], seen["reason"]) == ("incomplete", ["reply"], "Which section?")
    assert (queue(asha), queue(ben)) == ([], [[card["id"]]])
    refused(acme.abe.press("approve", card), 409, "card_incomplete")
    back = body_of(acme.bot.edit(card, source="Policy 4.2.1"))
    assert (back["state"], back["comments"][0]["text"], queue(asha)) == ("open", "Which section?", [[card["id"]]])


def test_a_comment_keeps_approvals_and_reaches_the_proposer(acme):
    acme.configure(quorum=2)
    card = acme.decide(acme.ben.propose(add(NEW)))
    acme.browser("abe").post(path_of(card, "comment/"), {"text": "Is this current?"})
    seen = acme.ben.card(card)
    assert (seen["approvals"], seen["comments"][0]["author"]) == (["asha"], "abe")
    assert "abe commented" in text_of(acme.browser("ben").get("/admin/inbox/"))


def test_a_reviewer_narrows_or_widens_the_scope_on_the_card_page(acme):
    card, asha = acme.bot.acting_for("ben").propose(add(NEW)), acme.browser("asha")
    submit(asha, path_of(card), {"scope": SHARED}, path_of(card, "move/"))
    assert acme.bot.card(card)["scope"] == SHARED
    assert submit(asha, path_of(card), {"scope": "user/ben"}, path_of(card, "move/"))["Location"] == "/admin/"
    assert queue(acme.browser("ben")) == [[card["id"]]]


def test_the_card_shows_the_read_behind_it_without_private_entries(acme):
    entry, bot = acme.seed(), acme.bot.acting_for("ben")
    acme.ben.remember("user/ben", "PRIVATE LLP note.")
    card = bot.propose(replace(entry, NEW), manifest=body_of(bot.post("/recall", query="LLP"))["manifest"])
    page = text_of(acme.browser("asha").get(path_of(card)))
    assert f"1 more from scopes that you do not read: {OLD} (version 1) ← this card changes it" in page
    assert "PRIVATE" not in page


def test_a_drafted_case_protects_a_neighbour_and_bars_nobody(acme, model):
    acme.seed(TRUST)
    card, asha = acme.bot.propose(replace(acme.seed(), NEW)), acme.browser("asha")
    (draft,) = re.findall(r'name="case" value="([^"]+)"', asha.get(path_of(card)).content.decode())
    asha.post(path_of(card, "add_case/"), {"revision": 1, "case": html.unescape(draft)})
    assert b'name="case"' not in asha.get(path_of(card)).content
    card = acme.decide(acme.asha.card(card))
    assert [(each["kind"], each["before"], each["after"]) for each in card["replay"]["results"]][1] == (
        "known_good",
        True,
        True,
    )
    assert acme.decide(acme.bot.propose(replace(acme.bot.entries()[0], "Trusts send nothing.")))["state"] == "failed"


def test_a_card_copies_as_nine_fields_of_markdown_that_its_text_cannot_break_out_of(acme):
    card = acme.bot.propose(replace(acme.seed(), "Use\n```\n# this"), correction="See [x](y) <b> @all\n# Hi")
    text = acme.browser("asha").get(path_of(card, "markdown/")).content.decode()
    assert f"````diff\n- {OLD}\n+ Use\n+ ```\n+ # this\n````" in text
    assert r"1. **Correction:** See \[x\](y) \<b\> \@all \# Hi" in text
    assert re.findall(r"^(\d)\. \*\*", text, re.MULTILINE) == list("123456789")


def test_the_dashboard_counts_the_queue_decisions_failures_and_rollbacks(acme):
    with time_machine.travel(timezone.now() - timedelta(days=5)):
        slow, _ = acme.bot.propose(add("Tea is at four.")), acme.bot.propose(add("Parking is free."))
    body_of(acme.rolf.press("rollback", acme.decide(slow)))
    acme.decide(acme.bot.propose(add(NEW), cases=[case("never said")]))
    acme.bot.acting_for("asha").propose(add("Tea."), scope="user/asha")
    charts = acme.browser("asha").get("/admin/dashboard/").context["charts"]
    assert [chart["figure"] for chart in charts] == [2, "5 days", "5 days", 1, 1]
    assert [value for _, value, _ in charts[0]["bars"][-7:]] == [0, 2, 2, 2, 2, 2, 2]
    assert [value for _, value, _ in charts[1]["bars"]] == [1, 0, 1, 0, 0]
    assert acme.browser("otto").get("/admin/dashboard/").context["charts"][0]["figure"] == 0


def test_the_golden_set_page_shows_what_is_uncovered_and_adds_and_retires_cases_by_card(acme):
    first = acme.publish(add(OLD))["cases"][0]["id"]
    trust, ben = acme.seed(TRUST), acme.browser("ben")
    assert [entry.text for entry in ben.get(golden_path(acme)).context["uncovered"]] == [TRUST]
    submit(ben, f"/admin/cards/new/?scope={KYC}&cases&cover={trust['id']}&retire={first}", {"source": "Policy 4.5"})
    card = acme.decide(body_of(acme.ben.get("/cards"))["items"][0])
    assert (card["state"], card["changes"]) == ("published", [])
    assert [entry.text for entry in ben.get(golden_path(acme)).context["uncovered"]] == [OLD]


def test_the_golden_set_is_run_on_demand_with_the_scopes_runner(acme, peer):
    acme.publish(add(OLD))
    peer.reply = lambda call: {"answer": "I have forgotten."}
    acme.configure(replay={"runner": "http", "url": peer.url})
    asha = acme.browser("asha")
    assert "Running" in text_of(asha.post(golden_path(acme) + "run/", follow=True))
    acme.work()
    page = text_of(asha.get(golden_path(acme)))
    assert "0 of 1 golden cases pass" in page
    assert "I have forgotten." in page


def test_an_admin_sets_a_scopes_runner_and_sees_its_secret(acme):
    admin, path = acme.browser("adam"), golden_path(acme).replace("golden", "scopes")
    assert "needs the url" in text_of(submit(admin, path, {"runner": "http"}))
    submit(admin, path, {"runner": "http", "url": "https://agent.example.com/replay", "repeats": 3})
    assert "whsec_" in text_of(admin.get(path))
    assert acme.events("scope.weakened")[0].details["after"] == {
        "replay": {"runner": "http", "url": "agent.example.com", "repeats": 3}
    }


def test_and_next_keeps_the_order_that_the_queue_showed_past_a_group(acme):
    entry, asha = acme.seed(), acme.browser("asha")
    changes = [replace(entry, NEW), add("Tea is at four."), replace(entry, f"{NEW} Signed."), add("Be kind.")]
    a, b, c, d = map(acme.bot.propose, changes)
    opened = [asha.post(path_of(each, "reject/"), {"reason": "No.", "next": 1})["Location"] for each in (a, c, b)]
    assert opened == [path_of(c), path_of(b), path_of(d)]


def test_approving_and_going_on_warns_of_a_failing_preview(acme):
    card = acme.bot.propose(add(NEW), cases=[case("never said")])
    acme.work()
    reply = acme.browser("asha").post(path_of(card, "approve/"), {"revision": 1, "next": 1}, follow=True)
    assert "preview fails" in text_of(reply)


def test_a_card_from_a_subjects_session_says_so_and_is_in_their_export(acme):
    acme.consent("c-1")
    session, asha = acme.bot.session(subject="c-1").split("/")[-1], acme.browser("asha")
    cards = acme.bot.propose(add("Farida exports spice."), session=session), acme.bot.propose(add(NEW))
    assert ["about a customer" in text_of(asha.get(path_of(each))) for each in cards] == [True, False]
    (exported,) = body_of(acme.cora.get("/subjects/c-1/export"))["cards"]
    assert exported["revisions"][0]["changes"][0]["text"] == "Farida exports spice."


def test_an_agents_name_is_not_taken_for_a_persons(acme):
    acme.fleet["agents"][0]["name"] = "Merchant assistant"
    acme.apply()
    assert acme.bot.propose(add("Merchant support opens at nine."))["flags"] == []
