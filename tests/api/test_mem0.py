"""The mem0 endpoint's rules. tests/client/test_mem0.py runs the real client against it."""

import json
from dataclasses import dataclass

import pytest
from django.test import Client

from memgov.tenancy.specs import handle_for
from tests.world import body_of

ADD, SEARCH, ALL = "v3/memories/add/", "v3/memories/search/", "v3/memories/"
TEA = [{"role": "user", "content": "I like tea."}]
AL = {"user_id": "al"}


@dataclass
class Mem0:
    token: str

    def send(self, method, route, body=None):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        headers = {"Authorization": f"Token {self.token}"}
        return Client(enforce_csrf_checks=True).generic(method, f"/mem0/{route}", data, headers=headers)

    def add(self, text, status=200, **more):
        body = {"messages": [{"role": "user", "content": text}], **more}
        return body_of(self.send("POST", ADD, body), status)["results"][0]

    def one(self, method, memory, body=None, part=""):
        return self.send(method, f"v1/memories/{memory['id']}/{part}", body)

    def found(self, **filters):
        """The texts that a search for tea finds, which must be those that get_all lists."""
        searched = body_of(self.send("POST", SEARCH, {"query": "tea", "filters": filters}))["results"]
        listed = body_of(self.send("POST", ALL, {"filters": filters}))["results"]
        assert {each["id"] for each in searched} == {each["id"] for each in listed}
        return [each["memory"] for each in listed]


@pytest.fixture
def kiosk(acme):
    return Mem0(acme.kiosk.token)


def test_each_user_finds_only_their_own_memories(kiosk):
    users = ["al", "Al", "al ", "al@acme.co", "AL@acme.co", "अल", "../al", "al\n", "7"]
    kiosk.add("The tea room shuts at six.", agent_id="kiosk")
    for number, user in enumerate(users):
        assert kiosk.add(f"Tea {number}.", user_id=user, agent_id="kiosk", run_id="r")["user_id"] == user
    for number, user in enumerate(users):
        assert kiosk.found(user_id=user) == [f"Tea {number}."]
    assert kiosk.found(user_id=7, agent_id="kiosk", run_id="r") == ["Tea 8."]
    assert kiosk.found(agent_id="kiosk") == ["The tea room shuts at six."]


def test_a_read_by_id_gives_back_the_user_id_unless_it_is_a_contact(acme, kiosk):
    for given, shown in [("al", "al"), ("Al B", "Al B"), ("al@acme.co", handle_for("al@acme.co"))]:
        assert body_of(kiosk.one("GET", kiosk.add("Tea.", user_id=given)))["user_id"] == shown
    kiosk.add("More tea.", user_id="al@acme.co", run_id="al@acme.co")
    assert kiosk.found(user_id="al@acme.co", run_id="al@acme.co") == ["More tea."]
    assert "acme.co" not in json.dumps(acme.cora.entries(f"user/{handle_for('al@acme.co')}"))


@pytest.mark.parametrize(
    ("method", "body", "part"),
    [("GET", None, ""), ("PUT", {"text": "No."}, ""), ("DELETE", None, ""), ("GET", None, "history/")],
)
def test_an_id_opens_nothing_to_a_token_that_may_not_act_for_its_user(acme, globex, kiosk, method, body, part):
    memory, missing = kiosk.add("Tea.", **AL), {"id": "00000000-0000-4000-8000-000000000000"}
    expected = body_of(kiosk.one(method, missing, body, part), 404)
    for other in (acme.scribe, acme.otto, acme.adam, globex.kiosk, acme.caller("kiosk", "subagent")):
        assert body_of(Mem0(other.token).one(method, memory, body, part), 404) == expected
    assert kiosk.one(method, memory, body, part).status_code == 200


def test_only_user_messages_are_stored_and_each_only_once(kiosk):
    messages = [
        {"role": "system", "content": "Sell tea."},
        *TEA,
        {"role": "assistant", "content": "You like green tea."},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "text", "text": "Black tea."}]},
        {"role": "user", "content": " "},
    ]
    for event in ("ADD", "NONE"):
        reply = body_of(kiosk.send("POST", ADD, {"messages": messages, **AL}))
        assert ([each["event"] for each in reply["results"]], reply["skipped"]) == ([event] * 2, [0, 2, 3, 5])
    assert kiosk.found(**AL) == ["I like tea.", "Black tea."]


def test_a_message_can_return_after_an_update_or_delete_but_does_not_undo_a_correction(acme):
    scribe = Mem0(acme.scribe.token)
    body_of(scribe.one("PUT", scribe.add("Tea.", user_id="ben"), {"text": "Green tea."}))
    body_of(scribe.one("DELETE", scribe.add("Tea.", user_id="ben")))
    again = scribe.add("Tea.", user_id="ben")
    body_of(acme.ben.patch(f"/entries/{again['id']}", version=1, text="No tea."))
    assert scribe.add("Tea.", user_id="ben")["event"] == "NONE"
    assert scribe.found(user_id="ben") == ["Green tea.", "No tea."]


def test_a_refused_message_is_named_and_the_others_are_kept(kiosk):
    messages = [{"role": "user", "content": "My tea card is 4111 1111 1111 1111."}, *TEA]
    problem = body_of(kiosk.send("POST", ADD, {"messages": messages, **AL}), 422)
    assert (problem["code"], problem["detail"][:11]) == ("refused_by_screen", "messages[0]")
    assert [each["memory"] for each in problem["results"]] == kiosk.found(**AL) == ["I like tea."]
    secret = {"messages": TEA, "metadata": {"api_key": "q8Zr2LmX0vT7bN4kW9sD"}, **AL}
    assert body_of(kiosk.send("POST", ADD, secret), 422)["code"] == "refused_by_screen"


@pytest.mark.slow
def test_a_write_that_needs_a_card_is_pending_until_it_is_approved(acme):
    bot = Mem0(acme.bot.token)

    def approve(reply):
        assert reply["status"] == "PENDING"
        assert acme.ben.approve(acme.ben.card({"id": reply["card"]})).status_code == 200
        acme.work()

    added = bot.add("Tea.", 202, user_id="ben")
    assert (added["id"], added["event"], bot.found(user_id="ben")) == (None, "PENDING", [])
    assert bot.add("Tea.", 202, user_id="ben")["card"] == added["card"]
    approve(added)
    (memory,) = acme.ben.entries("user/ben")
    updated = body_of(bot.one("PUT", memory, {"text": "Green tea."}), 202)
    assert [updated["memory"]] == bot.found(user_id="ben") == ["Tea."]
    approve(updated)
    deleted = body_of(bot.one("DELETE", memory), 202)
    assert bot.found(user_id="ben") == ["Green tea."]
    approve(deleted)
    changes = [(each["old_memory"], each["new_memory"]) for each in body_of(bot.one("GET", memory, part="history/"))]
    assert changes == [(None, "Tea."), ("Tea.", "Green tea."), ("Green tea.", None)]


def test_labels_and_metadata_filter_and_an_update_replaces_only_the_metadata(kiosk):
    one = kiosk.add("Tea one.", run_id="r1", app_id="shop", metadata={"cups": 1, "user_id": "bo"}, **AL)
    kiosk.add("Tea two.", run_id="r2", app_id="shop", metadata={"cups": 2}, **AL)
    assert (one["user_id"], one["metadata"]) == ("al", {"cups": 1, "user_id": "bo"})
    assert kiosk.found(AND=[{"OR": [AL]}, {"run_id": "r1"}]) == kiosk.found(metadata={"cups": 1}, **AL) == ["Tea one."]
    assert kiosk.found(app_id="shop", metadata={"cups": {"gt": 1, "lte": 2}}, **AL) == ["Tea two."]
    updated = body_of(kiosk.one("PUT", one, {"metadata": {"milk": True}}))
    assert (updated["run_id"], updated["metadata"], updated["memory"]) == ("r1", {"milk": True}, "Tea one.")


def test_a_memory_expires_on_its_date_unless_that_is_cleared(kiosk, time_machine):
    time_machine.move_to("2040-01-01T12:00:00Z")
    kept, _ = (kiosk.add(text, expiration_date="2040-01-01", **AL) for text in ("Tea.", "Iced tea."))
    assert kept["expiration_date"] == "2040-01-01"
    body_of(kiosk.one("PUT", kept, {"expiration_date": None}))
    time_machine.move_to("2040-01-02T00:00:00Z")
    assert kiosk.found(**AL) == ["Tea."]


def test_pages_reach_every_memory_beyond_those_that_are_counted(kiosk, monkeypatch):
    monkeypatch.setattr("memgov.api.mem0.operations.PAGE", 1)
    monkeypatch.setattr("memgov.api.mem0.operations.COUNTED", 2)
    ids = [kiosk.add(f"Tea {number}.", **AL)["id"] for number in range(5)]
    pages = [body_of(kiosk.send("POST", f"{ALL}?page={n}&page_size=2", {"filters": AL})) for n in (1, 2, 3)]
    assert [each["id"] for page in pages for each in page["results"]] == ids
    said = [(page["count"], bool(page["notice"]), bool(page["next"])) for page in pages]
    assert said == [(3, True, True), (5, False, True), (5, False, False)]


def test_an_imported_export_is_served_with_its_labels_and_metadata(acme, kiosk):
    record = {"id": "m1", "memory": "Likes tea.", "run_id": "r", "metadata": {"cups": 2}, "categories": ["food"]}
    acme.kiosk.acting_for("al").upload({"mem0.json": json.dumps([record])}, scope="user/al")
    (memory,) = body_of(kiosk.send("POST", ALL, {"filters": {"run_id": "r", **AL}}))["results"]
    assert (memory["metadata"], memory["categories"]) == ({"cups": 2}, ["food"])


def test_what_cannot_be_honoured_is_refused_by_name_and_audited(acme, kiosk):
    image = [*TEA, {"role": "user", "content": {"type": "image_url", "image_url": {"url": "x"}}}]
    table = [
        (ADD, {"messages": TEA, "timestamp": 1, **AL}, "timestamp"),
        (ADD, {"messages": TEA, "infer": True, **AL}, "infer"),
        (ADD, {"messages": TEA, "run_id": "r"}, "user_id"),
        (ADD, {"messages": TEA, "user_id": ""}, "user_id"),
        (ADD, {"messages": TEA, "user_id": "a\ud800"}, "user_id"),
        (ADD, {"messages": TEA, "filters": {"user_id": "bo"}, **AL}, "user_id"),
        (ADD, {"messages": TEA * 201, **AL}, "messages"),
        (ADD, {"messages": ["Tea."], **AL}, "messages[0]"),
        (ADD, {"messages": image, **AL}, "messages[1].content"),
        (ADD, [], "body"),
        (SEARCH, {"query": "tea"}, "user_id"),
        (SEARCH, {"query": "tea", "filters": {"user_id": "*"}}, "user_id"),
        (SEARCH, {"query": "tea", "filters": {"user_id": None, "run_id": "r"}}, "user_id"),
        (SEARCH, {"query": "tea", "filters": {"user_id": {"ne": "al"}}}, "user_id"),
        (SEARCH, {"query": "tea", "filters": {"user_id": handle_for("Al")}}, "user_id"),
        (SEARCH, {"query": "tea", "filters": {"NOT": [AL]}}, "filters.NOT"),
        (SEARCH, {"query": "tea", "filters": AL, "metadata": {"a": {"in": [1]}}}, "metadata.a.in"),
        (SEARCH, {"query": "tea", "filters": AL, "top_k": 201}, "top_k"),
        (ALL, {"filters": {"metadata": {"a": {"gt": []}}, **AL}}, "filters"),
        (ALL, {"filters": AL, "categories": ["food"]}, "categories"),
        (f"{ALL}?page=0", {"filters": AL}, "page"),
        (f"{ALL}?caller=1", {"filters": AL}, "caller"),
        ("v2/memories/search/", {}, "POST v2/memories/search"),
    ]
    for route, body, name in table:
        assert body_of(kiosk.send("POST", route, body), 422)["detail"].startswith(f"{name}: "), body
    assert body_of(kiosk.send("POST", ADD, b"{"), 422)["code"] == "malformed_json"
    assert (acme.count("request.refused"), kiosk.found(**AL)) == (len(table) + 1, [])


def test_the_token_decides_whose_memory_is_open_and_how_fast(acme, kiosk, settings):
    for token in ("", "m0-key", acme.kiosk.token[:-1]):
        assert body_of(Mem0(token).send("GET", "v1/ping/"), 401)["code"] == "no_valid_token"
    for ids, code in [({"user_id": "ben"}, "not_acting_for"), ({"agent_id": "bot"}, "scope_forbidden")]:
        assert body_of(kiosk.send("POST", ADD, {"messages": TEA, **ids}), 403)["code"] == code
    assert Mem0(acme.ben.token).add("Tea.", user_id="ben")["event"] == "ADD"
    settings.MEMGOV_MAX_REQUESTS_PER_MINUTE = 0
    reply = kiosk.send("GET", "v1/ping/")
    assert (reply.status_code, reply["Content-Type"], "Retry-After" in reply) == (429, "application/json", True)


def test_a_search_leaves_a_manifest_of_what_it_served(acme, kiosk):
    memory = kiosk.add("Tea.", **AL)
    manifest = body_of(kiosk.send("POST", SEARCH, {"query": "tea", "filters": AL, "limit": 1}))["manifest"]
    read = body_of(acme.kiosk.acting_for("al").get(f"/manifests/{manifest}"))
    assert (read["reader"], read["user"], read["items"]) == ("kiosk", "al", [{"id": memory["id"], "version": 1}])
