"""A support team's week, from its fleet file in the docs to its audit log."""

import re
from datetime import timedelta
from pathlib import Path

from django.utils import timezone
from ruamel.yaml import YAML

from tests.rules.test_duties import go_away
from tests.world import add, body_of, case, replace

POLICY = "shared/support"
REFUNDS, KEPT = "Customers can get a full refund within 14 days of purchase.", "Recordings are kept for 60 days."


def test_a_week(acme, clock):
    page = (Path(__file__).parents[2] / "docs/scopes.md").read_text()
    for part, listed in YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]).items():
        acme.fleet[part] += listed
    assert acme.apply().warnings == []
    bot, staging = acme.caller("support-bot").acting_for("ravi"), acme.caller("staging-bot")

    def approved(card, *handles):
        for handle in handles:
            card = body_of(getattr(acme, handle).approve(card))
        acme.work()
        return acme.sana.card(card)

    def next_day():
        clock(days=1, minutes=1)
        acme.tick()

    # Monday: the playbook comes in. Two support leads are not two teams.
    playbook = f"- {REFUNDS}\n- {KEPT}\n- Never ask for a password.\n- Invoices come from billing@acme.co.\n"
    card = approved(acme.ravi.upload({"playbook.md": playbook}, POLICY, source="The playbook")["card"], "sana", "sam")
    assert (card["teams_missing"], approved(card, "eve")["state"]) == (["eng-leads"], "published")
    refunds, kept, password, _ = bot.entries(POLICY)
    pin = body_of(bot.patch(f"/entries/{password['id']}", version=1, pinned=True, source="Security"), 202)["card"]
    approved(pin, "sana", "eve")
    assert password["text"] in bot.context()["text"]
    next_day()

    # Tuesday: the agent believes a customer.
    bot.remember("agent/support-bot", REFUNDS.replace("14", "90"))
    assert bot.recall("refund within 90 days")[0] == REFUNDS
    acme.work()
    assert (bot.recall("refund"), len(body_of(acme.sana.get("/corrections"))["items"])) == ([REFUNDS], 1)
    next_day()

    # Wednesday: a rule for the EU is narrowed, tried and published.
    in_eu = KEPT.replace("60", "30")
    card = bot.propose(replace(kept, in_eu), scope=POLICY)
    card = body_of(acme.sana.post(f"/cards/{card['id']}/narrow", revision=1, applies={"region": ["eu"]}))
    body_of(acme.sana.post(f"/cards/{card['id']}/trials", revision=2, agent="staging-bot"), 201)
    assert [each.recall("recordings", where={"region": "eu"}) for each in (staging, bot)] == [[in_eu], [KEPT]]
    approved(card, "sana", "eve")
    assert [bot.recall("recordings", where={"region": each}) for each in ("eu", "us")] == [[in_eu], [KEPT]]
    go_away(acme, "eve", "emil")
    next_day()

    # Thursday night: two urgent cards. In the morning one is confirmed, with Eve's stand-in.
    ends = (timezone.now() + timedelta(days=2)).isoformat()
    outage = bot.propose(add("Card payments are down; offer a bank transfer.", expires_at=ends), scope=POLICY)
    rash = bot.propose(
        replace(refunds, REFUNDS.replace("14", "21")), scope=POLICY, cases=[case("21", question="refund")]
    )
    for each in (outage, rash):
        body_of(acme.nia.press("approve", each, urgent="The queue is full."))
        acme.work()
    assert ("21" in bot.recall("refund")[0], approved(outage, "sam", "emil")["confirm_by"]) == (True, None)

    # By Saturday the other has been rolled back. By Monday the outage has expired, and raises no alarm.
    next_day()
    assert (bot.recall("refund"), len(bot.recall("transfer"))) == ([REFUNDS], 1)
    next_day()
    next_day()
    assert (bot.recall("transfer"), acme.notices("sana", "started to fail")) == ([], [])
    urgent = body_of(acme.audrey.get("/events?action=card.published_urgently"))["items"]
    assert [each["actor"] for each in urgent] == ["nia", "nia"]
