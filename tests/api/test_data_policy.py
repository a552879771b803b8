"""A scope's schema for `data`, and the fields that it restricts."""

import pytest

from memgov.core.errors import Invalid
from tests.console.forms import submit
from tests.world import KYC, NEW, add, body_of, refused, replace

DATA = {"price": 10, "margin": "M4RGIN"}


def test_data_must_meet_the_schema_and_the_error_does_not_quote_it(acme, peer):
    acme.configure(schema={"type": "object", "properties": {"price": {"type": "number"}}})
    problem = refused(
        acme.bot.post("/cards", scope=KYC, changes=[add("x"), add("y", data={"price": "ten"})]), 422, "invalid"
    )
    assert (problem["errors"][0]["field"], "ten" in problem["detail"]) == ("changes[1].data", False)
    acme.bot.propose(add(NEW, data={"price": 10}))
    acme.configure(schema={"$ref": peer.url})
    refused(acme.bot.post("/entries", scope=KYC, text="x", data={}), 422, "invalid")
    assert peer.calls == []
    with pytest.raises(Invalid, match="not a JSON Schema"):
        acme.configure(schema={"type": "nonsense"})


def test_a_restricted_field_reaches_only_those_named_by_any_route(acme):
    acme.configure(readers=["bot", "scribe", "ben"], restricted={"margin": ["scribe"]})
    card = acme.decide(acme.scribe.propose(add(NEW, data=DATA)))
    (entry,) = acme.bot.entries()
    assert (entry["data"], entry["redacted"]) == ({"price": 10}, ["margin"])
    assert acme.scribe.entry(entry)["data"] == acme.rolf.entry(entry)["data"] == DATA
    probe = {"filter": {"margin": DATA["margin"]}}
    assert (acme.bot.recall(**probe), acme.scribe.recall(**probe)) == ([], [NEW])

    path = f"/entries/{entry['id']}"
    refused(acme.bot.patch(path, version=1, data=DATA), 403, "restricted_data")
    own = acme.ben.propose(replace(entry, "Reworded."))
    body_of(acme.asha.edit(own, changes=[replace(entry, "Reworded.", data=DATA | {"price": 11})]))
    ben, receipt = acme.browser("ben"), f"/admin/receipts/{card['receipt']['id']}/"
    replies = [
        *(acme.ben.get(each) for each in (path, f"{path}/versions", f"/cards/{own['id']}")),
        *(acme.ben.post(each, query="LLP") for each in ("/recall", "/context")),
        *(ben.get(each) for each in (f"/admin{path}/", f"/admin/cards/{own['id']}/", receipt)),
        acme.browser("audrey").get(receipt),
    ]
    assert [(each.status_code, b"M4RGIN" in each.content) for each in replies] == [(200, False)] * len(replies)


def test_the_console_keeps_both_settings_and_opening_a_field_is_a_weakening(acme):
    acme.configure(schema={"type": "object"}, restricted={"margin": []})
    submit(acme.browser("adam"), f"/admin/scopes/{acme.scope(KYC).id}/", {})
    assert acme.apply().changes == []
    assert "more readers now see margin" in acme.configure(restricted={"margin": ["bot"]}).warnings[0]
