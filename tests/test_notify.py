"""The inbox, email and webhooks."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from standardwebhooks import Webhook

from corrections.tasks.daily import queue_daily_work
from memgov.core import jobs
from memgov.core.models import Job
from memgov.notify.models import Notice
from memgov.notify.webhooks import send_webhook
from tests.console.forms import text_of
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, replace


def unread(world, handle):
    with world.inside():
        return [
            each.message
            for each in Notice.objects.filter(recipient__handle=handle, read_at=None).order_by("created_at")
        ]


def morning(world, days_later):
    """Beat ticks twice on that day."""
    with time_machine.travel((timezone.localtime() + timedelta(days=days_later)).replace(hour=23, minute=59)):
        for _ in range(2):
            with world.inside():
                queue_daily_work()
            world.work()


@pytest.fixture
def outbox(acme, settings, mailoutbox):
    settings.MEMGOV_EMAIL_ON = True
    acme.fleet["people"][0]["email"] = "asha@example.com"
    acme.apply()
    return mailoutbox


def test_a_notice_goes_to_whoever_is_next_and_clears_when_the_card_moves_on(acme):
    card = acme.bot.acting_for("ben").propose(add(NEW), scope=SIGNED)
    assert unread(acme, "abe") == [f"A card in {SIGNED} is waiting for your approval."]
    acme.decide(card)
    assert (unread(acme, "abe"), len(unread(acme, "wanda"))) == ([], 1)
    body_of(acme.wanda.press("publish", card))
    assert (unread(acme, "wanda"), unread(acme, "ben")) == ([], [f"A card in {SIGNED} was published."])
    ben = acme.browser("ben")
    assert "was published" in text_of(ben.get("/admin/inbox/"))
    ben.get(f"/admin/cards/{card['id']}/")
    assert unread(acme, "ben") == []


def test_five_old_rewordings_are_grouped_reminded_of_and_go_stale_together(acme, outbox):
    entry = acme.seed()
    with time_machine.travel(timezone.now() - timedelta(days=8)):
        cards = [acme.bot.propose(replace(entry, f"{NEW} MARKER {number}.")) for number in range(5)]
    assert "5 cards touch one entry" in text_of(acme.browser("asha").get("/admin/"))
    morning(acme, 0)
    (digest,) = outbox
    assert (digest.to, digest.subject) == (["asha@example.com"], "memgov: your daily digest (5 waiting)")
    assert f"Reminder, after 8 days: A card in {KYC} is waiting for your approval. (5 like this)" in digest.body
    assert "MARKER" not in digest.body
    acme.publish(replace(entry, NEW))
    assert {acme.asha.press("approve", card).json()["state"] for card in cards} == {"stale"}


def test_failed_and_stale_cards_are_reminded_of_every_few_days_not_daily(acme, outbox):
    entry = acme.seed()
    acme.bot.propose(replace(entry, "An LLP needs a seal."))
    acme.publish(replace(entry, NEW))
    acme.decide(acme.bot.propose(add("Tea is at four."), cases=[case("never said")]))
    for days in (1, 4, 5, 8):
        morning(acme, days)
    assert [mail.body.count("Reminder") for mail in outbox] == [0, 2, 0, 2]
    assert "failed its replay" in outbox[1].body
    assert "is stale" in outbox[1].body


def test_a_quiet_day_sends_no_email_and_urgent_news_goes_at_once(acme, outbox):
    morning(acme, 0)
    assert outbox == []
    acme.configure(require=[])
    acme.work()
    assert ["weakened the policy" in mail.body for mail in outbox] == [True]


def subscribe(world, peer):
    admin = world.browser("adam")
    admin.post("/admin/webhooks/", {"url": f"{peer.url}/hook"})
    return admin, admin.get("/admin/webhooks/").context["webhooks"][0]["secret"]


def test_webhooks_are_signed_and_carry_no_memory_text(acme, peer, settings):
    _, secret = subscribe(acme, peer)
    card = acme.publish(add("MARKER"), source="MARKER", correction="MARKER")
    body_of(acme.rolf.post(f"/entries/{acme.bot.entries()[0]['id']}/quarantine", reason="MARKER"))
    body_of(acme.rolf.press("rollback", card, reason="MARKER"))
    acme.work()
    events = [Webhook(secret).verify(body, headers) for _, headers, body in peer.calls]
    expected = [
        "webhook.added",
        "card.open",
        "card.approved",
        "card.published",
        "entry.quarantined",
        "card.rolled_back",
    ]
    assert [event["type"] for event in events] == expected
    assert events[3]["data"] == {"card": card["id"], "scope": KYC, "revision": 1}
    assert events[3]["text"] == f"memgov: card published in `{KYC}`. {settings.MEMGOV_URL}/admin/cards/{card['id']}/"
    assert all(event["text"].startswith("memgov: ") for event in events)
    assert "MARKER" not in str(peer.calls)


def test_a_webhook_is_tried_again_later_under_the_same_id(acme, peer):
    peer.reply = lambda call: 503 if len(peer.calls) < 3 else {}
    admin, _ = subscribe(acme, peer)
    with acme.inside():
        job = Job.objects.get(name="webhooks.deliver")
    for _ in range(2):
        jobs.run(acme.id, job.id)
    assert len(peer.calls) == 1
    assert "Failing webhook.added" in text_of(admin.get("/admin/webhooks/"))
    acme.work()
    assert (len(peer.calls), len({headers["webhook-id"] for _, headers, _ in peer.calls})) == (3, 1)
    assert "Delivered webhook.added" in text_of(admin.get("/admin/webhooks/"))


def test_failed_deliveries_are_counted_explained_and_tried_again_on_request(acme, peer):
    peer.reply = lambda call: 503
    admin, _ = subscribe(acme, peer)

    def run_what_is_due():
        with acme.inside():
            ids = list(Job.objects.values_list("id", flat=True))
        for each in ids:
            jobs.run(acme.id, each)

    run_what_is_due()
    peer.reply = lambda call: 503 if call["type"] == "webhook.added" else {}
    with acme.inside():
        job = Job.objects.get()
        for _ in range(6):
            send_webhook("review.due", scope=KYC)
    run_what_is_due()
    shown, listed = text_of(admin.get("/admin/webhooks/")), text_of(admin.get("/admin/jobs/"))
    assert [each for each in ("1 event is not delivered", "next try", "Failing", "6 of 7") if each not in shown] == []
    assert [
        each for each in (f"webhook.added to {peer.url}", "503", "from now", "Try again") if each not in listed
    ] == []

    for path in (f"/admin/jobs/{job.id}/retry/", f"/admin/webhooks/{job.lane}/retry/"):
        calls = len(peer.calls)
        admin.post(path)
        run_what_is_due()
        assert len(peer.calls) == calls + 1
    admin.post(f"/admin/webhooks/{job.lane}/remove/")
    assert "No work is waiting" in text_of(admin.get("/admin/jobs/"))


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1/", "http://", "http://a:b@127.0.0.1/", "http://127.0.0.1:x/", "http://a b/"]
)
def test_a_webhook_needs_a_plain_web_address(acme, url):
    response = acme.browser("adam").post("/admin/webhooks/", {"url": url})
    assert (list(response.context["form"].errors), response.context["webhooks"]) == (["url"], [])


def test_the_nightly_run_alerts_once_when_a_golden_case_starts_to_fail(acme):
    acme.publish(add(OLD))
    (entry,) = acme.bot.entries()
    morning(acme, 0)
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="In doubt."))
    for days in (3, 4):
        morning(acme, days)
    assert [event.details["verdict"] for event in acme.events("golden.run")] == ["pass", "fail", "fail"]
    assert len(acme.notices("abe", f"A golden case has started to fail in {KYC}.")) == 1


def test_an_email_is_plain_text_and_holds_nothing_that_a_user_wrote(acme, outbox):
    written = "<b>MARKER</b>\r\nBcc: someone"
    body_of(acme.rolf.post(f"/entries/{acme.seed(written)['id']}/quarantine", reason=written))
    acme.work()
    (sent,) = (each.message() for each in outbox)
    assert (sent.get_content_type(), sent["Bcc"], "MARKER" in sent.as_string()) == ("text/plain", None, False)
