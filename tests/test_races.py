"""Races, on real connections. Each holds one side at the worst moment, and a control shows the race with no lock."""

import pytest

from corrections.actions import approve, publish
from corrections.cards import lifecycle
from corrections.tasks import cards as tasks
from memgov.store.actions import scopes
from tests.world import NEW, OLD, SIGNED, add, body_of, case, replace

BOUNDARY = [case("LLP agreement"), case("partnership deed", "boundary", type="not-icontains")]


@pytest.fixture(params=[True, False], ids=["locked", "control"])
def locked(request, monkeypatch):
    if not request.param:
        for module in (scopes, lifecycle):
            monkeypatch.setattr(module, "lock", lambda rows, ids: rows.in_bulk(list(ids)))
    return request.param


def test_an_edit_during_an_approval_is_not_lost_and_not_published(acme, race, locked):
    card, asha = acme.bot.propose(add(NEW)), acme.asha
    edit = {"changes": [add(f"{NEW} Or nothing.")]}
    approval, edited = race(
        approve, "update_state", lambda: asha.press("approve", card), lambda: acme.bot.edit(card, **edit)
    )
    assert (approval.status_code, edited.status_code) == (200, 200)
    acme.work()
    final = asha.card(card)
    assert (final["state"], final["revision"]) == (("open", 2) if locked else ("published", 1))


def test_an_approval_during_an_edit_does_not_cover_the_new_text(acme, race):
    card, asha = acme.bot.propose(add(NEW)), acme.asha
    edit = {"changes": [add(f"{NEW} Or nothing.")]}
    _, approval = race(
        lifecycle, "update_state", lambda: acme.bot.edit(card, **edit), lambda: asha.press("approve", card)
    )
    assert body_of(approval, 409)["code"] == "revision_conflict"
    acme.work()
    assert (asha.card(card)["approvals"], asha.entries()) == ([], [])


def test_two_cards_that_pass_alone_but_not_together_do_not_both_publish(acme, race, locked):
    one = acme.decide(acme.bot.propose(add(NEW), scope=SIGNED, cases=BOUNDARY))
    two = acme.decide(acme.bot.propose(add(OLD), scope=SIGNED))
    wanda = acme.wanda
    race(lifecycle, "refresh_state", lambda: wanda.press("publish", one), lambda: wanda.press("publish", two))
    acme.work()
    assert sorted(acme.bot.recall()) == ([NEW] if locked else [NEW, OLD])


def test_of_two_cards_for_one_entry_one_publishes_and_the_other_is_stale(acme, race):
    entry = acme.seed(scope=SIGNED)
    one, two = (
        acme.decide(acme.bot.propose(replace(entry, text), scope=SIGNED)) for text in (NEW, "An LLP needs a seal.")
    )
    wanda = acme.wanda
    _, late = race(publish, "apply_card", lambda: wanda.press("publish", one), lambda: wanda.press("publish", two))
    assert (body_of(late, 409)["state"], acme.bot.recall()) == ("stale", [NEW])


def test_a_replay_holds_no_lock_and_is_run_again_if_the_head_moves_under_it(acme, race):
    first = acme.publish(add("An LLP must provide a stamp."))
    card = acme.bot.propose(add(NEW), cases=[case("LLP agreement"), case("stamp", "known_good")])
    body_of(acme.asha.approve(card))
    rolf = acme.rolf
    _, rollback = race(tasks, "_conclude", acme.work, lambda: rolf.press("rollback", first))
    assert rollback.status_code == 200
    assert (acme.bot.card(card)["state"], acme.bot.entries()) == ("failed", [])


def test_an_edit_during_the_deciding_replay_stops_the_publication(acme, race):
    card = acme.bot.propose(add(NEW))
    body_of(acme.asha.approve(card))
    race(tasks, "_conclude", acme.work, lambda: acme.bot.edit(card, source="Changed"))
    assert (acme.bot.card(card)["state"], acme.bot.entries()) == ("open", [])


def test_writes_sent_at_once_are_each_settled_once(acme, start):
    ben = acme.ben

    def statuses(send):
        return sorted(future.result().status_code for future in [start(lambda n=n: send(n)) for n in range(8)])

    assert statuses(lambda n: ben.post("/entries", scope="user/ben", text=f"Tea {n}", key="k")) == [201] + [409] * 7
    path = f"/entries/{ben.entries('user/ben')[0]['id']}"
    assert statuses(lambda n: ben.patch(path, version=1, text=f"Coffee {n}")) == [200] + [409] * 7
    body = {"scope": "user/ben", "text": "Water."}
    assert statuses(lambda n: ben.send("POST", "/entries", body, Idempotency_Key="once")) == [201] * 8
    assert len(ben.entries("user/ben")) == 2


def test_one_card_sent_twenty_times_at_once_is_one_card(acme, start):
    bot, body = acme.bot, {"scope": SIGNED, "changes": [add(NEW)]}
    replies = [future.result() for future in [start(lambda: bot.post("/cards", **body)) for _ in range(20)]]
    assert sorted(reply.status_code for reply in replies) == [200] * 19 + [201]
    assert [card["submissions"] for card in body_of(bot.get("/cards"))["items"]] == [20]


def test_an_approval_sees_a_conflict_that_is_published_while_it_waits_for_the_lock(acme, race):
    first = acme.decide(acme.bot.propose(add("Support closes at 5 pm."), scope=SIGNED))
    card, asha, wanda = acme.bot.propose(add("Support closes at 7 pm."), scope=SIGNED), acme.asha, acme.wanda
    _, late = race(publish, "apply_card", lambda: wanda.press("publish", first), lambda: asha.press("approve", card))
    assert body_of(late, 409)["code"] == "conflict_unresolved"
