"""An erasure's work follows its subject's data, and no other tenant can make it wait."""

from uuid import UUID

import pytest
from django.db import connection

from memgov.gateway.models import Manifest
from memgov.privacy import sweep
from memgov.privacy.actions.erase import ErasureRequest, erase
from memgov.privacy.lookups import rows_naming
from memgov.tenancy.actor import Actor
from tests.privacy.markers import plant
from tests.world import NEW, add, body_of, replace

FETCHED = """
    SELECT relname, seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
    WHERE relname ~ '^(store|corrections|gateway|api|audit)_'
"""


def rows_read_to_erase(world, subject):
    """By table. On tables this small the planner would rightly read everything, so it is told that they are large."""
    with world.inside(), connection.cursor() as sql:
        sql.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off")
        sql.execute("SET LOCAL cpu_tuple_cost = 100; SET LOCAL cpu_index_tuple_cost = 100")
        sql.execute(FETCHED)
        before = dict(sql.fetchall())
        erasure = erase(ErasureRequest(subject=subject), actor=Actor(world.principal("cora"))).erasure
        assert sweep._sweep_once(erasure.id)
        sql.execute(FETCHED)
        return {table: rows - before[table] for table, rows in sql.fetchall()}


@pytest.mark.slow
def test_it_reads_no_more_rows_when_the_tenant_holds_ten_times_as_many_subjects(acme, globex, peer, owner_sql):
    with globex.inside():  # beside so many reads with no question, the planner expects acme to have hardly any
        reader = globex.principal("bot")
        Manifest.objects.bulk_create(Manifest(reader=reader, entries=[], versions=[]) for _ in range(5000))
    counts = []
    for subjects in (["a"], [f"b{number}" for number in range(10)]):
        for ref in subjects:
            plant(acme, peer, ref, f"mark{ref}")
        for card in body_of(acme.asha.get("/cards?state=open&limit=200"))["items"]:  # any write looks through these
            body_of(acme.asha.press("reject", card))
        acme.tick()
        owner_sql.execute("VACUUM ANALYZE")
        counts.append(rows_read_to_erase(acme, subjects[-1]))  # an earlier one's case is in each later replay
    few, many = counts
    assert {table: (few[table], rows) for table, rows in many.items() if rows > 2 * few[table] + 15} == {}


def test_it_waits_for_its_own_tenants_open_transactions_and_no_others(acme, globex, start, monkeypatch):
    def erased_while_open_in(world, subject):
        acme.consent(subject)
        erasure = body_of(acme.cora.post("/erasures", subject=subject))
        with world.inside():
            return start(lambda: sweep.sweep(acme.id, erasure["id"])).exception()

    monkeypatch.setattr(sweep, "PATIENCE", 0.1)
    assert erased_while_open_in(globex, "c-1") is None
    assert isinstance(erased_while_open_in(acme, "c-2"), sweep.StillBusy)


def test_its_lookups_keep_to_the_callers_tenant(acme, globex):
    entry = acme.seed()
    card = acme.bot.propose(replace(entry, NEW), add("Ships need a manifest."))
    found = []
    for world in (acme, globex):
        with world.inside():
            found.append(list(map(str, rows_naming("cards that change", [UUID(entry["id"])]))))
    assert found == [[card["id"]], []]
