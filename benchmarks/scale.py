"""Recall in a scope of 100,000 entries while it is written to, and the console's pages with 10,000 cards.

Each entry joins the start of one of LoCoMo's facts to the end of another, and the questions are LoCoMo's.
"""

import copy
import hashlib
import random
import statistics
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psycopg
from django.db import connections

from benchmarks.installation import (
    BOT,
    installation,
    milliseconds,
    proportional_memory,
    set_up_django_for,
    timed,
    workflow,
)
from benchmarks.recall import EMBEDDER, conversations
from memgov.core.tenant import in_tenant
from tests.system.server import eventually

LARGE, SMALL, CARDS, BATCH = 100_000, 1000, 10_000, 2000
FLEET = {"agents": [BOT, {"handle": "small", "owner": "owner"}], "scopes": [workflow("large")]}
KEPT = Path(__file__).parent.parent / ".cache"


def texts_from(path):
    samples, chance, texts = list(conversations(path)), random.Random(1), {}
    facts = [fact.split() for facts, _ in samples for fact in facts]
    while len(texts) < LARGE:
        one, other = chance.sample(facts, 2)
        texts[" ".join(one[: len(one) // 2] + other[len(other) // 2 :])] = None
    return list(texts), [question for _, questions in samples for question, _ in questions][::2]


def embedded(texts):
    """Real vectors. They take minutes, so they are kept for the next run."""
    from memgov.store.embedder import Embedder

    file = KEPT / f"vectors-{hashlib.sha256(''.join(texts).encode()).hexdigest()[:12]}.npy"
    if not file.exists():
        KEPT.mkdir(exist_ok=True)
        with ThreadPoolExecutor(2) as pool:
            np.save(file, np.array(list(pool.map(Embedder(EMBEDDER).embed, texts))))
    return SimpleNamespace(name=EMBEDDER, embed=dict(zip(texts, np.load(file), strict=True)).__getitem__)


@contextmanager
def acting_as(handle):
    from memgov.tenancy.actor import Actor
    from memgov.tenancy.models import Principal, Tenant

    with in_tenant(Tenant.objects.get().id):
        yield Actor(Principal.objects.get(handle=handle))


def fill(address, texts, model):
    from memgov.gateway.visibility import access_scope
    from memgov.store.actions.entries import write_versions
    from memgov.store.actions.scopes import lock_scope
    from memgov.store.content import DEFAULTS
    from memgov.store.plans import Step
    from memgov.store.vectors import vectors_for

    for batch in (texts[start : start + BATCH] for start in range(0, len(texts), BATCH)):
        with acting_as("owner") as actor:
            scope = lock_scope(access_scope(address, actor=actor).id)
            vectors_for(batch, scope_id=scope.id, embedder=model)
            write_versions(
                scope, [Step(None, DEFAULTS | {"text": each}) for each in batch], actor=actor, sources=[""] * len(batch)
            )


def recall_while_writing(server, handle, questions):
    reader, writer, done = server.client(handle), server.client(handle), threading.Event()
    first, _ = timed(reader.post, "/recall", query="first", scopes=[f"agent/{handle}"])

    def write():
        count = 0
        while not done.wait(0.04):
            count += 1
            writer.post("/entries", scope=f"agent/{handle}", text=f"Note {count} on {random.choice(questions)}")
        return count

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        times = [timed(reader.post, "/recall", query=each, scopes=[f"agent/{handle}"])[0] for each in questions]
        done.set()
    print(
        f"recall, {handle}: {milliseconds(times)}, with {writing.result() / sum(times):.0f} writes a second"
        f"; the first read took {first:.1f} s"
    )
    return statistics.median(times)


def overlap_with_exact(server, questions):
    from memgov.gateway.index import index_of, segment
    from memgov.gateway.ranking import Question, rank
    from memgov.gateway.search import Search
    from memgov.gateway.visibility import access_scope
    from memgov.store import embedder

    segment.ROUGH_FROM, bot, shared = sys.maxsize, server.client("bot"), []
    with acting_as("bot") as actor:
        scope_index = index_of(access_scope("agent/bot", actor=actor), embedder.current())
    for query in questions:
        exact = {str(hit.entry.id) for hit in rank([scope_index], Question(query), Search(query=query)).hits}
        shared.append(
            len(exact & {hit["id"] for hit in bot.post("/recall", query=query, scopes=["agent/bot"])["results"]}) / 10
        )
    print(f"overlap with exact search: {statistics.mean(shared):.1%}")


def copy_card(card_id, texts):
    from corrections.models import Card
    from memgov.core.prepared import insert

    with acting_as("bot"):
        card = Card.objects.select_related("current__comparison", "current__check_run").get(id=card_id)
        copies = []
        for text in texts:
            rows = (card, card.current, card.current.comparison, card.current.check_run)
            new, revision, comparison, run = map(copy.copy, rows)
            new.id, revision.id, comparison.id = uuid.uuid4(), uuid.uuid4(), uuid.uuid4()
            new.current_id, revision.card_id, comparison.revision_id = revision.id, new.id, revision.id
            run.id, run.revision_id = uuid.uuid4(), revision.id  # or the worker would check all the copies
            revision.changes, comparison.about = [{"action": "add", "text": text}], None
            copies.append((new, revision, comparison, run))
        for rows in zip(*copies, strict=True):
            insert(rows)


def pages(server, card, entry):
    from django.test import Client

    browser = Client()
    browser.get(urlsplit(server.output("login", "bench/approver")).path)
    cookie, api = f"sessionid={browser.cookies['sessionid'].value}", server.client("approver")
    for name, path in {
        "queue": "",
        "card": f"cards/{card}/",
        "entry": f"entries/{entry}/",
        "all cards": "cards/",
        "entries": "entries/",
    }.items():
        replies = [timed(api.send, "GET", f"/admin/{path}", Cookie=cookie) for _ in range(21)]
        assert {status for _, (status, _, _) in replies} == {200}
        print(f"{name} page: {milliseconds([seconds for seconds, _ in replies[1:]])}")


def prepare(server, path):
    """Returns the questions, and the ids of a card and an entry."""
    set_up_django_for(server)
    texts, questions = texts_from(path)
    model, bot = embedded(texts), server.client("bot")
    for address, count in (("agent/small", SMALL), ("agent/bot", LARGE), ("workflow/large", LARGE)):
        fill(address, texts[:count], model)
    said = "Caroline has taken up sailing."
    case = {"kind": "corrected", "question": said, "assert": [{"type": "contains", "value": said}]}
    card = bot.post(
        "/cards", scope="workflow/large", source="A source", changes=[{"action": "add", "text": said}], cases=[case]
    )
    eventually(lambda: bot.get(f"/cards/{card['id']}")["verdict"], 300)
    copy_card(card["id"], texts[: CARDS - 1])
    with psycopg.connect(server.output("db", "url", "--owner"), autocommit=True) as sql:
        sql.execute("VACUUM ANALYZE")
    return questions, card["id"], bot.get("/entries?scope=workflow/large&limit=1")["items"][0]["id"]


def measure(server, questions, card, entry):
    connections.close_all()
    server.stop()
    server.start()
    small, before = recall_while_writing(server, "small", questions), proportional_memory(server.child("uvicorn"))
    print(f"{LARGE:,} entries against {SMALL:,}: {recall_while_writing(server, 'bot', questions) / small:.2f} x")
    print(f"the web process grew by {proportional_memory(server.child('uvicorn')) - before:.0f} MB")
    pages(server, card, entry)
    overlap_with_exact(server, questions)


if __name__ == "__main__":
    with installation(**FLEET) as running:
        measure(running, *prepare(running, sys.argv[1]))
