"""Sources and their editions, which need no model."""

from http.server import BaseHTTPRequestHandler

import pytest

from corrections.models import Edition, Passage
from corrections.tasks import sources as tasks
from tests.sources.cast import HANDBOOK, TRUE, add_edition, add_source, check_of, checked, file_of
from tests.sources.files import PAGE_BREAK, SCAN, make_docx, make_pdf
from tests.tables import tables_with
from tests.world import KYC, SHARED, add, body_of, refused

RULE = "Refunds take 5 days."


def passages_of(world, source):
    with world.inside():
        newest = Edition.objects.filter(source=source["id"], error="").order_by("number").last()
        return list(Passage.objects.filter(edition=newest).order_by("position").values_list("heading", "page", "text"))


def status_of(world, source):
    now = body_of(world.asha.get(f"/sources/{source['id']}"))
    return now["state"], now["edition"], now["passages"]


@pytest.fixture
def site(peer):
    """The peer also serves `page`, which is HTML or a status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            peer.calls.append(self.path)
            is_down = isinstance(peer.page, int)
            self.send_response(peer.page if is_down else 200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"" if is_down else peer.page.encode())

        def log_message(self, *_):
            """Keeps quiet."""

    peer.RequestHandlerClass, peer.page = Handler, f"<p>{RULE}</p>"
    return peer


def add_url(world, site, **more):
    return body_of(world.asha.post("/sources", name="Site", scopes=[KYC], url=f"{site.url}/help", **more), 201)


def test_changing_a_source_takes_every_scope_and_reading_it_takes_one(acme, globex):
    acme.configure(SHARED, approvers=["otto"])
    refused(acme.asha.post("/sources", name="A", scopes=[KYC, SHARED], file=file_of(RULE)), 403, "not_approver")
    source = add_source(acme, scopes=[KYC, SHARED])
    path, for_asha = f"/sources/{source['id']}", acme.bot.acting_for("asha")
    assert [body_of(each.get("/sources"))["items"] for each in (acme.otto, acme.ben, for_asha, globex.adam)] == [
        [source],
        [],
        [],
        [],
    ]
    refused(for_asha.get(path), 404, "not_found")
    for caller, code in ((acme.asha, "not_approver"), (for_asha, "agents_never_add_sources")):
        refused(caller.post(f"{path}/editions", file=file_of(RULE)), 403, code)
        refused(caller.delete(path), 403, code)


@pytest.mark.parametrize(
    ("path", "content", "heading", "page"),
    [
        ("a.md", f"# Billing\n\n## Refunds\n\n{RULE}", "Billing > Refunds", None),
        ("a.TXT", RULE, "", None),
        ("a.html", f"<h1>Billing</h1><h2>Refunds</h2><p>{RULE}</p>", "Billing > Refunds", None),
        ("a.docx", make_docx("# Billing", "## Refunds", RULE), "Billing > Refunds", None),
        ("a.pdf", make_pdf("# Billing", "We bill monthly.", PAGE_BREAK, "## Refunds", RULE), "Billing > Refunds", 2),
    ],
    ids=["markdown", "text", "html", "docx", "pdf"],
)
def test_each_format_keeps_its_heading_and_page(acme, path, content, heading, page):
    source = add_source(acme, content, path=path)
    assert (source["state"], passages_of(acme, source)[-1]) == ("ready", (heading, page, RULE))


def test_secrets_and_contacts_are_masked_and_the_file_is_not_kept(acme, owner_sql):
    key, address = "ghp_" + "a1B2c3D4e5F6" * 3, f"{acme.name}@acme.co"
    source = add_source(acme, f"# Ask {address}\n\nThe token is {key} today. Write to {address} for more.")
    ((heading, _, text),) = passages_of(acme, source)
    assert (heading.startswith("Ask "), text.startswith("The token is "), text.endswith(" for more.")) == (True,) * 3
    assert (key in text, tables_with(address, owner_sql)) == (False, {})
    with acme.inside():
        assert list(Edition.objects.values_list("content", flat=True)) == [None]


def test_a_file_that_cannot_be_a_source_is_refused_with_the_cause(acme, settings):
    for content, cause in ((make_pdf(SCAN), "is a scan"), (make_pdf(RULE, password="x"), "password")):
        source = add_source(acme, content, path="a.pdf")
        assert (source["state"], source["passages"], cause in source["error"]) == ("failed", 0, True)
    card = checked(acme, add(TRUE))
    assert (card["verdict"], check_of(card)["reason"]) == ("unchecked", "No source of this scope could be read.")

    def upload(file):
        return acme.asha.post("/sources", name="A", scopes=[KYC], file=file)

    settings.MEMGOV_MAX_SOURCE_BYTES = 100
    assert (
        "101 bytes, and the limit for a source is 100"
        in refused(upload(file_of("a" * 101)), 413, "too_large")["detail"]
    )
    assert "must end in one of .md" in body_of(upload(file_of(RULE, "a.xlsx")), 422)["detail"]
    assert "is empty" in body_of(upload(file_of("")), 422)["detail"]
    assert "base64" in body_of(upload({"path": "a.md", "content_base64": "é!"}), 422)["detail"]


def test_the_same_bytes_make_no_edition_and_a_failed_one_leaves_the_last_in_use(acme):
    source = add_source(acme)
    editions = f"/sources/{source['id']}/editions"
    assert body_of(acme.asha.post(editions, file=file_of(HANDBOOK)), 200) == source
    assert body_of(acme.asha.post(editions, file=file_of(b"\xff\xfe\xfa")), 201)["state"] == "processing"
    acme.work()
    assert status_of(acme, source) == ("failed", 2, 5)
    assert len(acme.notices("asha", "could not be read")) == 1
    body_of(acme.asha.post(editions, file=file_of(b"\xff\xfe\xfb")), 201)
    add_edition(acme, source, RULE)
    assert (status_of(acme, source), acme.count("source.failed")) == (("ready", 4, 1), 1)
    assert body_of(acme.asha.delete(f"/sources/{source['id']}"))["retired"] is True
    refused(acme.asha.post(editions, file=file_of(HANDBOOK)), 409, "retired")
    assert body_of(acme.asha.get("/sources"))["items"] == []


def test_a_url_is_refreshed_through_an_outage_and_only_new_text_makes_an_edition(acme, site, clock):
    source = add_url(acme, site, refresh_hours=6)
    acme.tick()
    assert (status_of(acme, source), site.calls) == (("ready", 1, 1), ["/help"])
    for page, hours, status, calls in (
        (f"<p id='x'>{RULE}</p>", 5, ("ready", 1, 1), 1),
        (f"<p id='x'>{RULE}</p>", 2, ("ready", 1, 1), 2),
        (503, 7, ("failed", 1, 1), 7),
        (503, 2, ("failed", 1, 1), 12),
        (f"<p>{RULE}</p>", 2, ("ready", 1, 1), 13),
        (f"<p>{RULE}</p><p>Parking is free.</p>", 7, ("ready", 2, 2), 14),
    ):
        site.page = page
        clock(hours=hours)
        acme.tick()
        assert (status_of(acme, source), len(site.calls)) == (status, calls)
    assert acme.count("source.failed") == 1


def test_a_url_passes_the_outbound_guard(acme, site, settings):
    settings.MEMGOV_OUTBOUND_ALLOW = []
    source = add_url(acme, site)
    acme.work()
    assert "127.0.0.1 is a private address" in body_of(acme.asha.get(f"/sources/{source['id']}"))["error"]
    acme.fleet["outbound_hosts"] = []
    acme.apply()
    assert "outbound_hosts" in body_of(acme.asha.post("/sources", name="A", scopes=[KYC], url=site.url), 422)["detail"]
    assert (site.calls, acme.publish(add(TRUE))["verdict"]) == ([], "unchecked")


def test_a_source_that_is_never_read_holds_no_card_up(acme, site, monkeypatch):
    erased = add_url(acme, site)
    body_of(acme.cora.post("/erasures", include=[f"sources:{erased['id']}"]))
    assert (acme.publish(add(TRUE))["verdict"], status_of(acme, erased)[0], site.calls) == ("unchecked", "failed", [])

    monkeypatch.setattr(tasks, "read_with_limits", lambda *_: 1 / 0)
    source = body_of(acme.asha.post("/sources", name="A", scopes=[KYC], file=file_of(RULE)), 201)
    assert (acme.publish(add("Parking is free."))["verdict"], status_of(acme, source)[0]) == ("unchecked", "failed")
    monkeypatch.undo()
    body_of(acme.adam.post(f"/sources/{source['id']}/editions", file=file_of(RULE)))  # the same, read again
    acme.work()
    assert status_of(acme, source) == ("ready", 1, 1)


def test_a_verdict_is_null_until_the_checks_have_seen_the_sources_as_they_are(acme):
    card = acme.bot.propose(add(TRUE))
    assert card["verdict"] is None
    acme.work()
    assert check_of(acme.asha.card(card))["reason"] == "This scope has no source to check against."
    body_of(acme.asha.post("/sources", name="A", scopes=[KYC], file=file_of(RULE)), 201)
    assert (acme.asha.card(card)["verdict"], body_of(acme.asha.get("/cards?verdict=unchecked"))["items"]) == (None, [])
    acme.work()
    assert [each["id"] for each in body_of(acme.asha.get("/cards?verdict=unchecked"))["items"]] == [card["id"]]


def test_a_card_that_loses_its_approval_before_any_job_ran_still_gets_a_verdict(acme):
    acme.configure(self_approval=True)
    card = acme.abe.propose(add(TRUE))
    assert card["state"] == "approved"
    acme.configure(quorum=2)
    acme.work()
    assert (acme.asha.card(card)["state"], acme.asha.card(card)["verdict"]) == ("open", "unchecked")
