"""No admin widens who can read people's memory, or approve a scope, with nobody told or asked."""

import pytest
from django.test import Client

from memgov.tenancy.actions.tokens import make_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange
from tests.console.forms import submit
from tests.world import KYC, NEW, SHARED, add, body_of


def page_of(world, handle):
    return f"/admin/people/{world.principal(handle).id}/"


def save(world, handle, **fields):
    reply = world.browser("adam").post(page_of(world, handle), fields, follow=True)
    assert reply.status_code == 200
    return reply.text


def answer(world, handle, verb):
    with world.inside():
        request = AccessChange.objects.get(state="waiting")
    return world.browser(handle).post(f"/admin/access/{request.id}/", {verb: ""}, follow=True)


def person(world, handle):
    return next(each for each in world.fleet["people"] if each["handle"] == handle)


@pytest.mark.parametrize("verb", ["agree", "refuse"])
def test_a_role_for_oneself_waits_for_a_second_person(acme, verb):
    assert "waits for another admin" in save(acme, "adam", name="Adam B", roles=["admin", "compliance"])
    assert (acme.principal("adam").name, acme.principal("adam").roles) == ("Adam B", ["admin"])
    assert "Adam B asks for the compliance role" in acme.browser("cora").get("/admin/").text
    assert "asks for" not in acme.browser("asha").get("/admin/").text

    answer(acme, "adam", "agree")
    assert acme.principal("adam").roles == ["admin"]
    answer(acme, "cora", verb)
    assert ("compliance" in acme.principal("adam").roles) == (verb == "agree")
    assert len(acme.notices("ben", "compliance role")) == (verb == "agree")
    assert (len(acme.notices("adam", "your request")), acme.notices("cora", "asks")) == (1, [])


def test_with_nobody_to_ask_it_is_done_at_once_and_everybody_is_told(acme):
    person(acme, "cora")["roles"] = []
    acme.apply()
    save(acme, "adam", roles=["admin", "compliance"])
    assert acme.principal("adam").roles == ["admin", "compliance"]
    assert len(acme.notices("ben", "can read everybody's own memory")) == 1


def test_a_request_lapses_after_a_week(acme, clock):
    save(acme, "adam", roles=["admin", "compliance"])
    clock(days=8)
    answer(acme, "cora", "agree")
    assert acme.principal("adam").roles == ["admin"]


def test_joining_a_team_or_a_scopes_approvers_waits_too(acme):
    def approves():
        return acme.adam.get(f"/entries?scope={KYC}").status_code == 200

    save(acme, "leads", members=["asha", "abe", "adam"])
    with acme.inside():
        assert {each.handle for each in acme.principal("leads").members.all()} == {"asha", "abe"}
    answer(acme, "cora", "refuse")

    browser = acme.browser("adam")
    submit(browser, f"/admin/scopes/{acme.scope(KYC).id}/", {"approvers": ["leads", "adam"], "quorum": 2})
    assert (approves(), acme.scope(KYC).quorum) == (False, 2)
    answer(acme, "cora", "agree")
    assert approves()
    assert [len(acme.notices(each, "adam may now approve")) for each in ("asha", "cora")] == [1, 1]


def test_a_new_scope_is_told_and_waits_for_its_maker_to_be_an_approver(acme):
    typed = {"name": "mine", "approvers": ["adam"], "writer": "publisher", "rollback_owner": "adam", "readers": ["bot"]}
    assert submit(acme.browser("adam"), "/admin/scopes/new/shared/", typed).status_code == 302
    assert len(acme.notices("cora", "made the scope shared/mine, which is approved by nobody yet")) == 1
    card = acme.bot.propose(add(NEW), scope="shared/mine")
    assert acme.adam.approve(card).status_code in (403, 404)
    answer(acme, "cora", "agree")
    assert acme.adam.approve(card).json()["code"] == "card_incomplete"


def test_more_rights_for_an_agent_and_more_readers_by_a_team_or_a_board_are_told(acme):
    bot, board = acme.fleet["agents"][0], {"address": "board/ops", "members": ["ben"]}
    bot["purposes"] = []
    acme.fleet["teams"].append(team := {"handle": "desk", "members": ["ben"]})
    acme.fleet["scopes"].append(board)
    acme.configure(readers=["bot", "desk"])
    assert acme.notices("cora", "gave bot") == []
    del bot["purposes"]
    team["members"].append("otto")
    board["members"].append("otto")
    acme.apply()
    told = {"gave bot any purpose": "omar", f"desk, which reads {KYC}": "asha", "added otto to board/ops": "ben"}
    for words, affected in told.items():
        assert [len(acme.notices(each, words)) for each in (affected, "cora")] == [1, 1], words


def test_a_token_that_opens_other_peoples_memory_waits_and_one_agreement_makes_one(acme):
    def press():
        reply = acme.browser("adam").post(f"{page_of(acme, 'bot')}tokens/", follow=True)
        return "new_token" in reply.context

    assert not press()
    answer(acme, "cora", "agree")
    assert (press(), press()) == (True, False)
    assert [len(acme.notices(each, "made a token for bot")) for each in ("ben", "omar", "cora", "otto")] == [1, 1, 1, 0]


def test_each_widening_by_fleet_file_or_shell_is_told_to_compliance_and_those_it_affects(acme):
    acme.fleet["agents"][0]["acts_for"].append("otto")
    acme.fleet["teams"][0]["members"].append("ben")
    person(acme, "rolf")["roles"] = ["compliance"]
    acme.fleet["sign_in"] = {"oidc": {"issuer": "https://id.example.com", "client_id": "memgov"}}
    person(acme, "wanda")["email"] = "somebody@example.com"
    acme.apply()
    with acme.inside():
        make_token(acme.principal("abe"), actor=Actor.process())
    told = {
        "read the memory of, otto": "otto",
        "added ben to the team leads, which approves": "asha",
        "the compliance role": "amir",
        "provider of single sign-on": "amir",
        "email by which single sign-on finds": "wanda",
        "made a token for abe": "abe",
    }
    for words, affected in told.items():
        assert [len(acme.notices(each, words)) for each in (affected, "cora")] == [1, 1], words
    assert acme.notices("otto", "team leads") == []


def test_an_invitation_to_an_approvers_account_is_told(acme):
    acme.browser("adam").post(f"{page_of(acme, 'amir')}link/")
    assert [len(acme.notices(each, "made a sign-in link for amir")) for each in ("cora", "asha", "ben")] == [1, 1, 0]


def test_an_approver_added_after_a_card_was_opened_is_shown_as_such(acme):
    card = acme.bot.propose(add(NEW))
    save(acme, "leads", members=["asha", "abe", "amir", "otto"])
    assert "after this card was opened: otto" in acme.browser("asha").get(f"/admin/cards/{card['id']}/").text
    card = acme.decide(card, "otto")
    assert card["approvers_added_later"] == card["receipt"]["approvers_added_later"] == ["otto"]
    assert (
        "after the card was opened: otto"
        in acme.browser("audrey").get(f"/admin/receipts/{card['receipt']['id']}/").text
    )
    later = acme.decide(acme.bot.propose(add("Ships need a manifest.")), "otto")
    assert later["receipt"]["approvers_added_later"] == []


def test_a_baselines_waiver_holds_only_while_it_is_one(acme):
    def imported(text, scope):
        return acme.ben.upload({"a.md": f"- {text}"}, scope, source="Old notes")["card"]

    acme.seed(scope=SHARED)
    moved, second = imported("Trusts provide a deed.", KYC), imported("Ships need a manifest.", KYC)
    assert (moved["missing"], second["missing"]) == ([], [])
    assert "corrected" in body_of(acme.asha.edit(moved, scope=SHARED))["missing"]
    acme.publish(add(NEW))
    body_of(acme.asha.approve(second))
    acme.work()
    assert (acme.asha.card(second)["state"], acme.asha.card(second)["missing"]) == ("incomplete", ["corrected"])


def ask_to_invite_again(world, handle):
    return world.browser("adam").post(f"{page_of(world, handle)}link/", {"ask": 1})


def test_a_second_invitation_is_told_to_the_person_and_compliance_whatever_they_hold(acme):
    acme.browser("otto")
    ask_to_invite_again(acme, "otto")
    assert len(acme.notices("otto", "asked for a link that signs in as you")) == 1
    answer(acme, "cora", "agree")
    acme.browser("adam").post(f"{page_of(acme, 'otto')}link/")
    assert [len(acme.notices(each, "link for otto, who has signed in before")) for each in ("otto", "cora")] == [1, 1]


@pytest.mark.parametrize("attempt", ["agree to it", "be refused", "deactivate the other", "agree for another"])
def test_an_admin_alone_invites_nobody_again(acme, attempt):
    adam, _, _ = acme.browser("adam"), acme.browser("otto"), acme.browser("ben")
    if attempt == "deactivate the other":
        adam.post(f"{page_of(acme, 'cora')}active/")
        assert ask_to_invite_again(acme, "otto").status_code == 403
    else:
        ask_to_invite_again(acme, "ben" if attempt == "agree for another" else "otto")
        answer(acme, "adam" if attempt == "agree to it" else "cora", "refuse" if attempt == "be refused" else "agree")
    assert adam.post(f"{page_of(acme, 'otto')}link/").status_code == 403


def test_setting_a_password_voids_a_second_invitation(acme):
    otto = acme.browser("otto")
    ask_to_invite_again(acme, "otto")
    answer(acme, "cora", "agree")
    link = acme.browser("adam").post(f"{page_of(acme, 'otto')}link/").context["new_link"]
    otto.post("/admin/password/", dict.fromkeys(("password", "again"), "three tamarind pods"))
    assert Client().get(link).status_code == 403
