import pytest

from audit.actions import record
from corrections.actions.review import claim_card
from corrections.models import Card
from memgov.notify.models import Notice
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal
from tests.console.forms import submit
from tests.provisioning.directory import members
from tests.world import KYC, NEW, SHARED, SIGNED, add, body_of


def page_of(world, handle):
    return f"/admin/people/{world.principal(handle).id}/"


def deactivate(world, handle):
    assert world.browser("adam").post(f"{page_of(world, handle)}active/").status_code == 302
    world.work()


def reactivate(world, handle):
    assert world.browser("adam").post(f"{page_of(world, handle)}active/", {"active": 1}).status_code == 302
    world.work()


def banners(world):
    with world.inside():
        return list(
            Notice.objects.filter(recipient__handle="adam", urgent=True, read_at=None).values_list("path", flat=True)
        )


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
    reactivate(acme, "omar")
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


@pytest.mark.parametrize("handle", ["otto", "leads", "bot"])
def test_whoever_was_deactivated_in_the_console_stays_out_and_apply_says_how_to_bring_them_back(acme, handle):
    deactivate(acme, handle)
    report = acme.apply()
    assert (report.changes, acme.principal(handle).is_active) == ([], False)
    assert [each for each in report.warnings if "press Reactivate" in each and each.endswith(page_of(acme, handle))]
    reactivate(acme, handle)
    assert [each for each in acme.apply().warnings if "has left" in each] == []


def test_whoever_was_pruned_comes_back_with_their_duties_when_the_file_lists_them_again(acme):
    acme.fleet["people"].remove({"handle": "wanda"})
    acme.apply(prune=True)
    hand_on(acme, "wanda", {SIGNED: "rolf"})
    assert acme.apply().changes == []
    acme.fleet["people"].append({"handle": "wanda"})
    assert acme.apply().changes == ["~ person wanda: reactivated", f"~ scope {SIGNED}: writer"]
    assert acme.apply().changes == []
    deactivate(acme, "wanda")
    assert acme.apply().changes == []


def test_whoever_the_first_release_pruned_comes_back_too(acme):
    with acme.inside():
        Principal.objects.filter(handle__in=["otto", "ben"]).update(is_active=False)
        record("principal.deactivated", acme.principal("otto"), actor=Actor.process())
        record("principal.deactivated", acme.principal("ben"), actor=Actor(acme.principal("adam")))
    assert acme.apply().changes == ["~ person otto: reactivated"]


def test_a_leaver_stays_in_the_admins_queue_and_each_new_card_for_them_is_reported(acme):
    admin = acme.browser("adam")
    for handle in ("wanda", "omar", "otto"):
        deactivate(acme, handle)
    admin.post("/admin/inbox/read/")
    queue = admin.get("/admin/").text
    assert [f"what {each} answered" in queue for each in ("wanda", "omar", "otto")] == [True, True, False]
    assert "answered for" not in acme.browser("asha").get("/admin/").text
    assert f"{page_of(acme, 'omar')}#hand-on" in admin.get(acme.principal("bot").agent_path).text
    assert banners(acme) == []
    acme.decide(acme.bot.propose(add(NEW), scope=SIGNED))
    body_of(acme.bot.post("/entries", scope="agent/bot", kind="rule", text="Be brief."), 202)
    assert set(banners(acme)) == {page_of(acme, "wanda"), page_of(acme, "omar")}
    submit(admin, f"/admin/scopes/{acme.scope(SIGNED).id}/", {"writer": "rolf"})
    reactivate(acme, "omar")
    assert banners(acme) == []
    assert "answered for" not in admin.get("/admin/").text


def test_admins_are_told_of_a_ready_card_whose_writing_team_is_gone(acme):
    acme.fleet["teams"].append({"handle": "desk", "members": ["wanda"]})
    acme.configure(SIGNED, writer="desk")
    acme.decide(acme.bot.propose(add(NEW), scope=SIGNED))
    deactivate(acme, "desk")
    assert banners(acme) == [f"/admin/scopes/{acme.scope(SIGNED).id}/"]
    reactivate(acme, "desk")
    assert banners(acme) == []


@pytest.mark.parametrize("fix", ["scope", "team", "withdrawal"])
def test_the_banner_about_too_few_approvers_links_to_the_scope_and_goes_when_that_is_mended(acme, fix):
    acme.configure(quorum=3)
    card, admin, path = acme.asha.propose(add(NEW)), acme.browser("adam"), f"/admin/scopes/{acme.scope(KYC).id}/"
    submit(admin, path, {"review_days": 30})
    assert banners(acme) == [path]
    if fix == "scope":
        submit(admin, path, {"approvers": ["leads", "otto"]})
    elif fix == "team":
        submit(admin, page_of(acme, "leads"), {"members": ["asha", "abe", "amir", "otto"]})
    else:
        body_of(acme.asha.press("withdraw", card))
    acme.work()
    assert banners(acme) == []


def test_a_duty_that_another_admin_has_handed_on_is_not_said_to_be_handed_on_again(acme):
    deactivate(acme, "wanda")
    hand_on(acme, "wanda", {SIGNED: "rolf"})
    assert "no longer theirs to hand on" in hand_on(acme, "wanda", {SIGNED: "abe"})
