from datetime import datetime, timedelta, timezone

import pytest
from django.utils.timezone import now

from tests.world import KYC, NEW, OLD, add, body_of, refused


def after(hours=0, **more):
    return (now() + timedelta(**more)).astimezone(timezone(timedelta(hours=hours))).isoformat()


@pytest.mark.parametrize("offset", [-11, 5.5, 14])
def test_expiry_holds_at_read_time_in_any_zone_survives_an_edit_and_is_retired_once(acme, clock, settings, offset):
    settings.TIME_ZONE = "America/Los_Angeles"
    entry = acme.ben.remember("user/ben", "On leave.", key="k", expires_at=after(offset, minutes=30))
    edited = body_of(acme.ben.patch(f"/entries/{entry['id']}", version=1, text="On leave today."))["entry"]
    assert edited["expires_at"] == entry["expires_at"]
    clock(minutes=29)
    acme.tick()
    assert acme.ben.recall("leave") == ["On leave today."]
    clock(minutes=2)
    assert (acme.ben.recall("leave"), acme.ben.entries("user/ben"), acme.count("entry.retired")) == ([], [], 0)
    acme.tick()
    versions = body_of(acme.ben.get(f"/entries/{entry['id']}/versions"))["items"]
    assert [(each["retired"], each["writer"]) for each in versions] == [(False, "ben")] * 2 + [(True, "memgov")]
    restored = body_of(acme.ben.post(f"/entries/{entry['id']}/restore", version=3, to=2))["entry"]
    assert (restored["expires_at"], acme.ben.recall("leave")) == (None, ["On leave today."])


def test_a_default_lifetime_runs_from_publication_and_an_entrys_own_expiry_wins(acme, clock):
    acme.configure(lifetime_days=90)
    card = acme.bot.propose(add(NEW), add("Parking is free.", expires_at=after(days=400)))
    clock(days=10)
    acme.decide(card)
    lasts = [round((datetime.fromisoformat(e["expires_at"]) - now()) / timedelta(days=1)) for e in acme.bot.entries()]
    assert lasts == [90, 390]
    assert "last longer" in acme.configure(lifetime_days=None).warnings[0]


def test_owners_are_warned_once_before_a_rule_lapses_and_can_renew_it_with_no_new_cases(acme, clock):
    entry = acme.seed(kind="rule", expires_at=after(days=30))
    acme.ben.remember("user/ben", "On leave.", expires_at=after(days=30))
    clock(days=15)
    acme.tick()
    assert acme.count("entry.lapsing") == 0
    clock(days=2)
    acme.tick()
    assert (acme.count("entry.lapsing"), len(acme.notices("rolf", "lapses")), acme.notices("ben")) == (1, 1, [])

    acme.browser("rolf").post(f"/admin/entries/{entry['id']}/tend/", {"verb": "renew", "version": 1})
    (card,) = body_of(acme.asha.get(f"/cards?scope={KYC}"))["items"]
    assert acme.decide(card)["state"] == "published"
    clock(days=30)
    acme.tick()
    assert (acme.bot.recall(), acme.count("entry.lapsing")) == ([OLD], 1)
    clock(days=65)
    acme.tick()
    assert acme.count("entry.lapsing") == 2


def test_an_unconfirmed_suggestion_lapses_after_30_days_and_can_be_made_again(acme, clock):
    bot = acme.bot.acting_for("ben")
    suggestion, card = bot.propose(add("Likes tea."), scope="user/ben"), bot.propose(add(NEW))
    clock(days=29)
    acme.tick()
    assert bot.card(suggestion)["state"] == "open"
    clock(days=2)
    acme.tick()
    lapsed = bot.card(suggestion)
    assert (lapsed["state"], lapsed["reason"][:6], bot.card(card)["state"]) == ("withdrawn", "Lapsed", "open")
    assert acme.count("card.withdrawn") == 1
    refused(acme.ben.press("approve", suggestion), 409, "wrong_state")
    assert bot.propose(add("Likes tea."), scope="user/ben")["id"] != suggestion["id"]
