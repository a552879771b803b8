"""The product as people use it: a real server, worker and browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import skip_outside_ci
from tests.system.server import Server
from tests.world import case, replace

SCOPE = "workflow/merchant-docs"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or skip_outside_ci(
        "No browser: install chromium to run the browser tests."
    )


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo")) as server:
        yield server.start("--demo")
        assert "ERROR" not in server.log


@pytest.fixture(scope="module")
def agent(server):
    return server.output("token", "demo/docs-assistant")


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, server):
    """Opens a link in a fresh browser, which must raise no script error and ask no other host for anything."""
    context, faults = browser.new_context(), []

    def open_page(link):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url))
        page.goto(link)
        return page

    yield open_page
    context.close()
    assert faults == []


def printed_link(server, role):
    return re.search(rf"{role} .*\n +(\S+)", server.log)[1]


def test_the_demo_has_a_card_in_each_telling_state(server):
    cards = server.api(f"/cards?scope={SCOPE}", server.output("token", "demo/asha"))["items"][:5]
    assert [card["state"] for card in cards] == ["published", "published", "open", "failed", "incomplete"]
    assert (len(cards[0]["changes"]), cards[2]["replay"]["verdict"], cards[4]["missing"]) == (12, "pass", ["source"])
    assert [result["kind"] for result in cards[3]["replay"]["results"] if result["blocks"]] == ["known_good"]


def test_a_correction_is_proposed_approved_replayed_served_and_rolled_back(server, agent, visit):
    def served():
        return server.api("/recall", agent, {"query": "What must a society provide?"})["results"][0]["text"]

    (entry,) = server.api(f"/entries?scope={SCOPE}&key=society", agent)["items"]
    new = "A society must provide its registration certificate and a list of office bearers."
    cases = [case("office bearers", question="What must a society provide?")]
    server.api(
        "/cards", agent, {"scope": SCOPE, "source": "Policy 4.6", "changes": [replace(entry, new)], "cases": cases}
    )
    assert served() == entry["text"]

    page = visit(printed_link(server, "Approver"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Waiting for me")
    page.get_by_role("link", name="office bearers").click()
    expect(page.locator(".mg-diff del")).to_have_text("bye-laws")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Agents now get this text")).to_be_visible()
    assert served() == new

    page.get_by_role("link", name="Publication receipt").click()
    page.get_by_role("button", name="Roll back…").click()
    page.get_by_label("Reason").fill("The policy is still a draft.")
    page.get_by_role("button", name="Roll back now").click()
    expect(page.get_by_text("Rolled back: The policy is still a draft.")).to_be_visible()
    assert served() == entry["text"]


def test_a_person_writes_a_card_and_its_page_follows_it_without_a_reload(server, visit):
    page = visit(printed_link(server, "Proposer"))
    page.get_by_role("link", name="Write a card").click()
    page.get_by_role("link", name=SCOPE).click()
    page.get_by_label("Text", exact=True).fill("A travel agent must provide its tourism licence.")
    page.get_by_role("button", name="Add another change").click()
    page.get_by_label("What to do").nth(1).select_option("replace")
    page.get_by_label("Entry", exact=True).nth(1).select_option(
        label="Restaurants and other food sellers must also provide a food safety licence."
    )
    second = page.get_by_label("Text", exact=True).nth(1)
    second.fill(second.input_value() + " Caterers too.")
    page.get_by_label("Source", exact=True).fill("Policy 6.1")
    page.get_by_label("When asked", exact=True).fill("What does a travel agent provide?")
    page.get_by_label("must say", exact=True).fill("tourism licence")
    page.get_by_role("button", name="Propose").click()

    expect(page.get_by_text("Passes", exact=True)).to_be_visible()
    expect(page.locator(".mg-diff ins").last).to_have_text("Caterers too.")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    page.evaluate("window.notReloaded = true")
    server.api(f"/cards/{page.url.split('/')[-2]}/approve", server.output("token", "demo/meera"), {"revision": 1})
    expect(page.get_by_text("Agents now get this text")).to_be_visible()
    assert page.evaluate("window.notReloaded")


def test_no_screen_is_wider_than_a_phone(server, visit):
    page = visit(server.output("login", "demo/asha"))
    page.set_viewport_size({"width": 380, "height": 800})
    cards = [link.get_attribute("href") for link in page.locator(".mg-list a").all()]
    lists = ["", "cards/", "entries/", "recall/?question=LLP", "receipts/", "audit/", "people/", "scopes/", "jobs/"]
    for path in (*cards, f"{cards[0]}edit/", *(f"/admin/{each}" for each in lists)):
        page.goto(server.url + path)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, path


def test_the_api_docs_render(server, visit):
    expect(visit(f"{server.url}/api/v1/docs").get_by_text("Recall Entries")).to_be_visible()
