"""An index that has been kept up answers as one that is loaded afresh, and a rough one as an exact one."""

import random

import pytest
from django.db import transaction

from benchmarks.texts import sentences
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence
from memgov.core.inputs import parse
from memgov.gateway.index import loading, segment
from memgov.gateway.recall import recall
from memgov.gateway.search import Search
from memgov.store import embedder, reranker
from memgov.store.content import Add
from memgov.tenancy.actor import Actor
from tests.conftest import skip_outside_ci
from tests.world import add, body_of, refused

OWN = "agent/bot"


def answer(world, query, **more):
    reply = body_of(world.bot.post("/recall", query=query, **more))
    return [(hit["id"], hit["version"], hit["flagged"], round(hit["score"], 4)) for hit in reply["results"]], reply[
        "omitted"
    ]


def afresh(world, query, monkeypatch, **more):
    with monkeypatch.context() as patched:
        patched.setattr(loading, "_kept", type(loading._kept)())
        return answer(world, query, **more)


def test_after_any_changes_it_answers_as_a_new_process_would(acme, monkeypatch):
    chance, versions = random.Random(1), {}
    for text in sentences(60):
        entry = chance.choice(list(versions)) if len(versions) > 3 else None
        verb = (
            chance.choice(["add", "add", "add", "edit", "retire", "quarantine", "release", "flag", "forget"])
            if entry
            else "add"
        )
        if verb == "add":
            versions[acme.bot.remember(OWN, text)["id"]] = 1
        elif verb == "edit":
            versions[entry] = body_of(acme.omar.patch(f"/entries/{entry}", version=versions[entry], text=text))[
                "entry"
            ]["version"]
        elif verb == "retire":
            body_of(acme.omar.delete(f"/entries/{entry}?version={versions.pop(entry)}"))
        elif verb == "forget":
            body_of(acme.omar.post("/erasures", entry=entry))
            del versions[entry]
        else:
            body_of(acme.omar.post(f"/entries/{entry}/{verb}", reason="Because."))
        assert answer(acme, text) == afresh(acme, text, monkeypatch)
    assert len(loading._kept[acme.scope(OWN).id].scope_index.segments) <= 3


def test_a_write_that_is_undone_is_not_left_in_the_index(acme):
    acme.bot.remember(OWN, "Kept tea.")
    with acme.inside():
        actor = Actor(acme.principal("bot"))
        write_entry(acme.scope(OWN), parse(Add, add("Undone tea.")), Evidence(), actor=actor)
        assert len(recall(Search(query="tea"), actor=actor).ranking.hits) == 2
        transaction.set_rollback(True)
    acme.bot.remember(OWN, "Later tea.")
    assert sorted(acme.bot.recall("tea")) == ["Kept tea.", "Later tea."]


def test_a_field_that_is_restricted_later_is_hidden_from_the_next_recall(acme):
    acme.seed(data={"margin": 4})
    for restricted, data in (({}, {"margin": 4}), ({"margin": ["ben"]}, {})):
        acme.configure(restricted=restricted)
        assert body_of(acme.bot.post("/recall", query="LLP"))["results"][0]["data"] == data


def test_a_large_scope_is_scanned_roughly_and_scored_exactly(acme, model, monkeypatch):
    acme.omar.upload({"MEMORY.md": "".join(f"- {each}\n" for each in sentences(120))})
    queries = ["Who audited an invoice?", "a late shipment to Oslo", "Mira"]
    exact = [answer(acme, query) for query in queries]
    monkeypatch.setattr(segment, "ROUGH_FROM", 50)
    assert [afresh(acme, query, monkeypatch) for query in queries] == exact


def test_the_reranker_puts_the_answer_before_what_only_shares_its_words(acme, model, settings):
    refused(acme.bot.post("/recall", query="x", rerank=True), 422, "invalid")
    settings.MEMGOV_RERANKER = name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    try:
        embedder.model_files(name, reranker.FILES, download=not embedder.is_on_disk(name, reranker.FILES))
    except Exception:
        skip_outside_ci("The reranker could not be downloaded.")
    query, answering = (
        "How many people live in Berlin?",
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
    )
    # The scores that the model's publishers give for this pair.
    assert reranker.configured().scores(query, [answering, "Berlin is well known for its museums."]) == pytest.approx(
        [8.607, -4.320], abs=0.1
    )
    for text in (answering, "How many people visit Berlin, Ben often asks."):
        acme.bot.remember(OWN, text)
    assert [acme.bot.recall(query, limit=1, rerank=asked) == [answering] for asked in (False, True)] == [False, True]
