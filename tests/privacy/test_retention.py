from memgov.privacy.actions.retention import enforce_retention
from memgov.store.models import Entry
from tests.privacy.markers import OWN
from tests.world import ADS, BOARD, CALLS, add, body_of


def held_after(world, clock, days):
    clock(days=days)
    with world.inside():
        enforce_retention()
    world.work()
    with world.inside():
        return set(Entry.history.exclude(text="").values_list("text", flat=True))


def test_each_purpose_and_scope_keeps_its_own_time_and_a_hold_stops_the_clock(acme, clock):
    acme.fleet["purposes"] = [{"name": CALLS, "keep_days": 30, "scopes": {"user": 10, BOARD: 60}}, ADS]
    acme.apply()
    calls, ads, held = acme.consent("c-1"), acme.consent("c-1", ADS), acme.consent("c-2")
    acme.ben.remember("user/ben", "user", **calls)
    for scope, text, about in (
        (OWN, "agent", calls),
        (BOARD, "board", calls),
        (OWN, "ads", ads),
        (OWN, "held", held),
        (OWN, "general", {}),
    ):
        acme.bot.remember(scope, text, **about)
    card = acme.bot.propose(add("Never decided.", **calls))
    hold = body_of(acme.cora.post("/holds", subject="c-2", reason="A case."), 201)

    assert len(held_after(acme, clock, 9)) == 6
    assert held_after(acme, clock, 2) == {"agent", "board", "ads", "held", "general"}
    assert held_after(acme, clock, 20) == {"board", "ads", "held", "general"}
    assert acme.asha.card(card)["erased"]
    body_of(acme.cora.delete(f"/holds/{hold['id']}"))
    assert held_after(acme, clock, 30) == held_after(acme, clock, 900) == {"ads", "general"}
    assert acme.count("erasure.destroyed") == 3
    acme.bot.remember(OWN, "The basis still holds.", **calls)
