"""Working the queue on a phone."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.world import add

pytestmark = pytest.mark.slow


def test_approve_is_in_view_and_the_queue_opens_where_it_was_left(chromium, acme, server_url):
    cards = [acme.bot.propose(add(f"Desk {number} is free.")) for number in range(10)]
    cookies = [
        {"name": name, "value": each.value, "url": server_url} for name, each in acme.browser("asha").cookies.items()
    ]
    with sync_playwright() as playwright:
        phone = playwright.chromium.launch(executable_path=chromium).new_context(viewport={"width": 390, "height": 780})
        phone.add_cookies(cookies)
        page = phone.new_page()
        page.goto(f"{server_url}/admin/cards/{cards[7]['id']}/")
        approve = page.get_by_role("button", name="Approve")
        expect(approve).to_be_in_viewport(timeout=30_000)
        approve.click()
        page.get_by_text("being replayed one last time").wait_for()
        page.get_by_role("link", name="Back to the queue").click()
        following = page.get_by_role("link", name="Desk 8 is free.")
        expect(following).to_be_focused(timeout=30_000)
        expect(following).to_be_in_viewport()
