"""The demo company, served for real, and a browser. Each file that uses them has its own."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import skip_outside_ci
from tests.system.server import Server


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
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url))
        page.goto(link)
        return page

    yield open_page
    context.close()
    assert faults == []
