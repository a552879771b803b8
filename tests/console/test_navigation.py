"""The menu, and the way from a bad answer to its rollback."""

import re

import pytest
from django.utils import timezone

from memgov.store.models import Scope
from memgov.tenancy.models import Principal
from tests.world import NEW, add, body_of

FOR_ALL = ["Waiting for me", "Inbox", "My memory"]
FOR_APPROVERS = ["All cards", "Sources", "Reviews", "What would the agent get?"]


def menu_of(browser):
    groups = browser.get("/admin/").context["navigation"]
    return {item["title"]: item["link"] for group in groups for item in group["items"]}


@pytest.mark.slow
def test_the_menu_has_only_what_each_person_can_use_and_all_of_it_opens(acme):
    menus = {}
    for handle in ("otto", "asha", "omar", "cora", "audrey", "adam"):
        browser = acme.browser(handle)
        menus[handle] = menu_of(browser)
        assert {browser.get(link).status_code for link in menus[handle].values()} == {200}
    assert list(menus["otto"]) == ["Waiting for me", "Inbox", "My memory", "Files", "Import and export", "Audit log"]
    for title, handles in {
        "Golden sets": ["asha"],
        "Sources": ["asha", "adam"],
        "Journal": ["asha", "omar"],
        "Agents": ["omar", "adam"],
        "Subjects": ["cora"],
        "Inspection": ["audrey"],
        "Scopes": ["adam"],
    }.items():
        assert [handle for handle, menu in menus.items() if title in menu] == handles


@pytest.mark.parametrize(
    ("handle", "roles", "expected"),
    [
        ("asha", [], FOR_APPROVERS),
        ("asha", ["admin"], FOR_APPROVERS),
        ("asha", ["compliance"], ["Subjects", "Erasures", "Audit log"]),
        ("asha", ["admin", "compliance", "auditor"], ["Subjects", "Erasures", "Audit log", "Inspection"]),
        ("otto", ["auditor"], ["Erasures", "Audit log", "Inspection"]),
        ("otto", ["admin"], ["Sources", "Agents", "People and agents", "Scopes"]),
    ],
)
def test_a_person_first_sees_at_most_seven_pages_chosen_by_their_job(acme, handle, roles, expected):
    with acme.inside():
        Principal.objects.filter(handle=handle).update(roles=roles)
    response = acme.browser(handle).get("/admin/")
    first, *groups = response.context["navigation"]
    assert {item["title"] for item in first["items"]} == {*FOR_ALL, *expected}
    assert len(first["items"]) <= 7
    assert re.findall("<details><summary>([^<]+)", response.text) == [group["title"] for group in groups]


def test_only_the_group_that_holds_the_current_page_is_open(acme):
    assert re.findall("<details open><summary>([^<]+)", acme.browser("asha").get("/admin/files/").text) == [
        "Stored memory"
    ]


def test_a_closed_group_shows_the_count_of_a_page_inside_it(acme):
    acme.cora.remember("user/cora", "Likes tea.")
    with acme.inside():
        Scope.objects.filter(name="cora").update(review_at=timezone.now())
    assert '<details><summary>Stored memory<span class="mg-count">1<' in acme.browser("cora").get("/admin/").text


def test_a_manifest_leads_its_approver_to_the_entry_its_readers_and_its_card(acme):
    card, browser = acme.publish(add(NEW)), acme.browser("asha")
    acme.bot.remember("agent/bot", "Its own note on an LLP.")
    path = f"/admin/recall/manifest/?id=+{body_of(acme.bot.post('/recall', query='LLP'))['manifest']}"
    page = browser.get(path).text
    assert (NEW in page, "own note" in page, "1 entry that you may not read" in page) == (True, False, True)
    entry = browser.get(re.search(r'href="(/admin/entries/[^"]+/)"', page)[1]).text
    assert (f"/admin/cards/{card['id']}/" in entry, "who read this version" in entry) == (True, True)
    body_of(acme.rolf.press("rollback", card))
    assert "has changed since" in browser.get(path).text
    assert [acme.browser(handle).get(path).status_code for handle in ("ben", "adam")] == [404, 200]
