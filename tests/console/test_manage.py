"""What an admin can do to people and scopes, and what an admin cannot."""

import re

import pytest
from django.test import Client

from memgov.store.models import Scope
from memgov.tenancy.actions.sign_in import set_password
from memgov.tenancy.actor import Actor
from tests.console.forms import submit, text_of
from tests.world import CALLS, KYC, NEW, Caller, add, body_of, refused


def secret_on(response):
    return re.search(r'id="secret" type="text" value="([^"]+)"', response.content.decode())[1]


def path_of(world, handle):
    return f"/admin/people/{world.principal(handle).id}/"


def scope_path(world):
    with world.inside():
        return f"/admin/scopes/{Scope.objects.get(name='kyc').id}/"


def test_an_invitation_is_a_link_to_copy(acme):
    admin = acme.browser("adam")
    link = secret_on(admin.post("/admin/people/new/person/", {"handle": "nia", "name": "Nia", "roles": ["auditor"]}))
    assert f"{acme.name}/nia" in text_of(Client().get(link, follow=True))
    assert acme.principal("nia").roles == ["auditor"]


def test_an_invitation_cannot_take_over_a_handle_or_use_a_bad_one(acme):
    admin = acme.browser("adam")
    assert "is taken" in text_of(admin.post("/admin/people/new/person/", {"handle": "ben", "roles": ["admin"]}))
    assert "lower-case" in text_of(admin.post("/admin/people/new/person/", {"handle": "Nia Rao"}))
    assert acme.principal("ben").roles == []


def test_an_admin_has_no_link_for_anyone_who_has_signed_in(acme):
    admin, path = acme.browser("adam"), path_of(acme, "ben") + "link/"
    first, kept = secret_on(admin.post(path)), secret_on(admin.post(path))
    assert Client().get(first).status_code == 403
    acme.browser("ben")
    assert Client().get(kept).status_code == 403
    assert "signed in before" in text_of(admin.post(path), 403)


def test_an_admin_makes_tokens_only_for_agents_and_themselves(acme):
    admin = acme.browser("adam")
    admin.post("/admin/people/new/agent/", {"handle": "helper", "owner": "adam"})
    for handle in ("helper", "adam"):
        body_of(Caller(secret_on(admin.post(path_of(acme, handle) + "tokens/"))).get("/entries"))
    assert admin.post(path_of(acme, "ben") + "tokens/").status_code == 403
    assert [event.details["code"] for event in acme.events("request.refused")] == ["not_your_token"]


def test_an_admin_cannot_point_an_agent_at_somebody(acme):
    admin = acme.browser("adam")
    admin.post(path_of(acme, "bot"), {"handle": "bot", "owner": "adam", "acts_for": ["otto"]})
    admin.post("/admin/people/new/agent/", {"handle": "bot", "owner": "adam"})
    admin.post("/admin/people/new/agent/", {"handle": "spy", "owner": "adam", "acts_for": ["otto"]})
    refused(acme.adam.get("/entries?scope=agent/bot"), 403, "scope_forbidden")
    for agent in (acme.bot, acme.spy):
        refused(agent.acting_for("otto").get("/entries"), 403, "not_acting_for")


def test_tokens_are_stored_hashed_and_revoked_from_the_next_call(acme, owner_sql):
    token = acme.ben.token
    assert owner_sql.execute("SELECT FROM tenancy_token t WHERE t::text LIKE %s", [f"%{token[-20:]}%"]).rowcount == 0
    admin = acme.browser("adam")
    (revoke,) = re.findall(r'action="([^"]+/revoke/)"', admin.get(path_of(acme, "ben")).content.decode())
    assert acme.browser("otto").post(revoke).status_code == 404
    body_of(acme.ben.get("/entries"))
    admin.post(revoke)
    refused(acme.ben.get("/entries"), 401, "no_valid_token")


def test_deactivating_ends_sessions_and_links_for_good_and_uncounts_approvals(acme):
    acme.configure(quorum=2)
    card = acme.decide(acme.bot.propose(add(NEW)))
    admin, asha, link = acme.browser("adam"), acme.browser("asha"), acme.link("asha")
    admin.post(path_of(acme, "asha") + "active/")
    assert body_of(acme.abe.press("approve", card))["state"] == "open"
    admin.post(path_of(acme, "asha") + "active/", {"active": "1"})
    assert (asha.get("/admin/").status_code, Client().get(link).status_code) == (302, 403)


def test_an_admin_cannot_lock_themselves_out(acme):
    admin = acme.browser("adam")
    assert admin.post(path_of(acme, "adam") + "active/").status_code == 403
    assert "cannot give up" in text_of(submit(admin, path_of(acme, "adam"), {"roles": []}))


def test_a_teams_members_are_edited(acme):
    submit(acme.browser("adam"), path_of(acme, "leads"), {"members": ["otto"]})
    assert acme.bot.propose(add(NEW))["eligible_approvers"] == ["otto"]


def test_saving_a_scope_untouched_changes_nothing(acme):
    assert submit(acme.browser("adam"), scope_path(acme), {}).status_code == 302
    assert acme.events("scope.changed") == acme.events("scope.weakened") == []


def test_weakening_a_scope_shows_its_approvers_a_banner_until_they_dismiss_it(acme):
    submit(acme.browser("adam"), scope_path(acme), {"require": [], "self_approval": "on"})
    asha = acme.browser("asha")
    page = asha.get("/admin/entries/")
    assert f"adam weakened the policy of {KYC}" in text_of(page)
    asha.post(re.search(r'action="([^"]+/dismiss/)"', page.content.decode())[1])
    assert "weakened the policy" not in text_of(asha.get("/admin/"))
    assert "weakened the policy" in text_of(acme.browser("abe").get("/admin/"))


def test_a_new_shared_scope_starts_from_the_stricter_defaults(acme):
    typed = {"name": "brand", "approvers": ["leads"], "rollback_owner": "rolf", "readers": ["bot"]}
    admin = acme.browser("adam")
    assert submit(admin, "/admin/scopes/new/shared/", typed).status_code == 302
    card = acme.bot.propose(add(NEW), scope="shared/brand")
    assert (card["quorum"], card["missing"]) == (2, ["checked_at", "known_good", "boundary"])
    assert "exists" in text_of(submit(admin, "/admin/scopes/new/shared/", typed))
    assert "lower-case" in text_of(submit(admin, "/admin/scopes/new/shared/", typed | {"name": "No Good"}))


def test_someone_who_used_their_link_and_set_no_password_is_invited_again_once_a_second_person_agrees(acme):
    admin, path = acme.browser("adam"), path_of(acme, "ben")
    acme.browser("ben")
    assert "To invite ben again" in text_of(admin.post("/admin/people/new/person/", {"handle": "ben"}))
    assert "Ask to invite them again" in text_of(admin.get(path))
    admin.post(f"{path}link/", {"ask": 1})
    assert admin.post(f"{path}link/").status_code == 403
    cora = acme.browser("cora")
    cora.post(re.search(r'action="(/admin/access/[^"]+)"', cora.get("/admin/").text)[1], {"agree": 1})
    assert "has agreed to another invitation" in text_of(admin.get(path))
    link = secret_on(admin.post(f"{path}link/"))
    assert admin.post(f"{path}link/").status_code == 403
    assert (Client().get(link).status_code, Client().get(link).status_code) == (302, 403)


def test_nobody_who_has_a_password_is_invited_again(acme):
    acme.browser("ben")
    with acme.inside():
        set_password("a long enough phrase", actor=Actor(acme.principal("ben")))
    assert "memgov login" in text_of(acme.browser("adam").post(f"{path_of(acme, 'ben')}link/", {"ask": 1}), 403)


@pytest.mark.parametrize(
    ("handle", "path", "typed"),
    [
        ("cora", "/admin/subjects/", {"subject": "Jo Bloggs", "purpose": CALLS, "basis": "consent", "evidence": "x"}),
        ("cora", "/admin/erasures/", {"on": "subject", "name": "Jo Bloggs", "reason": "A case."}),
        ("cora", "/admin/erasures/new/", {"of": "subject", "name": "Jo Bloggs"}),
        ("cora", "/admin/erasures/new/", {"of": "principal", "name": "Jo Bloggs"}),
        ("adam", "/admin/scopes/new/board/", {"name": "No Good"}),
    ],
)
def test_a_bad_name_gets_its_rule_in_words(acme, handle, path, typed):
    said = text_of(acme.browser(handle).post(path, typed))
    assert "Must be 1 to" in said
    assert [each for each in ("pattern", "^[", "Principal:", "Address:") if each in said] == []


def test_what_cannot_be_undone_asks_first(acme, peer):
    acme.consent("c-1")
    body_of(acme.cora.post("/holds", subject="c-1", reason="A case."), 201)
    admin, cora = acme.browser("adam"), acme.browser("cora")
    admin.post("/admin/webhooks/", {"url": peer.url})
    subject = re.search(r'href="(/admin/subjects/[^"]+)"', cora.get("/admin/subjects/").text)[1]
    pages = {
        "remove": admin.get("/admin/webhooks/"),
        "lift": cora.get("/admin/erasures/"),
        "withdraw": cora.get(subject),
        "revoke": admin.get(path_of(acme, "cora")),
    }
    for verb, shown in pages.items():
        form = re.search(rf'/{verb}/">(.*?)</form>', shown.text, re.DOTALL)[1]
        assert form.index("<details") < form.index("<button")
