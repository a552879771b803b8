"""A day's work in the production layout, through its proxy. `make production` runs this file."""

import email
import email.policy
import json
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.client.test_mcp import talk
from tests.conftest import skip_outside_ci
from tests.production.layout import PARTS, production, what_is_missing
from tests.sources.cast import file_of
from tests.system.conftest import browser, chromium  # noqa: F401 (fixtures)
from tests.system.server import eventually
from tests.world import CALLS, FLEET, KYC, add, case

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

OLD, NEW = (f"Merchants have {days} days to send missing documents." for days in (14, 21))
QUESTION, PASSWORD = "How long do merchants have to send missing documents?", "a long enough password"


@pytest.fixture(scope="module")
def layout():
    if what_is_missing():
        skip_outside_ci(what_is_missing())
    with production() as layout:
        people = [each | {"email": f"{each['handle']}@example.com"} for each in FLEET["people"]]
        layout.apply(tenant="acme", **FLEET | {"people": people})
        yield layout


@pytest.fixture(scope="module")
def api(layout):
    handles = ("asha", "bot", "cora")
    tokens = ThreadPoolExecutor().map(lambda handle: layout.output("token", f"acme/{handle}"), handles)
    return SimpleNamespace(**{handle: layout.client(token) for handle, token in zip(handles, tokens, strict=True)})


@pytest.fixture(scope="module")
def open_as(layout, browser):  # noqa: F811
    def opened(handle):
        page = browser.new_context(base_url=layout.url, ignore_https_errors=True).new_page()
        page.goto(layout.output("login", f"acme/{handle}"))
        return page

    return opened


@pytest.fixture(scope="module")
def entry(api):
    card = api.bot.post("/cards", scope=KYC, source="Policy", changes=[add(OLD)], cases=[case("14", question=QUESTION)])
    api.asha.post(f"/cards/{card['id']}/approve", revision=1)
    eventually(lambda: api.asha.get(f"/cards/{card['id']}")["state"] == "published")
    return api.bot.post("/recall", query=QUESTION)["results"][0]


def test_a_person_signs_in_by_link_and_then_by_password(open_as):
    page = open_as("adam")
    page.get_by_role("link", name="Set a password").click()
    for label in ("New password", "New password, again"):
        page.get_by_label(re.compile(f"^{label}:?$")).fill(PASSWORD)
    page.get_by_label("again").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Waiting for me")
    page.context.clear_cookies()
    page.goto("/")
    page.get_by_label("Organisation and handle").fill("acme/adam")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Password").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Waiting for me")
    assert {each["name"] for each in page.context.cookies() if each["secure"]} >= {"sessionid", "csrftoken"}


def test_a_correction_is_drafted_checked_approved_replayed_and_recalled(api, entry, open_as):
    source = api.asha.post("/sources", name="Policy", scopes=[KYC], file=file_of(NEW))
    eventually(lambda: api.asha.get(f"/sources/{source['id']}")["state"] == "ready")
    said = api.bot.post("/corrections", text="no, merchants get 21 days now, not 14", question=QUESTION)
    card = eventually(lambda: api.bot.get(f"/corrections/{said['id']}")["card"])
    page = open_as("asha")
    eventually(lambda: api.asha.get(f"/cards/{card}")["verdict"])
    page.goto(f"/admin/cards/{card}/")
    page.get_by_role("button", name="Approve", exact=True).first.click()
    expect(page.get_by_text("Agents now get this text")).to_be_visible()
    published = api.asha.get(f"/cards/{card}")
    assert (published["verdict"], published["replay"]["verdict"]) == ("clear", "pass")
    assert [api.bot.post("/recall", query=QUESTION)["results"][0]["text"] for _ in range(4)] == [NEW] * 4


def test_an_agent_recalls_over_mcp(layout, api, entry):
    caller = SimpleNamespace(token=api.bot.headers["Authorization"].split()[1], user=None)

    def recall(client):
        return client.call_tool("recall", {"query": QUESTION})

    # In a thread, since Playwright has this one's event loop.
    found = ThreadPoolExecutor().submit(talk, layout.url, caller, recall, tls=layout.tls).result()
    assert entry["id"] in json.dumps(found.structured_content)


def test_an_urgent_notice_arrives_by_email_with_a_link_through_the_proxy(layout, api):
    card = api.bot.post("/cards", scope=KYC, source="x", changes=[add("Ships need a flag.")], cases=[case("flag")])
    api.asha.post(f"/cards/{card['id']}/approve", revision=1)
    eventually(lambda: api.asha.get(f"/cards/{card['id']}")["state"] == "published")
    earlier, (hit,) = set(layout.mail()), api.bot.post("/recall", query="Ships need a flag.", limit=1)["results"]
    api.asha.post(f"/entries/{hit['id']}/quarantine", reason="Wrong.")
    texts = eventually(
        lambda: [
            email.message_from_bytes(each, policy=email.policy.default).get_body().get_content()
            for each in set(layout.mail()) - earlier
        ]
    )
    assert all(f"{layout.url}/admin/" in text and "flag" not in text for text in texts)


def test_a_subject_is_erased_and_the_certificate_is_checked_offline(layout, api):
    about = {"subject": "c-1", "purpose": CALLS}
    api.cora.post("/subjects/c-1/consents", purpose=CALLS, basis="consent", evidence="The form.")
    api.bot.post("/entries", scope="agent/bot", text="Zubin banks on Fridays.", **about)
    assert "Zubin" in json.dumps(api.bot.post("/recall", query="Zubin", **about)["results"])
    erasure = api.cora.post("/erasures", subject="c-1")
    assert "Zubin" not in json.dumps([api.bot.post("/recall", query="Zubin", **about)["results"] for _ in range(4)])
    eventually(lambda: api.cora.get(f"/erasures/{erasure['id']}")["state"] == "destroyed")
    certificate = api.cora.get(f"/erasures/{erasure['id']}/certificate")
    (layout.folder / "certificate.json").write_text(json.dumps(certificate))
    assert layout.run("audit", "verify", "certificate.json", DATABASE_URL="").returncode == 0


def test_a_large_file_passes_the_proxy_and_one_that_is_too_large_is_refused_by_memgov(api):
    assert api.bot.send("POST", "/api/v1/imports", {"padding": "a" * 19_000_000})[0] == 422
    status, _, content = api.bot.send("POST", "/api/v1/imports", {"padding": "a" * 22_000_000})
    assert (status, json.loads(content)["status"]) == (413, 413)


def test_a_backlog_shows_in_the_metrics_and_on_the_jobs_page_until_the_workers_are_back(layout, api, open_as):
    page = open_as("adam")
    layout.held |= (workers := {"worker 1", "worker 2"})
    for name in workers:
        layout.kill(name)
    api.bot.post("/cards", scope=KYC, changes=[add("Tractors are insured.")])
    page.goto("/admin/jobs/")
    expect(page.get_by_text("could start now")).to_be_visible()
    assert layout.metric("jobs_queued", "acme") > 0
    layout.held.clear()
    eventually(lambda: layout.metric("jobs_queued", "acme") == 0 and layout.is_healthy())


def test_the_doctor_is_content_and_no_log_holds_an_error_a_link_or_memory(layout, api):
    assert "FAULT" not in layout.output("doctor")
    assert "MEMGOV_PREPARED_STATEMENTS=off" in layout.run("doctor", MEMGOV_PREPARED_STATEMENTS="on").stdout
    assert "is whole" in layout.output("audit", "export", "acme", "log")
    assert layout.metric("jobs_dead", "acme") == 0
    assert all('"status": 200' in layout.log_of(name) for name in PARTS[:2])
    logs = {name: layout.log_of(name) for name in layout.parts}
    assert {name: found for name, log in logs.items() if (found := re.findall('.*(?:"ERROR"|Zubin|mg_).*', log))} == {}


def test_a_backup_needs_the_workers_ledger_and_is_restored_past_the_pooler(layout, api, entry):
    owner = {"DATABASE_OWNER_URL": layout.database_url()}
    elsewhere = layout.run("backup", "one.backup", MEMGOV_LEDGER=str(layout.folder / "no-ledger"), **owner)
    assert (elsewhere.returncode, "There is no ledger" in elsewhere.stderr) == (1, True)
    assert layout.run("backup", "one.backup", **owner).returncode == 0
    later = api.bot.post("/entries", scope="agent/bot", text="The lift is out of order.")["entry"]["id"]

    layout.held |= {*PARTS, "pooler"}
    for name in layout.held:
        layout.kill(name)
    with layout.sql("postgres", "postgres") as sql:
        sql.execute("ALTER ROLE memgov_owner CREATEDB")
    restored = layout.run("restore", "one.backup", DATABASE_URL=layout.database_url("memgov_app"), **owner)
    assert restored.returncode == 0, restored.stderr
    layout.held.clear()
    eventually(lambda: all(map(layout.is_serving, PARTS)) and layout.is_healthy(), 300)
    assert entry["id"] in [each["id"] for each in api.bot.post("/recall", query=QUESTION)["results"]]
    assert api.bot.send("GET", f"/api/v1/entries/{later}")[0] == 404
