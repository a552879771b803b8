"""Every screen of the demo that a link leads to: axe-core in both themes, and its width on a phone."""

from collections import Counter
from pathlib import Path

import psycopg
import pytest

from tests.conftest import skip_outside_ci
from tests.system.screens import tour
from tests.system.server import one_sentence
from tests.tables import tables_with

pytestmark = pytest.mark.slow
AXE = Path(__file__).parents[2] / ".cache/node_modules/axe-core/axe.min.js"
SERIOUS = """options => axe.run(options).then(found => found.violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html.slice(0, 150)}`))"""


def test_each_is_accessible_in_light_and_dark_and_fits_a_phone(server, visit):
    if not AXE.exists():
        skip_outside_ci("No axe-core: `make test-slow` fetches it with npm.")
    seen, faults = Counter(), []
    for handle in ("asha", "meera", "lin"):
        page = visit(server.output("login", f"demo/{handle}"))
        for screen in tour(page, server.url, seen):
            page.evaluate(AXE.read_text())
            found = page.evaluate(SERIOUS, {})
            page.emulate_media(color_scheme="dark")
            page.wait_for_selector("html.dark", state="attached")
            page.set_viewport_size({"width": 380, "height": 800})
            found += page.evaluate(SERIOUS, {})
            found += ["too wide"] * (page.evaluate("document.documentElement.scrollWidth") > 380)
            page.emulate_media(color_scheme="light")
            page.set_viewport_size({"width": 1280, "height": 800})
            faults += [f"{screen}: {each}" for each in found]
    assert faults == []
    page.evaluate("document.body.append(document.createElement('button'))")  # a control: this one has no name
    assert page.evaluate(SERIOUS, {})
    assert {"/admin/cards/ID/", "/admin/reviews/ID/", "/admin/subjects/ID/", "/admin/inspection/"} <= set(seen)
    assert "/admin/sources/" in seen


def test_the_demo_is_removed_while_serving_and_another_tenant_stays(server, visit):
    (server.folder / "fleet.yaml").write_text("tenant: acme\npeople: [{handle: asha}]")
    server.output("apply", "fleet.yaml")
    ours, theirs = (server.output("token", f"{tenant}/asha") for tenant in ("acme", "demo"))
    server.api("/entries", ours, {"scope": "user/asha", "text": "Likes tea."})
    page = visit(server.output("login", "demo/asha"))

    assert server.output("remove-demo", "--yes") == "The demo has been removed."
    page.reload()
    assert ("/admin/login/" in page.url, server.call("/api/v1/me", token=theirs)[0]) == (True, 401)
    assert "no demo" in one_sentence(server.run("remove-demo"))
    with psycopg.connect(server.output("db", "url", "--owner")) as sql:
        assert tables_with("merchant", sql) == {}
        with pytest.raises(psycopg.errors.RaiseException):
            sql.execute("DELETE FROM audit_event")
    server.stop()
    assert "The demo was removed" in server.start("--demo").log
    assert [each["text"] for each in server.api("/entries", ours)["items"]] == ["Likes tea."]
    assert "is whole" in server.output("audit", "export", "acme", "log")
