"""Who decides at night, on holiday and between two teams, and how a card is tried first."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.console.forms import fields_of, text_of
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, refused, replace

WHY = "Customers are being turned away."


def go_away(world, handle, stand_in, days=7):
    until = (timezone.now() + timedelta(days=days)).isoformat()
    return body_of(getattr(world, handle).put("/me/away", stand_in=stand_in, until=until))


def urgently(world, *changes, scope=KYC, **more):
    card = world.bot.propose(*changes, scope=scope, **more)
    body_of(world.otto.press("approve", card, urgent=WHY))
    world.work()
    return world.asha.card(card)


def test_a_trial_is_seen_by_one_agent_marked_and_ends_with_its_time_or_an_edit(acme, clock):
    acme.fleet["agents"][2]["staging"] = True
    acme.configure(readers=["bot", "scribe", "ben"])
    card = acme.bot.propose(replace(acme.seed(), NEW), add("An LLP has partners."))

    def start():
        return body_of(acme.asha.post(f"/cards/{card['id']}/trials", revision=1, agent="scribe", hours=2), 201)

    for no_staging_reader in ("kiosk", "bot"):
        refused(acme.asha.post(f"/cards/{card['id']}/trials", revision=1, agent=no_staging_reader), 422, "invalid")
    assert start()["trials"][0]["agent"] == "scribe"
    read = body_of(acme.scribe.post("/recall", query="LLP agreement"))
    manifest = body_of(acme.scribe.get(f"/manifests/{read['manifest']}"))
    assert (read["results"][0]["text"], read["results"][0]["on_trial"], manifest["trials"]) == (NEW, True, [card["id"]])
    assert f"on trial] {NEW}" in acme.scribe.context(query="LLP agreement")["text"]
    assert acme.bot.recall() == acme.ben.recall() == [OLD]
    assert "scribe is trying this card" in text_of(acme.browser("abe").get(f"/admin/cards/{card['id']}/"))
    acme.tick()

    for end in (
        lambda: clock(hours=3),
        lambda: acme.abe.delete(f"/cards/{card['id']}/trials"),
        lambda: acme.bot.edit(card, source="Other"),
    ):
        start()
        assert NEW in acme.scribe.recall()
        end()
        assert acme.scribe.recall() == [OLD]


def test_someone_on_call_publishes_alone_everyone_is_told_and_the_quorum_confirms(acme, clock):
    acme.configure(SIGNED, on_call=["otto"], quorum=2, confirm_hours=12)
    card = acme.bot.propose(add(NEW), scope=SIGNED)
    refused(acme.asha.press("approve", card, urgent=WHY), 403, "not_on_call")
    refused(acme.otto.press("approve", card), 403, "not_approver")
    refused(acme.otto.press("approve", card, urgent=" "), 422, "invalid")
    acme.browser("otto").post(f"/admin/cards/{card['id']}/approve/", {"revision": 1, "urgent": WHY})
    acme.work()
    card = acme.asha.card(card)
    assert (card["receipt"]["urgent"], card["receipt"]["urgent_by"], card["receipt"]["replayed"]) == (WHY, "otto", True)
    assert all(acme.notices(each, "urgent card") for each in ("asha", "wanda", "rolf", "ben", "cora"))
    asha = acme.browser("asha")
    assert NEW in text_of(asha.get("/admin/"))
    assert WHY in text_of(asha.get(f"/admin/receipts/{card['receipt']['id']}/"))

    assert [
        body_of(each.press("approve", card))["confirm_by"] is None for each in (acme.asha, acme.asha, acme.abe)
    ] == [False, False, True]
    clock(hours=13)
    acme.tick()
    assert (acme.bot.recall(), acme.count("card.confirmed")) == ([NEW], 1)
    refused(acme.amir.press("approve", card), 409, "wrong_state")


def test_an_urgent_card_still_has_to_pass_and_is_rolled_back_unless_confirmed(acme, clock):
    acme.configure(on_call=["otto"])
    entry = acme.seed()
    assert urgently(acme, add("Trusts differ."), cases=[case("never said")])["state"] == "failed"
    card = urgently(acme, replace(entry, NEW))
    clock(hours=23)
    acme.tick()
    assert acme.bot.recall() == [NEW]
    clock(hours=2)
    acme.tick()
    assert (acme.asha.card(card)["state"], acme.bot.recall(), len(acme.notices("ben", "not confirmed"))) == (
        "rolled_back",
        [OLD],
        1,
    )


@pytest.mark.parametrize(
    ("later", "left"), [("urgent", [OLD]), ("approved", ["An LLP needs two partners."]), ("pinned", [])]
)
def test_a_later_card_on_the_same_entry_does_not_keep_unconfirmed_words_alive(acme, clock, later, left):
    acme.configure(on_call=["otto"])
    first = urgently(acme, replace(acme.seed(), NEW))
    (entry,), retiring = acme.bot.entries(), [first["cases"][0]["id"]]
    clock(hours=1)
    if later == "pinned":
        acme.publish({"action": "replace", "entry": entry["id"], "version": 2, "pinned": True})
    else:
        publish = acme.publish if later == "approved" else lambda *changes, **more: urgently(acme, *changes, **more)
        publish(replace(entry, "An LLP needs two partners."), retire_cases=retiring)
    for _ in range(2):
        clock(hours=23, minutes=30)
        acme.tick()
    assert (acme.bot.recall(), acme.asha.card(first)["confirm_by"]) == (left, None)


def test_urgent_tags_do_not_keep_unconfirmed_words_served(acme, clock):
    acme.configure(on_call=["otto"])
    entry = acme.seed()
    urgently(acme, replace(entry, NEW))
    clock(hours=23)
    urgently(acme, {"action": "replace", "entry": entry["id"], "version": 2, "tags": ["again"]}, cases=[])
    served = []
    for hours in (2, 23, 1):
        clock(hours=hours)
        acme.tick()
        served.append(acme.bot.recall())
    assert (served[0], served[-1], [NEW] in served) == ([], [OLD], False)


def test_a_lapse_does_not_end_a_quarantine_that_a_person_began(acme, clock):
    acme.configure(on_call=["otto"])
    entry = acme.seed()
    card = urgently(acme, replace(entry, NEW))
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Both wordings are wrong."))
    assert "The quarantine of 1 entry stays" in text_of(acme.browser("otto").get(f"/admin/cards/{card['id']}/"))
    clock(hours=25)
    acme.tick()
    assert (acme.asha.card(card)["state"], acme.bot.recall()) == ("rolled_back", [])


def test_an_unconfirmed_pin_does_not_withhold_approved_words(acme, clock):
    acme.configure(on_call=["otto"])
    named = {"action": "replace", "entry": acme.seed()["id"]}
    urgently(acme, named | {"version": 1, "pinned": True}, cases=[])
    acme.publish(named | {"version": 2, "tags": ["llp"]})
    clock(hours=25)
    acme.tick()
    assert (acme.bot.recall(), acme.count("card.lapsed")) == ([OLD], 1)


def test_someone_on_call_who_then_stands_in_confirms_in_that_place(acme):
    acme.configure(on_call=["otto"])
    card = urgently(acme, add(NEW))
    go_away(acme, "asha", "otto")
    assert body_of(acme.otto.press("approve", card))["confirm_by"] is None


def test_an_admin_does_not_put_themselves_on_call(acme):
    page = acme.browser("adam").get(path := f"/admin/scopes/{acme.scope(KYC).id}/")
    assert "another admin" in text_of(acme.browser("adam").post(path, fields_of(page) | {"on_call": ["adam"]}))


def test_a_stand_in_takes_one_place_until_the_person_is_back(acme, clock):
    acme.configure(quorum=2)
    for away in ("asha", "abe"):
        go_away(acme, away, "otto")
    card = acme.bot.propose(add(NEW))
    assert len(acme.notices("otto", "waiting for your approval")) == 1
    assert NEW in text_of(acme.browser("otto").get("/admin/"))
    assert [body_of(acme.otto.approve(card))["state"] for _ in range(2)] == ["open", "open"]
    receipt = acme.decide(card, "amir")["receipt"]
    assert (receipt["approvers"], list(receipt["stood_in"]), receipt["approvers_added_later"]) == (
        ["amir", "otto"],
        ["otto"],
        [],
    )
    refused(acme.otto.get("/entries?scope=user/asha"), 403, "scope_forbidden")

    card = acme.bot.propose(add("Trusts give a deed."))
    clock(days=8)
    refused(acme.otto.approve(card), 404, "not_found")
    acme.tick()
    refused(acme.otto.get(f"/entries?scope={KYC}"), 403, "scope_forbidden")


@pytest.mark.parametrize("stand_in", ["otto", "abe"])
def test_a_person_and_their_stand_in_are_two_only_if_the_stand_in_is_an_approver_too(acme, stand_in):
    acme.configure(quorum=2)
    go_away(acme, "asha", stand_in)
    card = acme.bot.propose(add(NEW))
    assert acme.decide(card, stand_in)["state"] == "open"
    assert acme.decide(card, "asha")["state"] == ("published" if stand_in == "abe" else "open")


@pytest.mark.parametrize("proposer", ["asha", "ben"])
def test_a_stand_in_approves_neither_their_own_card_nor_that_of_the_person_who_is_away(acme, proposer):
    acme.browser("asha").post("/admin/away/", {"stand_in": "ben", "until": timezone.localdate() + timedelta(days=3)})
    refused(acme.ben.approve(getattr(acme, proposer).propose(add(NEW))), 403, "own_card")


def test_a_stand_in_publishes_for_the_named_writer(acme):
    go_away(acme, "wanda", "otto")
    card = acme.decide(acme.bot.propose(add(NEW), scope=SIGNED))
    assert body_of(acme.otto.press("publish", card))["receipt"]["writer"] == "otto"
    assert body_of(acme.wanda.delete("/me/away"))["stand_in"] is None
    refused(acme.otto.get(f"/cards/{card['id']}"), 404, "not_found")


@pytest.mark.parametrize(
    ("approvers", "missing"),
    [(["abe", "amir"], ["eng"]), (["asha"], ["leads"]), (["asha", "abe"], []), (["abe", "otto"], [])],
)
def test_each_team_gives_one_approval_by_different_people(acme, approvers, missing):
    acme.fleet["teams"].append({"handle": "eng", "members": ["asha", "wanda"]})
    acme.configure(approvers=["leads", "eng"], each_team=True)
    go_away(acme, "wanda", "otto")
    card = acme.decide(acme.bot.propose(add(NEW)), *approvers)
    assert (card["teams_missing"], card["state"]) == (missing, "open" if missing else "published")


def test_loosening_any_of_these_is_a_weakening(acme):
    acme.configure(each_team=True)
    (warning,) = acme.configure(each_team=False, on_call=["otto"], allowed_contacts=["a@acme.co"]).warnings
    assert all(words in warning for words in ("otto may now publish", "from each team", "more email addresses"))
