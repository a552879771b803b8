"""A list that is cut says so."""

from memgov.console.screens import agents, entries, graph, readers, sources, transfer
from tests.console.forms import text_of
from tests.sources.cast import file_of
from tests.world import KYC, body_of


def test_the_readers_of_an_entry_are_paged_and_every_agent_is_named(acme, monkeypatch):
    monkeypatch.setattr(readers, "PAGE", 2)
    acme.configure(readers=["bot", "kiosk"])
    path = f"/admin/entries/{acme.seed()['id']}/reads/"
    for user in ("cust-1", "cust-2") * 2:
        acme.kiosk.acting_for(user).recall()
    acme.bot.recall()
    asha = acme.browser("asha")
    page = text_of(asha.get(path))
    assert ("kiosk (4); bot (1)." in page, "1 to 2 of 3" in page) == (True, True)
    assert list(asha.get(f"{path}?page=2").context["page"]) == [(("bot", None), 1)]


def test_flags_and_urgent_notices_say_how_many_there_are(acme, monkeypatch):
    monkeypatch.setattr(entries, "FLAGS_SHOWN", 1)
    seeded = [f"/entries/{acme.seed(f'Rule {number}.')['id']}" for number in range(4)]
    for reader in (acme.ben, acme.bot):
        assert reader.post(f"{seeded[0]}/flag", reason="Wrong.").status_code < 300
    for path in seeded:
        body_of(acme.rolf.post(f"{path}/quarantine", reason="Wrong."))
    page = text_of(acme.browser("asha").get(f"/admin{seeded[0]}/"))
    assert ("the latest 1 of 2 flags" in page, "1 more urgent notice is in your Inbox" in page) == (True, True)


def test_a_contracts_history_says_how_many_versions_there_are(acme, monkeypatch):
    monkeypatch.setattr(agents, "VERSIONS_SHOWN", 1)
    for outcome in ("One", "Two"):
        acme.fleet["agents"][0]["contract"] = {"outcome": outcome}
        acme.apply()
    assert "the latest 1 of 2 versions" in text_of(acme.browser("omar").get(acme.principal("bot").agent_path))


def test_imports_retired_sources_and_entities_say_how_many_there_are(acme, monkeypatch):
    for module, name in ((transfer, "RECENT"), (sources, "SHORT_LIST"), (graph, "LISTED")):
        monkeypatch.setattr(module, name, 1)
    asha = acme.browser("asha")
    for name in ("a", "b"):
        acme.asha.upload({f"{name}.md": f"Note {name}."}, "user/asha")
        source = acme.asha.post("/sources", name=name, scopes=[KYC], file=file_of(f"Text {name}.")).json()
        asha.post(f"/admin/sources/{source['id']}/retire/")
    body_of(acme.asha.post("/graph/facts", subject="person:A", relation="knows", object="person:B"), 201)
    assert "1 to 1 of 2" in text_of(asha.get("/admin/import/"))
    assert "Retired, 2 to 2 of 2: a" in text_of(asha.get("/admin/sources/?retired=2"))
    assert "1 to 1 of 2" in text_of(asha.get("/admin/graph/"))
