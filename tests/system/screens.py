"""Finds the console's screens by following links, as a person would."""

import re

_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
_LINKS = "links => links.filter(a => !a.download).map(a => a.getAttribute('href').split('#')[0])"
_FILES = ("/export/", "/markdown/", ".csv")


def update_state(page):
    """A page that follows a job, such as a golden set's nightly run, reloads itself when the job ends."""
    page.wait_for_selector("[hx-get$='?poll']", state="detached", timeout=90_000)
    page.wait_for_load_state()


def tour(page, url, seen, each=1):
    """Opens and yields every screen that is not in `seen`, which counts them: `each` of those that differ by an id."""
    page.goto(f"{url}/admin/")
    waiting, opened = [*page.eval_on_selector_all("a[href^='/admin/']", _LINKS), "/admin/recall/?question=LLP"], set()
    while waiting:
        path = waiting.pop(0)
        screen = re.sub("=[^&]*", "", _ID.sub("ID", path))
        if path in opened or seen[screen] >= (each if "ID" in screen else 1) or screen.split("?")[0].endswith(_FILES):
            continue
        assert page.goto(url + path).status == 200, path
        update_state(page)
        seen[screen] += 1
        opened.add(path)
        waiting += page.eval_on_selector_all("a[href^='/admin/']", _LINKS)
        yield screen
