"""Drives the real mem0 client. test_mem0.py runs this file in the environment that has that package."""

import asyncio
import os
import sys
from contextlib import contextmanager
from importlib.metadata import version

from howto import DOCS, run_howto
from mem0 import AsyncMemoryClient, MemoryClient, exceptions
from mem0.client.types import AddMemoryOptions, SearchMemoryOptions
from mem0.memory.telemetry import MEM0_TELEMETRY

HOST, TOKEN = os.environ["MEMGOV_URL"] + "/mem0", os.environ["MEMGOV_TOKEN"]


@contextmanager
def raising(kind, saying):
    caught = None
    try:
        yield
    except kind as error:
        caught = error
    assert saying in str(caught), (saying, caught)


def the_page():
    assert [each["memory"] for each in run_howto("mem0")["found"]["results"]] == ["I am vegetarian."]
    assert f"`mem0ai` {version('mem0ai')}" in (DOCS / "mem0.md").read_text()


async def the_async_client():
    who = {"user_id": "Bo@acme.co"}
    async with AsyncMemoryClient(api_key=TOKEN, host=HOST) as client:
        added = await client.add("I keep bees.", AddMemoryOptions(filters=who, infer=False))
        memory_id = added["results"][0]["id"]
        await client.add({"role": "user", "content": "I keep goats."}, **who)
        (hit,) = (await client.search("bees", SearchMemoryOptions(filters=who, top_k=1)))["results"]
        assert (hit["id"], hit["user_id"]) == (memory_id, "Bo@acme.co")
        page = await client.get_all(filters=who, page=2, page_size=1)
        assert ([each["memory"] for each in page["results"]], page["count"]) == (["I keep goats."], 2)
        await client.update(memory_id, metadata={"hives": 2}, expiration_date=None)
        assert (await client.get(memory_id))["metadata"] == {"hives": 2}
        await client.delete(memory_id)
        assert len(await client.history(memory_id)) == 3
        with raising(exceptions.MemoryNotFoundError, "no such memory"):
            await client.get(memory_id)


def a_pending_write():
    client = MemoryClient(api_key=os.environ["REVIEWED_TOKEN"], host=HOST)
    assert client.add("I like tea.", user_id="ben")["status"] == "PENDING"
    assert client.get_all(filters={"user_id": "ben"})["results"] == []


def refusals():
    for kind in (MemoryClient, AsyncMemoryClient):
        with raising(ValueError, "memgov token"):
            kind(api_key=TOKEN[:-1], host=HOST)
    client = MemoryClient(api_key=TOKEN, host=HOST)
    with raising(exceptions.AuthenticationError, "may not act for"):
        client.search("tea", filters={"user_id": "ben"})
    with raising(exceptions.MemoryNotFoundError, "no such memory"):
        client.get("nothing")
    with raising(exceptions.MemoryQuotaExceededError, "over the limit"):
        client.add("x" * (2 * 1024 * 1024), user_id="al")
    for name, call in {
        "infer": lambda: client.add("Tea.", user_id="al", infer=True),
        "filters.OR": lambda: client.search("tea", filters={"OR": [{"user_id": "al"}, {"user_id": "bo"}]}),
        "delete_linked": lambda: client.delete("any", delete_linked=True),
        "delete_all": lambda: client.delete_all(user_id="al"),
        "reset": client.reset,
        "batch_delete": lambda: client.batch_delete([]),
        "create_memory_export": lambda: client.create_memory_export("{}"),
        "get_summary": client.get_summary,
        "feedback": lambda: client.feedback("any", "POSITIVE"),
        "profiles": lambda: client.get_profile("al"),
        "webhooks": lambda: client.get_webhooks("any"),
        "project": client.project.get,
    }.items():
        with raising(exceptions.ValidationError, name):
            call()


if __name__ == "__main__":
    if MEM0_TELEMETRY:
        sys.exit("Set MEM0_TELEMETRY=False.")
    the_page()
    asyncio.run(the_async_client())
    a_pending_write()
    refusals()
