"""The menu, and the way from a bad answer to its rollback."""

import re

from tests.world import NEW, add, body_of


def menu_of(browser):
    groups = browser.get("/admin/").context["navigation"]
    return {item["title"]: item["link"] for group in groups for item in group["items"]}


def test_the_menu_has_only_what_each_person_can_use_and_all_of_it_opens(acme):
    menus = {}
    for handle in ("otto", "asha", "omar", "cora", "audrey", "adam"):
        browser = acme.browser(handle)
        menus[handle] = menu_of(browser)
        assert {browser.get(link).status_code for link in menus[handle].values()} == {200}
    assert list(menus["otto"]) == ["Waiting for me", "Inbox", "My memory", "Files", "Import and export", "Audit log"]
    for title, handles in {
        "Golden sets": ["asha"],
        "Journal": ["asha", "omar"],
        "Agents": ["omar", "adam"],
        "Subjects": ["cora"],
        "Inspection": ["audrey"],
        "Scopes": ["adam"],
    }.items():
        assert [handle for handle, menu in menus.items() if title in menu] == handles


def test_a_manifest_leads_its_approver_to_the_entry_its_readers_and_its_card(acme):
    card, browser = acme.publish(add(NEW)), acme.browser("asha")
    acme.bot.remember("agent/bot", "Its own note on an LLP.")
    path = f"/admin/recall/manifest/?id=+{body_of(acme.bot.post('/recall', query='LLP'))['manifest']}"
    page = browser.get(path).text
    assert (NEW in page, "own note" in page, "1 entry that you cannot see" in page) == (True, False, True)
    entry = browser.get(re.search(r'href="(/admin/entries/[^"]+/)"', page)[1]).text
    assert (f"/admin/cards/{card['id']}/" in entry, "who read this version" in entry) == (True, True)
    body_of(acme.rolf.press("rollback", card))
    assert "has changed since" in browser.get(path).text
    assert [acme.browser(handle).get(path).status_code for handle in ("ben", "adam")] == [404, 404]
