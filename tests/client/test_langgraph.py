import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer

import pytest

from memgov.core.outbound import signing_secret
from memgov_client import AsyncClient, Client, Conflict, MemgovError
from tests.client.howto import run_howto
from tests.world import KYC, NEW, add, body_of, case

pytestmark = pytest.mark.slow

OWN = "agent/bot"
BEN, LONG = ("users", "ben"), ("n" * 150, "m" * 150)
ITEMS = [
    (BEN, "prefs", {"n": 1, "theme": "dark", "at": {"city": "Pune", "floor": 3}, "tags": ["a", "b"]}),
    (("users", "asha"), "prefs", {"n": 2.5, "theme": "light", "at": {"city": "Goa", "floor": 1}, "tags": ["a"]}),
    (BEN, "drafts", {"n": "10", "theme": None, "at": "home"}),
    (("users", "ben", "prefs"), "", {"n": 4, "a: b": " x\ny ", "true": "true", "": ""}),
    (("users", "benny"), "a/b", {"n": 5, "theme": True}),
    (("users", "benny", "a"), "b", {"n": 6}),
    (("users/ben", "नोट %2F"), "..\n#", {}),
    (LONG, "one", {"text": "word " * 2000}),
    (LONG, "two", {"n": 7}),
    ((LONG[0], LONG[1] + "x"), "one", {"n": 8}),
]
FILTERS = [
    {"theme": "dark"},
    {"theme": None},
    {"theme": {"$ne": "dark"}},
    {"n": {"$eq": 2.5}},
    {"n": {"$gt": 4}},
    {"n": {"$gte": 2.5, "$lt": 6}},
    {"n": {"$lte": "4"}, "theme": "dark"},
    {"at": {"city": "Pune"}},
    {"at": {"floor": {"$lt": 2}}},
    {"at": {"$eq": {"city": "Pune"}}},
    {"tags": ("a", "b")},
    {"tags": [{"$ne": "b"}]},
    {"n": {"$in": [1]}},
]


def table():
    """Batches of operations."""
    from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp

    def listing(prefix=(), suffix=(), **more):
        return ListNamespacesOp((MatchCondition("prefix", prefix), MatchCondition("suffix", suffix)), **more)

    return [
        [SearchOp(()), ListNamespacesOp()],
        [PutOp(*item) for item in ITEMS],
        [GetOp(namespace, key) for namespace, key, _ in ITEMS],
        [SearchOp(prefix) for prefix in [(), ("users",), BEN, ("user",), ("*",), LONG, (*BEN, "prefs")]],
        [SearchOp(("users",), limit=limit, offset=offset) for limit, offset in [(2, 0), (2, 1), (0, 0), (5, 50)]],
        *([SearchOp(("users",), filter)] for filter in FILTERS),
        [SearchOp(("users",), {"n": {"$gt": 1}}, limit=2, offset=1)],
        [listing(), listing(BEN), listing(("*", "ben")), listing(suffix=("ben", "*")), listing(("users",), ("a",))],
        [listing(max_depth=1), listing(("users",), max_depth=2, limit=2, offset=1), listing(suffix=("*",) * 4)],
        [PutOp(BEN, "prefs", {"n": 0}), GetOp(BEN, "prefs"), PutOp(BEN, "prefs", {"n": 9})],
        [PutOp(BEN, "drafts", None), PutOp(BEN, "never", None)],
        [GetOp(BEN, "drafts"), GetOp(("nobody",), "prefs"), SearchOp(BEN)],
        [PutOp(BEN, "drafts", {"n": 3})],
        [SearchOp(BEN)],
        ["no operation"],
    ]


def plain(result):
    if isinstance(result, list):
        return [plain(each) for each in result]
    if hasattr(result, "value"):
        return type(result), result.namespace, result.key, result.value, getattr(result, "score", None)
    return result


def answer(batch, ops):
    try:
        return plain(batch(ops))
    except ValueError as error:
        return str(error)


@pytest.fixture
def client(acme, server_url):
    with Client(server_url, acme.bot.token) as client:
        yield client


@pytest.fixture
def adapter():
    import memgov_client.langgraph

    return memgov_client.langgraph


@pytest.fixture
def store(adapter, client):
    return adapter.MemgovStore(client)


def test_it_answers_as_the_in_memory_store_does(store):
    from langgraph.store.memory import InMemoryStore

    class NewestFirst(InMemoryStore):
        """Lists as LangGraph's database stores do."""

        def _filter_items(self, op):
            every = super()._filter_items(op._replace(offset=0, limit=len(ITEMS)))
            return sorted(every, key=lambda each: each[0].updated_at, reverse=True)

    reference = NewestFirst()
    for ops in table():
        assert answer(store.batch, ops) == answer(reference.batch, ops), ops


def test_the_stated_differences(store):
    store.put(BEN, "a", {"n": 1})
    first = store.get(BEN, "a")
    store.put(BEN, "a", {"n": 2})
    store.put(("other",), "b", {"n": "many"})
    assert store.get(BEN, "a").created_at == first.created_at
    assert [item.key for item in store.search((), filter={"n": {"$gt": 0}})] == ["a"]
    store.delete(("other",), "b")
    assert store.list_namespaces() == [BEN]


def test_the_howto_runs_a_graph_and_it_runs_async_too(acme, server_url, monkeypatch):
    monkeypatch.setenv("MEMGOV_URL", server_url)
    monkeypatch.setenv("MEMGOV_TOKEN", acme.bot.token)
    names = run_howto("langgraph")
    assert names["answer"]["known"] == ["The export stops at 500 rows"]
    assert [card.missing for card in names["cards"]] == [["corrected"]]

    async def note(state, *, store):
        await store.aput(("notes",), "async", {"text": state["said"]})
        return {"known": [item.key for item in await store.asearch(("notes",), limit=1)]}

    async def run(**options):
        store = names["MemgovStore"](names["client"], **options)  # that client is closed, so cannot be the one used
        builder = names["StateGraph"](names["State"]).add_node(note).add_edge(names["START"], "note")
        return (await builder.compile(store=store).ainvoke({"said": "Hello"}))["known"]

    async def run_on_one_connection():
        async with AsyncClient() as shared:
            return await run(async_client=shared)

    assert asyncio.run(run()) == asyncio.run(run_on_one_connection()) == ["async"]


def test_a_query_ranks_within_the_namespace_and_the_filter(store):
    store.put(BEN, "hidden", {"text": "coffee", "n": 2}, index=False)
    store.put(BEN, "train", {"text": "Takes the early train", "n": 2})
    store.put((*BEN, "food"), "coffee", {"text": "Drinks black coffee", "n": 1})
    store.put(("users", "asha"), "coffee", {"text": "coffee"})
    found = store.search(BEN, query="coffee")
    assert (found[0].key, len(found)) == ("coffee", 3)
    assert found[0].score > 0
    assert [item.score for item in found if item.key == "hidden"] == [None]
    assert plain(store.search(BEN, query="coffee", offset=1, limit=1))[0][:4] == plain(found[1])[:4]
    assert [item.key for item in store.search(BEN, query="early train", filter={"n": 2})] == ["train", "hidden"]


def test_a_read_refreshes_a_ttl_unless_it_is_told_not_to(adapter, client, clock):
    store = adapter.MemgovStore(client, default_ttl=10)
    for key in ("got", "searched", "peeked", "kept"):
        store.put(BEN, key, {key: 1}, **({"ttl": None} if key == "kept" else {}))
    put_at = store.get(BEN, "got").updated_at
    assert {entry.version for entry in client.list_entries()} == {1}  # so soon, there is nothing to gain
    clock(minutes=9)
    assert store.get(BEN, "got")
    assert store.search(BEN, filter={"searched": 1})
    assert store.get(BEN, "peeked", refresh_ttl=False)
    clock(minutes=9)
    assert [item.key for item in store.search(BEN, refresh_ttl=False)] == ["kept", "searched", "got"]
    assert store.get(BEN, "got", refresh_ttl=False).updated_at == put_at
    clock(minutes=2)
    store.put(BEN, "got", {"n": 2})
    assert [item.key for item in store.search(BEN)] == ["got", "kept"]


def test_only_the_indexed_fields_are_searched_and_the_value_stays_whole(acme, adapter, client):
    store, value = adapter.MemgovStore(client, fields=["title"]), {"title": "Trains", "notes": [{"on": "coffee"}]}
    for key, index in (("title", None), ("notes", ["notes[*].on"]), ("none", ["missing"])):
        store.put(BEN, key, value, index=index)
    for query, key in (("trains", "title"), ("coffee", "notes")):
        assert [(each.key, each.value) for each in store.search(BEN, query=query) if each.score] == [(key, value)]
    (entry,) = client.list_entries(key="langgraph/users/ben/title")
    body_of(acme.omar.patch(f"/entries/{entry.id}", version=1, text="title: Ships"))
    assert store.get(BEN, "title").value == value | {"title": "Ships"}


def test_a_person_reads_an_item_and_their_correction_reaches_the_graph(acme, store):
    store.put(BEN, "prefs", {"theme": "dark", "size": 12, "old": True})
    store.put(BEN, "long", {"a": 1, "z": "word " * 2000})
    short, long = acme.omar.entries(OWN)
    assert (short["key"], short["text"]) == ("langgraph/users/ben/prefs", "old: true\nsize: 12\ntheme: dark")
    for entry, text in [(short, "size: 14\r\ntheme: light\r\nAsk first."), (long, long["text"].replace("1", "2", 1))]:
        body_of(acme.omar.patch(f"/entries/{entry['id']}", version=1, text=text))
    acme.omar.remember(OWN, "Not an item.", key="langgraph/users/ben/other")
    corrected = [{"size": 14, "theme": "light", "text": "Ask first."}, {"a": 2, "z": "word " * 2000}]
    assert [item.value for item in store.search(BEN)] == corrected[::-1]


def test_racing_writers_all_succeed_and_leave_one_entry(client, store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put(BEN, "prefs", {"n": n}), range(4)))
    (entry,) = client.list_entries(scope=OWN)
    assert sorted(each.data["value"]["n"] for each in client.list_versions(entry.id)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("before", "rival"), [(None, {"n": 1}), (None, {"n": 2}), ({"n": 0}, {"n": 1}), ({"n": 0}, None)]
)
def test_a_put_that_loses_a_race_is_made_again(client, store, monkeypatch, before, rival):
    def overtaken(method, *args, **options):
        if method != "GET":
            monkeypatch.undo()
            store.put(BEN, "prefs", rival, ttl=5)
        return Client.request(client, method, *args, **options)

    store.put(BEN, "prefs", before)
    monkeypatch.setattr(client, "request", overtaken)
    store.put(BEN, "prefs", {"n": 2})
    assert [(entry.text, entry.expires_at) for entry in client.list_entries(scope=OWN)] == [("n: 2", None)]


def test_a_put_that_cannot_be_kept_fails_aloud(acme, store):
    store.put(BEN, "prefs", {"n": 1})
    body_of(acme.omar.post(f"/entries/{acme.omar.entries(OWN)[0]['id']}/quarantine", reason="Wrong."))
    with pytest.raises(Conflict):
        store.put(BEN, "prefs", {"n": 2})
    acme.fleet["contacts"] = "redact"
    acme.apply()
    for key in ("ben@acme.io", "k " * 100 + "ben@acme.io"):
        with pytest.raises(MemgovError, match="email"):
            store.put(BEN, key, {"n": 1})
    assert acme.bot.entries(OWN) == []


def test_a_governed_put_or_delete_is_not_live_until_it_is_published(acme, adapter, client):
    store = adapter.MemgovStore(client, scope=KYC, source="Policy 4.5")
    with pytest.raises(adapter.PendingReview, match="not live") as raised:
        store.put(("documents",), "trust", {"needs": "trust deed"})
    assert store.get(("documents",), "trust") is None
    card = acme.asha.card({"id": raised.value.cards[0].id})
    acme.decide(body_of(acme.asha.edit(card, cases=[case("trust deed", question="What does a trust need?")])))
    store.put(("documents",), "trust", {"needs": "trust deed"})
    with pytest.raises(adapter.PendingReview):
        store.delete(("documents",), "trust")
    assert store.get(("documents",), "trust").value == {"needs": "trust deed"}


def test_the_store_reads_with_a_replays_token(acme, adapter, server_url, peer):
    def answer_from_store(call):
        with Client(server_url, call["token"]) as client:
            assert adapter.MemgovStore(client, scope=call["scope"]).search(BEN, query="LLP") == []
        return {"answer": call["context"]}

    peer.reply = answer_from_store
    acme.configure(replay={"runner": "http", "url": peer.url})
    assert acme.publish(add(NEW))["replay"]["verdict"] == "pass"


def test_a_card_is_replayed_against_the_graph_in_the_howto(acme, server_url, monkeypatch, settings):
    names = run_howto("connect-an-agent", __name__="agent")
    settings.MEMGOV_OUTBOUND_ALLOW = ["127.0.0.1"]
    monkeypatch.setenv("MEMGOV_URL", server_url)
    monkeypatch.setenv("REPLAY_SECRET", signing_secret(acme.scope(KYC).id))
    with ThreadingHTTPServer(("127.0.0.1", 0), names["Replay"]) as agent:
        threading.Thread(target=agent.serve_forever, daemon=True).start()
        acme.configure(replay={"runner": "http", "url": f"http://127.0.0.1:{agent.server_port}"})
        replay = acme.publish(add(NEW))["replay"]
        agent.shutdown()
    assert (replay["runner"], [(each["before"], each["after"]) for each in replay["results"]]) == (
        "http",
        [(False, True)],
    )
    assert names["ask"]("LLP?", acme.bot.token) == NEW
