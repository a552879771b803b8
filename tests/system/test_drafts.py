"""Typed work outlives a reload, a refusal, another button and leaving the page, and ends once it is saved."""

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from corrections.models import Card
from tests.world import KYC, NEW, add, body_of, replace

pytestmark = pytest.mark.slow


@pytest.fixture
def context(chromium, acme, server_url, monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright leaves an event loop running in this thread
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_context(base_url=server_url)
        connections.close_all()


@pytest.fixture
def open_as(context, acme, server_url):
    faults = []

    def opened(handle, path):
        cookies = acme.browser(handle).cookies
        context.add_cookies([{"name": name, "value": each.value, "url": server_url} for name, each in cookies.items()])
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.goto(path)
        return page

    yield opened
    assert faults == []


def test_a_comment_and_a_refused_reason_stay_in_their_boxes_until_they_are_saved(acme, open_as):
    page = open_as("asha", f"/admin/cards/{acme.bot.propose(add(NEW))['id']}/")
    comment, reason = page.get_by_label("Add a comment"), page.locator("#reason-card_reject")
    comment.fill("Half a thou")
    page.get_by_text("Reject…").click()
    reason.fill("Ask mia@acme.co.")
    reason.press("Control+Enter")
    expect(page.get_by_role("alert").filter(has_text="email address")).to_be_visible()
    expect(reason).to_have_value("Ask mia@acme.co.")
    expect(reason).to_be_visible()
    expect(comment).to_have_value("Half a thou")

    page.get_by_role("button", name="Comment", exact=True).dblclick()
    expect(page.locator("#content p, #content li").filter(has_text="Half a thou").first).to_be_visible()
    expect(comment).to_have_value("")
    assert acme.count("card.commented") == 1
    page.get_by_role("button", name="Discard it").click()
    page.reload()
    expect(reason).to_have_value("")


def test_adding_a_suggested_case_keeps_a_half_written_comment(acme, model, open_as):
    acme.seed("A trust must provide its trust deed and a list of trustees.")
    card = acme.bot.propose(replace(acme.seed(), NEW))
    page = open_as("asha", f"/admin/cards/{card['id']}/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Add a comment").fill("Half a thou")
    page.get_by_role("button", name="Add", exact=True).first.click()
    expect(page.get_by_text("revision 2")).to_be_visible()
    expect(page.get_by_label("Add a comment")).to_have_value("Half a thou")


def test_the_editor_warns_on_leaving_and_comes_back_with_its_added_rows(acme, open_as):
    card, warned = acme.bot.propose(add(NEW)), []
    page = open_as("asha", path := f"/admin/cards/{card['id']}/edit/")
    page.on("dialog", lambda dialog: (warned.append(dialog.type), dialog.accept()))
    page.get_by_role("button", name="Add another change").click()
    page.locator("[name=changes-1-text]").fill("A trust has a deed.")
    page.locator("[name=source]").fill("My own words")
    page.get_by_role("link", name="Cancel").click()
    page.wait_for_url(f"**/{card['id']}/")
    body_of(acme.bot.edit(card, source="Policy 5"))
    page.goto(path)
    expect(page.locator("[name=changes-1-text]")).to_have_value("A trust has a deed.")
    expect(page.locator("[name=source]")).to_have_value("Policy 5")
    expect(page.get_by_role("status")).to_contain_text("My own words")
    assert warned == ["beforeunload"]


def test_a_refused_bulk_rejection_keeps_its_ticks_and_signing_out_drops_every_draft(acme, open_as):
    for text in (NEW, "A trust has a deed."):
        acme.bot.propose(add(text))
    page = open_as("asha", "/admin/")
    page.locator("[name=card]").first.check()
    page.locator("[name=reason]").evaluate("box => box.closest('details')?.setAttribute('open', '')")
    page.locator("[name=reason]").fill("Ask mia@acme.co.")
    page.locator("[name=reason]").press("Control+Enter")
    expect(page.get_by_role("alert").filter(has_text="email address")).to_have_count(1)
    expect(page.locator("[name=card]:checked")).to_have_count(1)
    page.locator("[action$='/logout/']").evaluate("form => form.requestSubmit()")
    page.wait_for_url("**/login/**")
    assert "acme.co" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_sending_a_bulk_rejection_by_keyboard_does_not_approve_the_clear_cards(acme, open_as):
    card = acme.bot.propose(add(NEW))
    acme.work()
    with acme.inside():
        Card.objects.update(verdict="clear")
    page = open_as("asha", "/admin/")
    expect(page.get_by_role("button", name="Approve the clear card")).to_be_visible()
    page.locator("[name=card]").check()
    page.locator("[name=reason]").fill("It is wrong.")
    page.locator("[name=reason]").press("Control+Enter")
    expect(page.get_by_text("Rejected 1 card.")).to_be_visible()
    assert acme.asha.card(card)["state"] == "rejected"


def test_a_long_forms_error_is_in_view(acme, open_as):
    page = open_as("adam", f"/admin/scopes/{acme.scope(KYC).id}/")
    page.get_by_label("JSON Schema").fill("{")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist")).to_be_in_viewport()


def test_a_reviews_source_outlives_a_reload_and_the_file_editor_warns_on_leaving(acme, open_as):
    acme.seed()
    page, warned = open_as("asha", acme.scope(KYC).review_path), []
    page.get_by_label("Source for the entries").fill("Policy 9")
    page.reload()
    expect(page.get_by_label("Source for the entries")).to_have_value("Policy 9")

    page.on("dialog", lambda dialog: (warned.append(dialog.type), dialog.accept()))
    page.goto("/admin/files/new/")
    page.get_by_label("Text").press_sequentially("Draft")
    page.goto("/admin/files/")
    assert warned == ["beforeunload"]


def test_text_that_was_refused_outlives_cancel(acme, open_as):
    card, warned = acme.bot.propose(add(NEW)), []
    page = open_as("asha", path := f"/admin/cards/{card['id']}/edit/")
    page.on("dialog", lambda dialog: (warned.append(dialog.type), dialog.accept()))
    page.locator("[name=changes-0-text]").fill("A trust has a deed.")
    body_of(acme.bot.edit(card, source="Policy 5"))
    page.get_by_role("button", name="Save the card").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.get_by_role("link", name="Cancel").click()
    page.wait_for_url(f"**/{card['id']}/")
    page.goto(path)
    expect(page.locator("[name=changes-0-text]")).to_have_value("A trust has a deed.")
    expect(page.locator("[name=revision]")).to_have_value("2")
    assert warned == ["beforeunload"]


def test_a_draft_is_not_put_into_a_row_that_now_holds_another_change(acme, open_as):
    card = acme.bot.propose(add(NEW), add("A trust has a deed."))
    page = open_as("asha", f"/admin/cards/{card['id']}/edit/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("[name=changes-0-DELETE]").check()
    page.locator("[name=changes-0-key]").fill("my-key")
    body_of(acme.bot.edit(card, changes=[add("A trust has a deed.")]))
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("my-key")
    expect(page.locator("[name=changes-0-DELETE]")).not_to_be_checked()
    expect(page.locator("[name=changes-0-key]")).to_have_value("")


@pytest.mark.parametrize("returns_by", ["reload", "back"])
@pytest.mark.parametrize("starts_from_entry", [True, False])
def test_a_rewording_is_not_put_back_over_a_later_version_of_its_entry(acme, open_as, starts_from_entry, returns_by):
    entry = acme.asha.remember("user/asha", "I sit by the door.")
    start = f"entry={entry['id']}" if starts_from_entry else "scope=user/asha"
    page = open_as("asha", f"/admin/cards/new/?{start}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("[name=changes-0-action]").select_option("replace")
    page.locator("[name=changes-0-entry]").select_option(f"{entry['id']}:1")
    page.locator("[name=changes-0-text]").fill("I sit by the back door.")
    body_of(acme.asha.patch(f"/entries/{entry['id']}", version=1, text="I sit upstairs."))
    if returns_by == "back":
        page.goto("/admin/")
    page.go_back() if returns_by == "back" else page.reload()
    expect(page.get_by_role("status")).to_contain_text("I sit by the back door.")
    expect(page.locator("[name=changes-0-text]")).to_have_value("I sit upstairs." if starts_from_entry else "")
    expect(page.locator("[name=changes-0-entry]")).to_have_value(f"{entry['id']}:2" if starts_from_entry else "")


def test_enter_in_a_reviews_source_does_not_finish_the_review(acme, open_as):
    acme.seed()
    page, posted = open_as("asha", acme.scope(KYC).review_path), []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    page.get_by_label("Source for the entries").press("Enter")
    page.reload()
    assert posted == []


def test_a_number_is_kept_and_the_terms_of_an_erasure_are_not(acme, open_as):
    page = open_as("adam", f"/admin/scopes/{acme.scope(KYC).id}/")
    page.locator("[name=quorum]").fill("7")
    page.reload()
    expect(page.locator("[name=quorum]")).to_have_value("7")
    page = open_as("cora", "/admin/erasures/new/")
    page.locator("[name=terms]").fill("Zubin Mistry")
    assert "Zubin" not in page.evaluate("JSON.stringify(sessionStorage)")
