"""Backup and restore, as processes."""

import json
import signal
import zipfile

import psycopg
import pytest
from django.conf import settings
from psycopg.conninfo import make_conninfo

from memgov.cli.backup.archive import write_backup
from memgov.cli.services import postgres
from memgov.core.home import Home
from memgov.tenancy.actions.sign_in import set_password
from memgov.tenancy.actor import Actor
from tests.privacy.markers import plant, plant_untagged
from tests.search.asking import index
from tests.system.server import Server, one_sentence
from tests.tables import tables_with
from tests.world import CALLS, FLEET, KYC, add, body_of

pytestmark = pytest.mark.slow


def apply(server, *flags, without=""):
    people = [each for each in FLEET["people"] if each["handle"] != without]
    (server.folder / "fleet.yaml").write_text(json.dumps({"tenant": "acme", **FLEET, "people": people}))
    return server.output("apply", "fleet.yaml", *flags)


def with_manifest(backup, target, edit):
    with zipfile.ZipFile(backup) as source, zipfile.ZipFile(target, "w") as copy:
        manifest = json.loads(source.read("manifest.json"))
        copy.writestr("manifest.json", json.dumps(manifest | edit(manifest)))
        copy.writestr("database.dump", source.read("database.dump"))
    return target


def test_a_backup_made_while_serving_is_restored_with_later_stops_and_a_bad_one_changes_nothing(tmp_path):
    with Server(tmp_path, MEMGOV_EMBEDDER="off") as server:
        apply(server)
        server.start()
        bot, omar, otto = (server.output("token", f"acme/{handle}") for handle in ("bot", "omar", "otto"))
        server.api("/entries", bot, {"scope": "agent/bot", "text": "Before, in 日本語."})
        server.output("audit", "export", "acme", "earlier")
        server.output("backup", backup := tmp_path / "a.backup")
        server.api("/entries", bot, {"scope": "agent/bot", "text": "After."})
        server.api("/agents/bot/pause", omar, {})
        apply(server, "--prune", without="otto")
        apply(server)  # he is back, and his token is not
        assert "Stop it first" in one_sentence(server.run("restore", backup))
        server.stop(signal.SIGINT)

        whole = backup.read_bytes()
        (flipped := tmp_path / "flipped").write_bytes(whole[:20_000] + bytes([whole[20_000] ^ 1]) + whole[20_001:])
        short = with_manifest(backup, tmp_path / "short", lambda said: {"rows": said["rows"] | {"store_entry": 2}})
        later = with_manifest(backup, tmp_path / "later", lambda said: {"migrations": [["store", "9999_later"]]})
        for bad, said in ((flipped, "is damaged"), (short, "does not hold the rows"), (later, "later memgov")):
            assert said in one_sentence(server.run("restore", bad))
        assert "--without-ledger" in one_sentence(server.run("restore", backup, MEMGOV_LEDGER=str(tmp_path / "lost")))

        assert "tokens revoked: 1, agents paused: 1." in server.output("restore", backup)
        (replaced,) = server.home.glob("replaced-*.backup")
        assert json.loads(zipfile.ZipFile(replaced).read("manifest.json"))["rows"]["store_entry"] == 2
        server.start()
        assert [each["text"] for each in server.api("/entries?scope=agent/bot", omar)["items"]] == [
            "Before, in 日本語."
        ]
        assert [server.call("/api/v1/me", token=each)[0] for each in (bot, otto)] == [403, 401]
        server.api("/entries", omar, {"scope": "agent/bot", "text": "Later."})
        server.output("audit", "export", "acme", "later-log")
        assert "is whole" in server.output("audit", "verify", "later-log", "--checkpoint", "earlier/checkpoint.json")
        with psycopg.connect(server.output("db", "url")) as runtime:
            assert runtime.execute("SELECT FROM store_entry").rowcount == 0


def test_an_outside_database_is_restored_on_another_machine_without_the_ledger(tmp_path):
    postgres.create_database(Home.current(), "outside")
    urls = {
        name: make_conninfo(getattr(settings, name), dbname="outside")
        for name in ("DATABASE_URL", "DATABASE_OWNER_URL")
    }
    (tmp_path / "other").mkdir()
    with Server(tmp_path, **urls) as server, Server(tmp_path / "other", **urls) as other:
        apply(server)
        server.output("backup", backup := tmp_path / "a.backup")
        apply(server, "--prune", without="otto")
        assert "permission denied" in one_sentence(other.run("restore", backup, "--without-ledger"))
        with psycopg.connect(Home.current().database_url(postgres.SUPERUSER), autocommit=True) as cluster:
            cluster.execute("ALTER ROLE memgov_owner CREATEDB")
            try:
                assert "was not applied" in other.output("restore", backup, "--without-ledger")
            finally:
                cluster.execute("ALTER ROLE memgov_owner NOCREATEDB")
        assert apply(other) == "No changes."


def test_a_restored_backup_holds_nothing_that_was_erased_and_serves_nothing_withdrawn(acme, peer, owner_sql, tmp_path):
    plant(acme, peer, "c-1", "markerased")
    plant_untagged(acme, "markerased")
    withdrawn, kept = (plant(acme, peer, ref, f"mark{ref[-1] * 3}")[0] for ref in ("c-w", "c-k"))
    acme.ben.remember("user/ben", "markerased is my dog.")
    token, cora = acme.bot.token, acme.cora.token
    theirs = tables_with("markkkk", owner_sql)
    write_backup(backup := tmp_path / "a.backup")
    body_of(acme.cora.post("/erasures", principal="ben"))
    mentions = [each["id"] for each in body_of(acme.cora.post("/mentions", terms=["markerased"]))["items"]]
    body_of(acme.cora.post("/erasures", subject="c-1", include=mentions))
    body_of(acme.cora.delete(f"/subjects/c-w/consents/{CALLS}"))
    body_of(acme.cora.post("/holds", subject="c-k", reason="A case."), 201)

    shared = {name: getattr(settings, name) for name in ("MEMGOV_LEDGER", "MEMGOV_SIGNING_KEY")}
    with Server(tmp_path, MEMGOV_EMBEDDER="off", **shared) as server:
        assert "bases withdrawn: 1, legal holds placed: 1, erasures made: 2" in server.output("restore", backup)
        server.start()
        with psycopg.connect(server.output("db", "url", "--owner")) as sql:
            assert (tables_with("markerased", sql), tables_with("markkkk", sql)) == ({}, theirs)
            assert sql.execute("SELECT FROM privacy_erasure WHERE state = 'unreadable'").rowcount == 0
        recalled = [
            server.api("/recall", token, {"query": "version", **about})["results"] for about in (withdrawn, kept)
        ]
        assert list(map(len, recalled)) == [0, 1]
        assert server.call("/api/v1/erasures", {"subject": "c-k"}, cora)[0] == 409
        assert "is whole" in server.output("audit", "export", acme.name, "log")


def test_what_was_taken_away_after_a_backup_stays_away_after_its_restore(acme, tmp_path):
    def change_password(handle, password):
        with acme.inside():
            set_password(password, actor=Actor(acme.principal(handle)))

    for handle in ("asha", "abe"):
        change_password(handle, "the first password")
    stopped, released = acme.seed("A stopped rule."), acme.seed("A released rule.")
    card, tokens = (
        acme.publish(add("An undone rule.")),
        {name: acme.caller(name).token for name in ("bot", "ben", "cora", "amir")},
    )
    index(acme, KYC)
    write_backup(backup := tmp_path / "a.backup")

    change_password("asha", "the second password")
    for entry, verb in ((stopped, "quarantine"), (released, "quarantine"), (released, "release")):
        body_of(acme.asha.post(f"/entries/{entry['id']}/{verb}", reason="Because."))
    body_of(acme.asha.press("rollback", card))
    next(each for each in acme.fleet["people"] if each["handle"] == "cora")["roles"] = []
    acme.fleet["teams"][0]["members"].remove("amir")
    acme.fleet["agents"][0]["acts_for"].remove("ben")
    acme.fleet |= {"sign_in": {"require": ["totp"]}, "outbound_hosts": ["agent.example.com"]}
    acme.configure(readers=["bot"], quorum=2)

    shared = {name: getattr(settings, name) for name in ("MEMGOV_LEDGER", "MEMGOV_SIGNING_KEY")}
    with Server(tmp_path, MEMGOV_EMBEDDER="off", MEMGOV_ENTAILMENT_MODEL="off", **shared) as server:
        assert "old passwords cleared: 1" in server.output("restore", backup)
        server.start()
        served = server.api("/recall", tokens["bot"], {"query": "rule"})["results"]
        assert [each["text"] for each in served] == ["A released rule."]
        refusals = [
            server.call("/api/v1/me", token=tokens["bot"], **{"On-Behalf-Of": "ben"}),
            server.call("/api/v1/mentions", {"terms": ["rule"]}, tokens["cora"]),
            *(server.call(f"/api/v1/entries?scope={KYC}", token=tokens[name]) for name in ("ben", "amir")),
        ]
        assert [status for status, _ in refusals] == [403] * 4
        with psycopg.connect(server.output("db", "url", "--owner")) as sql:
            usable = "SELECT handle FROM tenancy_principal WHERE tenant_id = %s AND password ~ '^md5'"
            assert sql.execute(usable, [acme.id]).fetchall() == [("abe",)]
            assert sql.execute("SELECT quorum FROM store_scope WHERE id = %s", [acme.scope(KYC).id]).fetchone() == (2,)
            held = sql.execute("SELECT sign_in, outbound_hosts FROM tenancy_tenant WHERE id = %s", [acme.id])
            assert held.fetchone() == ({"require": ["totp"]}, ["agent.example.com"])
            assert sql.execute("SELECT to_regclass('index_row_hnsw_384') IS NOT NULL").fetchone() == (True,)
