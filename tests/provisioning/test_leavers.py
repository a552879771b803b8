import pytest

from corrections.actions.review import claim_card
from corrections.models import Card
from memgov.notify.models import Notice
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange
from tests.provisioning.directory import members
from tests.world import KYC, NEW, SHARED, SIGNED, add, body_of


def page_of(world, handle):
    return f"/admin/people/{world.principal(handle).id}/"


def deactivate(world, handle):
    assert world.browser("adam").post(f"{page_of(world, handle)}active/").status_code == 302
    world.work()


def hand_on(world, handle, successors):
    reply = world.browser("adam").post(f"{page_of(world, handle)}hand-on/", successors, follow=True)
    world.work()
    return reply.text


def agree(world):
    with world.inside():
        request = AccessChange.objects.get(state="waiting")
    reply = world.browser("cora").post(f"/admin/access/{request.id}/", {"agree": 1}, follow=True)
    world.work()
    return reply.text


@pytest.mark.slow
def test_admins_are_led_to_what_a_leaver_answered_for_and_hand_it_on(acme, idp):
    acme.configure(SIGNED, approvers=["omar"], writer="omar", rollback_owner="omar", on_call=["omar"])
    card = acme.bot.propose(add(NEW), scope=SIGNED)
    rule = body_of(acme.bot.post("/entries", scope="agent/bot", kind="rule", text="Be brief."), 202)["card"]
    idp.set_active(idp.add("omar"), False)
    acme.work()
    with acme.inside():
        path = Notice.objects.get(recipient__handle="adam", topic__startswith="leaver:").path
    listed = acme.browser("adam").get(path).text
    assert [each for each in ("agent/kiosk", f"1 in {SIGNED}", "1 in agent/bot") if each not in listed] == []
    assert NEW not in listed

    acme.browser("abe")
    done = hand_on(acme, "omar", {SIGNED: "asha", **{f"agent/{each}": "abe" for each in ("bot", "kiosk", "scribe")}})
    assert "No scope, agent or card waits on omar" in done
    assert acme.notices("adam", "Hand on") == []
    assert acme.notices("ben", "made abe the owner of bot")
    assert acme.notices("abe", "A card in agent/bot is waiting")
    assert acme.notices("asha", f"A card in {SIGNED} is waiting")

    report = acme.apply()
    assert report.changes == []
    assert f"{SIGNED} was handed on from omar to asha, and stays so. Name asha in the file." in report.warnings
    assert body_of(acme.asha.press("publish", acme.decide(card)))["state"] == "published"
    body_of(acme.abe.approve(rule))
    acme.work()
    assert acme.abe.card(rule)["state"] == "published"


@pytest.mark.parametrize("taker", ["adam", "otto"])
def test_an_agent_that_the_admin_could_then_read_waits_for_a_second_person(acme, taker):
    deactivate(acme, "omar")
    assert "agent/bot waits for another admin" in hand_on(acme, "omar", {"agent/bot": taker})
    assert acme.principal("bot").owner_id == acme.principal("omar").id
    assert acme.notices("cora", "asks to hand agent/bot on from omar")
    assert "You agreed" in agree(acme)
    assert acme.principal("bot").owner_id == acme.principal(taker).id


def test_a_request_is_void_once_the_leaver_is_back(acme):
    deactivate(acme, "omar")
    hand_on(acme, "omar", {"agent/bot": "adam"})
    acme.apply()
    assert "Only the duties of a deactivated person" in agree(acme)
    assert "Only the duties of a deactivated person" in hand_on(acme, "omar", {"agent/bot": "asha"})
    assert acme.principal("bot").owner_id == acme.principal("omar").id


def test_cards_that_waited_on_the_person_themselves_are_freed(acme):
    claimed, sent = acme.bot.propose(add(NEW)), acme.asha.propose(add("A trust must provide its deed."))
    own = body_of(acme.bot.acting_for("asha").post("/entries", scope="user/asha", text="Likes tea."), 202)["card"]
    with acme.inside():
        claim_card(claimed["id"], actor=Actor(acme.principal("asha")))
    body_of(acme.abe.post(f"/cards/{sent['id']}/send-back", reason="Say which deed."))
    deactivate(acme, "asha")
    assert "No scope, agent or card waits" in hand_on(acme, "asha", {})
    with acme.inside():
        found = [Card.objects.get(id=each["id"]) for each in (claimed, sent, own)]
    assert [(each.state, each.claimed_by_id) for each in found] == [("open", None), ("open", None), ("withdrawn", None)]


def test_a_ready_card_goes_to_the_new_writer_after_a_prune(acme):
    card = acme.decide(acme.bot.propose(add(NEW), scope=SIGNED))
    acme.fleet["people"].remove({"handle": "wanda"})
    acme.apply(prune=True)
    acme.work()
    assert acme.notices("adam", "wanda is deactivated")
    hand_on(acme, "wanda", {SIGNED: "rolf"})
    assert acme.notices("rolf", "waiting for you to publish")
    assert body_of(acme.rolf.press("publish", card))["state"] == "published"


def test_a_team_left_too_small_is_listed_and_a_quorum_is_not_left_short(acme):
    acme.fleet["teams"][0]["members"] = ["asha", "abe"]
    acme.configure(KYC, approvers=["abe", "amir"], quorum=2)
    card = acme.bot.propose(add(NEW), scope=SHARED)
    deactivate(acme, "abe")
    assert f"too few people for {SHARED}" in acme.browser("adam").get(page_of(acme, "abe")).text
    assert "amir approves it already" in hand_on(acme, "abe", {KYC: "amir", "team/leads": "otto"})
    assert "is in this team already" in hand_on(acme, "abe", {"team/leads": "asha"})
    assert "Select a valid choice" in hand_on(acme, "abe", {KYC: "abe"})
    hand_on(acme, "abe", {KYC: "otto", "team/leads": "adam"})
    agree(acme)
    assert (acme.apply().changes, members(acme)) == ([], ["abe", "adam", "asha"])
    assert acme.adam.card(card)["id"] == card["id"]


def test_a_team_that_the_provider_fills_is_left_to_it(acme, idp):
    idp.group("KYC Leads", asha := idp.add("asha"))
    idp.set_active(asha, False)
    assert "Add someone to its group" in hand_on(acme, "asha", {"team/leads": "otto"})
    assert members(acme) == ["asha"]


def test_nobody_is_told_of_a_leaver_with_nothing_to_hand_on(acme):
    deactivate(acme, "otto")
    assert acme.notices("adam") == []
