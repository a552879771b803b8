"""Takes the manual's screenshots from a fresh demo: make screenshots."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.system.server import Server

IMAGES = Path(__file__).parent / "images"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, sync_playwright() as playwright:
        server.start("--demo")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        page.goto(server.output("login", "demo/asha"))
        while (dismiss := page.get_by_role("button", name="Dismiss")).count():
            with page.expect_navigation():
                dismiss.first.click()
        page.screenshot(path=IMAGES / "queue.png")
        page.goto(server.url + page.get_by_role("link", name="more than 25%").first.evaluate("a => a.pathname"))
        page.screenshot(path=IMAGES / "card.png")
        page.goto(f"{server.url}/admin/cards/?q=cancelled+cheque&state__exact=published")
        page.get_by_role("link", name="To prove a bank account").first.click()
        page.set_viewport_size({"width": 520, "height": 860})
        page.locator("section", has=page.get_by_role("heading", name="Did it help?")).last.screenshot(
            path=IMAGES / "helped.png"
        )
        page.set_viewport_size({"width": 1280, "height": 860})
        page.goto(f"{server.url}/admin/reviews/")
        page.goto(server.url + page.locator("#content a[href*='/reviews/']").first.evaluate("a => a.pathname"))
        page.screenshot(path=IMAGES / "review.png")


if __name__ == "__main__":
    main()
