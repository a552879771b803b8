"""Bad input gets a clear error that names the field, and nothing is written."""

import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from tests.world import KYC, NEW, World, add, body_of, case, refused

ENTRY = {"scope": "user/ben", "text": "Tea."}
CARD = {"scope": KYC, "changes": [add(NEW)]}


def nested(depth):
    return [nested(depth - 1)] if depth else 1


def with_assertion(**assertion):
    return {**CARD, "cases": [{**case("x"), "assert": [assertion]}]}


@pytest.fixture(scope="module")
def world():
    return World()


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/entries", b'{"scope": "user/ben",\n "text": }', "line 2"),
        ("/entries", b'{"text": "caf\xe9"}', "UTF-8"),
        ("/entries", b"", "body"),
        ("/entries", b"[]", "body"),
        ("/entries", b"[" * 100_000, "nested too deeply"),
        ("/entries", b'{"scope": "user/ben", "text": "x", "data": {"n": NaN}}', "data.n"),
        ("/entries", b'{"scope": "user/ben", "text": "x", "data": 1e999}', "data"),
        ("/entries", b'{"data": ' + b"9" * 5000 + b"}", "number"),
        ("/entries", {"scope": "user/ben"}, "text"),
        ("/entries", {**ENTRY, "scope": "ben"}, "scope"),
        ("/entries", {**ENTRY, "text": " \n"}, "text"),
        ("/entries", {**ENTRY, "text": 5}, "text"),
        ("/entries", {**ENTRY, "text": "x" * 8001}, "text: Has 8,001 characters, and the limit is 8,000"),
        ("/entries", {**ENTRY, "text": "a\x00b"}, "text: Holds a NUL"),
        ("/entries", {**ENTRY, "text": "a\ud800b"}, "text"),
        ("/entries", {**ENTRY, "data": {"a": ["\x00"]}}, "data.a[0]"),
        ("/entries", {**ENTRY, "data": {"\x00": 1}}, "data"),
        ("/entries", {**ENTRY, "data": nested(32)}, "depth of 32"),
        ("/entries", {**ENTRY, "key": "k" * 201}, "key"),
        ("/entries", {**ENTRY, "tags": ["t" * 101]}, "tags[0]"),
        ("/entries", {**ENTRY, "kind": "gossip"}, "kind"),
        ("/entries", {**ENTRY, "pinned": "yes"}, "pinned"),
        ("/entries", {**ENTRY, "expires_at": "2030-01-01T00:00:00"}, "expires_at"),
        ("/entries", {**ENTRY, "expires_at": 1900000000}, "expires_at"),
        ("/entries", {**ENTRY, "expires_at": "9999-12-31T23:59:59-12:00"}, "expires_at"),
        ("/entries", {**ENTRY, "subject": "c-17"}, "purpose"),
        ("/entries?colour=red", ENTRY, "colour"),
        ("/recall", {"query": "a\x00"}, "query"),
        ("/recall", {"query": "\udfff"}, "query"),
        ("/recall", {"query": "x", "limit": 0}, "limit"),
        ("/recall", {"query": "x", "scopes": []}, "scopes"),
        ("/recall", {"query": "x", "filter": {"$or": []}}, "$or"),
        ("/cards", {**CARD, "changes": []}, "changes"),
        ("/cards", {**CARD, "changes": [{"action": "add", "content": NEW}]}, "changes[0].content: Unknown field"),
        ("/cards", {**CARD, "changes": [{"action": "merge"}]}, "changes[0]"),
        ("/cards", {**CARD, "changes": [{"action": "retire", "entry": "e", "version": 2**40}]}, "changes[0].version"),
        ("/cards", {**CARD, "changes": [add("x")] * 5001}, "at most 5,000 changes"),
        ("/cards", {**CARD, "changes": [add("x", key="k"), add("y", key="k")]}, "same key"),
        ("/cards", {**CARD, "checked_at": "2999-01-01T00:00:00Z"}, "checked_at"),
        ("/cards", {**CARD, "session": 5}, "session"),
        ("/cards", {**CARD, "cases": [{**case("x"), "assert": []}]}, "cases[0].assert"),
        ("/cards", with_assertion(type="javascript", value="1"), "cases[0].assert[0].type"),
        ("/cards", with_assertion(type="regex", value="(?<=a)b"), "RE2"),
        ("/cards", with_assertion(type="contains", value=["a"]), "one string"),
        ("/cards", with_assertion(type="contains", value=""), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_by_name(world, path, body, named):
    code = "malformed_json" if named in ("line 2", "UTF-8", "number") else "invalid"
    assert named in refused(world.ben.send("POST", path, body), 422, code)["detail"]
    assert world.ben.entries("user/ben") == body_of(world.ben.get("/cards"))["items"] == []


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=201", "limit=x", "cursor=%25", "cursor=YXxi", "key=%00", "state=open", "limit=1&limit=2"],
)
def test_a_bad_query_is_refused_by_name(world, query):
    assert query.partition("=")[0] in refused(world.ben.get(f"/entries?{query}"), 422, "invalid")["detail"]


def test_a_refusal_does_not_repeat_the_text(world):
    for body in ({**CARD, "changes": [{"action": "MARKER"}]}, {**CARD, "changes": [add("MARKER" * 2000)]}):
        assert b"MARKER" not in world.ben.send("POST", "/cards", body).content


def test_a_body_over_the_limit_is_too_large(world):
    refused(world.ben.post("/entries", **ENTRY, data="x" * 2**21), 413, "too_large")


def test_text_at_the_limit_comes_back_exactly(acme):
    text = " <b>'; DROP TABLE x; -- %s {x}\r\n\u200d👩🏽\u200d💻".ljust(8000, "é")
    assert acme.ben.remember("user/ben", text, data=nested(31))["text"] == acme.ben.recall(text)[0] == text


def test_wrong_routes_methods_and_ids_are_problems(world):
    refused(world.ben.get("/entries/"), 404, "not_found")
    refused(world.ben.get("/entries/%00"), 404, "not_found")
    refused(world.ben.send("PUT", "/entries", {}), 405, "wrong_method")


def test_a_token_is_limited_to_so_many_requests_a_minute(acme, settings):
    settings.MEMGOV_MAX_REQUESTS_PER_MINUTE = 2
    replies = [acme.ben.get("/cards") for _ in range(5)]
    assert [reply.status_code for reply in replies] == [200, 200, 429, 429, 429]
    assert 0 < int(replies[-1]["Retry-After"]) <= 60
    assert len(acme.events("request.refused")) == 1
    body_of(acme.asha.get("/cards"))


def test_the_api_describes_itself_with_nothing_from_another_host():
    schema = body_of(Client().get("/api/v1/openapi.json"))
    headers = [each["name"] for each in schema["paths"]["/api/v1/cards"]["post"]["parameters"]]
    assert headers == ["On-Behalf-Of", "Token-Mode", "Project", "Idempotency-Key"]
    page = Client().get("/api/v1/docs").content.decode()
    assert "swagger-ui" in page
    assert 'src="http' not in page
    assert 'href="http' not in page


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
FIELDS = {
    "/entries": (ENTRY, ["scope", "text", "key", "kind", "section", "tags", "data", "expires_at", "source", "cases"]),
    "/recall": ({"query": "x"}, ["query", "scopes", "limit", "min_score", "filter", "kinds", "as_of"]),
    "/cards": (CARD, ["changes", "retire_cases", "manifest", "checked_at", "correction", "cases"]),
}


@pytest.mark.parametrize("path", FIELDS)
@pytest.mark.slow
def test_no_value_in_any_field_is_a_server_error(acme, path):
    usual, fields = FIELDS[path]

    @given(st.sampled_from(fields), JSON)
    def send(field, value):
        assert acme.ben.send("POST", path, {**usual, field: value}).status_code < 500

    send()
