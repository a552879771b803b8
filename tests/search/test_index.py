"""A stored index and a cache answer as scoring every entry afresh would, and neither decides what is served."""

import json
import random
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from benchmarks.texts import sentences
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence
from corrections.queries import cards
from corrections.replay.run import run_replay
from memgov.core.inputs import parse
from memgov.core.models import Job
from memgov.gateway import ranking
from memgov.gateway.index import cache, stored
from memgov.gateway.recall import recall
from memgov.gateway.search import Search
from memgov.store import indexing, vectors
from memgov.store.content import Add
from memgov.store.models import IndexRow, Posting, StoredIndex, TermCount
from memgov.store.search import building
from memgov.tenancy.actor import Actor
from tests.search.asking import OWN, answer, exhaustive, index, without_pgvector
from tests.tables import tables_with
from tests.world import BOARD, KYC, NEW, add, body_of, case, replace, retire


def fill(world, count):
    world.omar.upload({"notes.md": "".join(f"- {each}\n" for each in sentences(count))})


def ids_and_versions(hits):
    return sorted(hit[:4] for hit in hits)


def test_after_any_changes_it_finds_what_a_new_process_would_find_then_and_now(acme, way):
    chance, versions, moments = random.Random(1), {}, []
    for text in sentences(30):
        entry = chance.choice(list(versions)) if len(versions) > 3 else None
        verbs = ["add", "add", "edit", "edit", "retire", "quarantine", "release", "flag", "forget"]
        verb = chance.choice(verbs) if entry else "add"
        if verb == "add":
            versions[acme.bot.remember(OWN, text)["id"]] = 1
        elif verb == "edit":
            body_of(acme.omar.patch(f"/entries/{entry}", version=versions[entry], text=text))
            versions[entry] += 1
        elif verb == "retire":
            body_of(acme.omar.delete(f"/entries/{entry}?version={versions.pop(entry)}"))
        elif verb == "forget":
            body_of(acme.omar.post("/erasures", entry=entry))
            del versions[entry]
        else:
            body_of(acme.omar.post(f"/entries/{entry}/{verb}", reason="Because."))
        moments.append(timezone.now().isoformat())
        if chance.random() < 0.4:
            acme.work()
        for when in ({}, {"as_of": chance.choice(moments)}):
            found, wanted = (ask(acme.bot, text, limit=50, **when) for ask in (answer, exhaustive))
            assert ids_and_versions(found) == ids_and_versions(wanted)
    acme.work()
    with acme.inside():
        posted = Posting.objects.filter(is_current=True).values_list("term").annotate(rows=Count("*"))
        assert set(TermCount.objects.values_list("term", "rows")) == set(posted)
        assert StoredIndex.objects.exists() == (way != "cached")


def test_scores_and_counts_are_those_of_scoring_every_entry(acme, model, way):
    fill(acme, 50)
    acme.bot.remember(OWN, "# Oslo\nA late shipment.\n# Audits\nMira audits invoices.", kind="file", key="a.md")
    index(acme, way=way)
    acme.bot.remember(OWN, "An invoice that is not yet indexed.")
    for query in ["Who audited an invoice?", "a late shipment to Oslo", "Mira"]:
        assert answer(acme.bot, query) == exhaustive(acme.bot, query)
    assert body_of(acme.bot.post("/recall", query="Oslo"))["omitted"] == [{"reason": "over_limit", "count": 43}]


def test_every_filter_picks_the_same_entries_in_the_database_as_in_memory(acme, clock):
    chance, start = random.Random(2), timezone.now()
    values = [1, 1.0, 2.5, -3, "1", "a", "B", "é", True, False, None, [1], {"x": 1}]
    for number, value in enumerate(values):
        more = {"kind": chance.choice(["fact", "preference"]), "tags": chance.sample(["x", "y", "z"], 2)}
        acme.seed(f"Note {number}.", data={"n": value, "margin": number}, main_only=number % 4 == 0, **more)
        clock(hours=5)
    acme.seed("Note with a list.", data=[1])
    acme.seed("Note that lapses.", expires_at=(timezone.now() + timedelta(minutes=1)).isoformat())
    acme.configure(restricted={"margin": ["ben"]})
    index(acme, KYC)
    clock(hours=1)
    middle = (start + timedelta(hours=22)).isoformat()
    searches = [{}, {"kinds": ["preference"]}, {"tags": ["x", "y"]}, {"since": middle}, {"until": middle}]
    searches += [{"filter": {"n": {name: value}}} for name in ("$eq", "$ne") for value in values]
    searches += [{"filter": {"n": {name: value}}} for name in ("$gt", "$lte") for value in (1, "B", "z")]
    searches += [{"filter": {"margin": {"$gte": 5}}}, {"filter": {"margin": None}}, {"filter": {"it's %s": 1}}]
    for caller, search in [*((acme.bot, each) for each in searches), (acme.caller("bot", "subagent"), {})]:
        # Anything that the query lets through wrongly would take one of the few places.
        for limit in (2, 20):
            asked = {"scopes": [KYC], "limit": limit, **search}
            assert answer(caller, "note", **asked) == exhaustive(caller, "note", **asked), search


def test_a_filter_that_leaves_few_entries_still_finds_them_when_the_scan_gives_up(acme, model, monkeypatch):
    monkeypatch.setattr(stored, "EXACT_UP_TO", 0)
    monkeypatch.setattr(stored, "_BEGIN", stored._BEGIN.replace("relaxed_order", "off"))
    fill(acme, 150)
    acme.bot.remember(OWN, "Quantum chromodynamics.", tags=["rare"])
    index(acme)
    assert acme.bot.recall("Who audited an invoice?", tags=["rare"]) == ["Quantum chromodynamics."]


def test_the_plan_uses_both_indexes_under_row_security(acme, model, monkeypatch):
    monkeypatch.setattr(stored, "EXACT_UP_TO", 0)
    fill(acme, 80)
    index(acme)
    real, plans = stored.statement, []

    def explained(*args, **options):
        sql, values = real(*args, **options)
        with vectors.cursor() as cursor:
            cursor.execute(f"EXPLAIN (FORMAT JSON) {sql}", values)
            plans.append(json.dumps(cursor.fetchone()[0]))
        return sql, values

    monkeypatch.setattr(stored, "statement", explained)
    acme.bot.recall("Who audited an invoice?", scopes=[OWN])
    assert ["index_row_hnsw_384" in plans[0], "store_posting_pkey" in plans[0], "Seq Scan" in plans[0]] == [1, 1, 0]


def test_the_past_is_hidden_from_those_who_may_not_see_an_entry_now(acme, way):
    entry = acme.bot.remember(OWN, "Tea at four.")
    acme.bot.remember(BOARD, "Tea is for one.", audience=["bot"])
    then, subagent = timezone.now().isoformat(), acme.caller("bot", "subagent")
    assert subagent.recall("tea", scopes=[OWN], as_of=then) == ["Tea at four."]
    body_of(acme.bot.patch(f"/entries/{entry['id']}", version=1, text="Tea at five.", main_only=True))
    for address in (OWN, BOARD):
        index(acme, address, way)
    assert acme.bot.recall("tea", scopes=[OWN], as_of=then) == ["Tea at four."]
    assert subagent.recall("tea", scopes=[OWN], as_of=then) == acme.scribe.recall("tea", as_of=then) == []


@pytest.mark.parametrize(
    "change", ["quarantined_at = now()", "erased_at = now(), retired = true, text = '', salt = ''"]
)
def test_what_the_database_withholds_is_not_served_though_the_scope_looks_unchanged(acme, way, owner_sql, change):
    entry, _ = acme.bot.remember(OWN, "Bad tea."), acme.bot.remember(OWN, "Good tea, mostly.")
    index(acme, way=way)
    assert acme.bot.recall("tea", limit=1) == ["Bad tea."]
    owner_sql.execute(f"UPDATE store_entry SET {change} WHERE id = %s", [entry["id"]])
    assert acme.bot.recall("tea", limit=1) == ["Good tea, mostly."]
    assert "Bad tea" not in acme.bot.context(query="tea")["text"]


def test_a_database_that_is_put_back_under_a_running_server_is_served_as_it_then_is(acme, owner_sql):
    def rewind(statement, *values):
        owner_sql.execute(statement, values)
        owner_sql.execute("UPDATE store_scope SET stamp = gen_random_uuid() WHERE id = %s", [acme.scope(OWN).id])

    acme.bot.remember(OWN, "Early tea.")
    lost = acme.bot.remember(OWN, "Lost tea.")
    assert len(acme.bot.recall("tea")) == 2
    (number,) = owner_sql.execute("SELECT touch FROM store_entry WHERE id = %s", [lost["id"]]).fetchone()
    rewind("DELETE FROM store_entry WHERE id = %s", lost["id"])
    later = acme.bot.remember(OWN, "Later tea.")
    with owner_sql.transaction():  # the restored sequence gives the lost entry's number out again
        owner_sql.execute("ALTER TABLE store_entry DISABLE TRIGGER USER")
        rewind("UPDATE store_entry SET touch = %s WHERE id = %s", number, later["id"])
        owner_sql.execute("SET CONSTRAINTS ALL IMMEDIATE")
        owner_sql.execute("ALTER TABLE store_entry ENABLE TRIGGER USER")
    assert sorted(acme.bot.recall("tea")) == ["Early tea.", "Later tea."]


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


def test_a_scope_that_grows_is_indexed_unasked_and_leaves_the_cache(acme, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL_SCOPE", 30)
    fill(acme, 40)
    acme.work()
    assert len(acme.bot.recall("the", scopes=[OWN])) == 10
    assert cache._kept[acme.scope(OWN).id, None].table.items == []


def test_the_cache_holds_no_more_than_its_limit(acme, settings):
    settings.MEMGOV_CACHED_ENTRIES = 12
    fill(acme, 10)
    for text in sentences(5):
        acme.bot.remember(BOARD, text)
    with without_pgvector():
        acme.bot.recall("the", scopes=[OWN, BOARD])
        assert sum(len(each.table.items) for each in cache._kept.values()) in (5, 10)


def test_recall_is_whole_after_each_batch_of_a_first_indexing_that_is_stopped_and_resumed(acme, monkeypatch):
    monkeypatch.setattr(building, "BATCH", 7)
    fill(acme, 20)
    wanted = answer(acme.bot, "the invoice")
    for size in (7, 7, 6):
        assert next(building.update_index(acme.id, acme.scope(OWN).id, None)) == size
        cache._kept.clear()
        assert answer(acme.bot, "the invoice") == wanted


def test_an_erasure_takes_rows_postings_and_counts_at_once(acme, model, owner_sql):
    def held():
        with acme.inside():
            counts = StoredIndex.objects.values_list("row_count", "term_count", "open_count").get()
            return counts, IndexRow.objects.count(), Posting.objects.count(), set(TermCount.objects.values_list())

    acme.bot.remember(OWN, "A note that stays.")
    index(acme)
    before = held()
    file = acme.bot.remember(OWN, "# A\nA note on Quibblesworth.", kind="file", key="a.md")
    index(acme)
    body_of(acme.bot.patch(f"/entries/{file['id']}", version=1, text="# B\nAnother note on Quibblesworth."))
    index(acme)
    assert tables_with("Quibblesworth", owner_sql)["store_indexrow"] == 2
    body_of(acme.omar.post("/erasures", entry=file["id"]))
    assert (held(), tables_with("Quibblesworth", owner_sql)) == (before, {})


def test_a_replay_lays_its_card_over_the_index_and_gives_the_same_result_twice(acme, model, way):
    entry = acme.seed()
    for text in sentences(15):
        acme.seed(text)
    index(acme, KYC, way)
    cases = [case(NEW), case(entry["text"], "boundary", type="not-icontains")]
    card = acme.bot.propose(replace(entry, NEW), cases=cases)
    rival = acme.bot.propose(add(NEW))
    assert entry["id"] in json.dumps(acme.asha.card(rival)["related"])
    with acme.inside():
        waiting = cards().get(id=card["id"])
    preview, deciding = (run_replay(waiting, deciding=each) for each in (False, True))
    assert acme.decide(card)["state"] == "published"
    assert preview.results == deciding.results
    assert [(each["before"]["passed"], each["after"]["passed"]) for each in deciding.results] == [(False, True)] * 2


def test_a_context_has_the_same_lines_however_its_scope_is_searched(acme, model, way):
    fill(acme, 30)
    acme.omar.remember(OWN, "You are terse.", kind="identity")
    acme.omar.remember(OWN, "Sign off as Bot.", pinned=True)
    acme.bot.remember(OWN, "# Notes\nInvoices are audited in May.", kind="file", key="notes/a.md")
    body_of(acme.bot.post("/journal", text="Slept."), 201)
    wanted = acme.bot.context(query="Who audited an invoice?")["text"]
    index(acme, way=way)
    assert acme.bot.context(query="Who audited an invoice?")["text"] == wanted
    assert all(each in wanted for each in ("terse", "Sign off", "in May", "Slept"))


@pytest.fixture
def shallow(monkeypatch):
    """Makes a stored index put few rows forward, so that a few entries can crowd the rest out."""
    monkeypatch.setattr(ranking, "DEPTH", 10)
    monkeypatch.setattr(stored, "EXACT_UP_TO", 0)
    monkeypatch.setattr(stored, "POSTINGS_READ", 1)


def test_the_windows_of_a_long_entry_do_not_crowd_others_out(acme, model, shallow):
    voyage = "sails from the harbour with its cargo, and crosses the ocean at night to a far port."
    acme.bot.remember(OWN, " ".join(f"Ship {number} {voyage}" for number in range(30)))
    fill(acme, 12)
    index(acme)
    assert answer(acme.bot, "maritime vessels") == exhaustive(acme.bot, "maritime vessels")


def test_what_a_card_takes_away_does_not_crowd_others_out_of_its_replay(acme, model, shallow):
    file = acme.seed("".join(f"# Refund {n}\nRefunds take a week.\n" for n in range(20)), kind="file", key="r.md")
    acme.seed("Money back within ten days.")
    index(acme, KYC)
    card = acme.bot.propose(retire(file), cases=[case("ten days", question="How long do refunds take?")])
    assert acme.decide(card)["state"] == "published"


def test_the_days_journal_does_not_crowd_a_match_out_of_a_context(acme, model, shallow):
    for number in range(20):
        body_of(acme.bot.post("/journal", text=f"Asked about refunds, call {number}."), 201)
    acme.bot.remember(OWN, "Money goes back to the customer within ten days.")
    index(acme)
    assert "ten days" in acme.bot.context(query="asked about refunds")["text"]


def test_a_filter_does_not_starve_a_search_by_keyword(acme, shallow):
    for number in range(15):
        acme.bot.remember(OWN, f"Invoice {number}.", tags=["rare"] * (number == 14))
    index(acme)
    assert acme.bot.recall("invoice", tags=["rare"]) == ["Invoice 14."]


def test_an_indexing_job_that_died_is_tried_again(acme, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL_SCOPE", 30)
    fill(acme, 40)
    with acme.inside():
        assert Job.objects.filter(name=indexing.INDEX).update(state=Job.State.DEAD)
        indexing.queue_indexing()
    acme.work()
    with acme.inside():
        assert StoredIndex.objects.get().row_count == 40
