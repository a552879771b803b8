import logging

import psycopg
import pytest
from django.apps import apps
from django.test import Client

from audit.actions import commitment
from corrections.tasks import cards as tasks
from memgov.core.logs import TextlessFormatter
from memgov.store.actions import entries
from memgov.store.models import Entry
from tests.world import KYC, NEW, add, body_of, case, refused, replace

SEAL = "UPDATE audit_event SET seq = %s, chain_hash = 'h'"


def test_a_cards_whole_life_is_in_the_log(acme):
    start = len(acme.events())
    card = acme.decide(acme.bot.acting_for("ben").propose(add(NEW)))
    body_of(acme.rolf.press("rollback", card))
    handles = {acme.principal(handle).id: handle for handle in ("bot", "asha", "rolf", "memgov", "publisher")}
    events = [event for event in acme.events()[start:] if event.action != "token.created"]
    assert [(event.action, handles[event.actor_id]) for event in events] == [
        ("card.proposed", "bot"),
        ("card.approved", "asha"),
        ("card.replayed", "memgov"),
        ("entry.added", "publisher"),
        ("card.published", "publisher"),
        ("entry.retired", "rolf"),
        ("card.rolled_back", "rolf"),
    ]
    assert events[0].user_id == acme.principal("ben").id


def test_a_refusal_is_recorded_though_its_work_is_undone(acme):
    card = acme.bot.propose(add(NEW))
    refused(acme.bot.press("approve", card), 403, "agents_never_approve")
    (event,) = acme.events("request.refused")
    assert (event.actor_id, str(event.target_id)) == (acme.principal("bot").id, card["id"])
    assert event.details == {
        "attempted": "POST /api/v1/cards/<id>/approve",
        "code": "agents_never_approve",
        "status": 403,
    }


def test_a_change_whose_event_cannot_be_written_does_not_happen(acme, monkeypatch):
    monkeypatch.setattr(entries, "record_all", lambda events: 1 / 0)
    reply = Client(raise_request_exception=False).post(
        "/api/v1/entries",
        {"scope": "user/ben", "text": "Tea."},
        "application/json",
        headers={"Authorization": f"Bearer {acme.ben.token}"},
    )
    refused(reply, 500, "server_error")
    assert acme.ben.entries("user/ben") == []


def test_an_event_commits_to_the_text_without_holding_it(acme):
    acme.ben.remember("user/ben", "Tea.")
    acme.ben.remember("user/ben", "Tea.")
    with acme.inside():
        expected = [commitment(entry.salt, "Tea.") for entry in Entry.objects.order_by("created_at")]
    assert [event.details["commitment"] for event in acme.events("entry.added")] == expected
    assert expected[0] != expected[1]


def test_memory_text_stays_out_of_events_jobs_notices_receipts_logs_and_names(acme, owner_sql, monkeypatch, caplog):
    entry = acme.seed("MARKER one", key="MARKER")
    evidence = {"source": "MARKER", "correction": "MARKER", "cases": [case("MARKER two", question="MARKER?")]}
    body_of(acme.rolf.press("rollback", acme.publish(replace(entry, "MARKER two"), **evidence), reason="MARKER"))
    refused(acme.bot.post("/entries", scope=KYC, text="MARKER three", key="MARKER"), 409, "key_taken")

    def crash(card, **_):
        raise ValueError(card.current.changes)

    monkeypatch.setattr(tasks, "run_replay", crash)
    caplog.handler.setFormatter(TextlessFormatter())
    acme.decide(acme.bot.propose(add("MARKER four")))

    assert any(record.levelno == logging.ERROR for record in caplog.records)
    assert "MARKER" not in caplog.text
    for table in (
        "audit_event",
        "core_job",
        "notify_notice",
        "corrections_receipt",
        "corrections_replay",
        "gateway_manifest",
    ):
        assert owner_sql.execute(f"SELECT FROM {table} row WHERE row::text LIKE '%MARKER%'").rowcount == 0
    with acme.inside():
        assert not [row for model in apps.get_models() for row in model._base_manager.all() if "MARKER" in str(row)]


@pytest.mark.parametrize("role", ["runtime_sql", "owner_sql"])
def test_the_database_lets_an_event_be_sealed_once_and_nothing_else(acme, request, role):
    sql = request.getfixturevalue(role)
    sql.execute("SELECT set_config('memgov.tenant', %s, false)", [str(acme.id)])
    where = f" WHERE id = {acme.events()[0].id}"

    def refuses(statement):
        with pytest.raises((psycopg.errors.RaiseException, psycopg.errors.InsufficientPrivilege)):
            sql.execute(statement)

    refuses("DELETE FROM audit_event" + where)
    refuses("TRUNCATE audit_event")
    refuses("UPDATE audit_event SET action = 'x'" + where)
    refuses(SEAL % 1 + ", action = 'x'" + where)
    assert sql.execute(SEAL % 1 + where).rowcount == 1
    refuses(SEAL % 2 + where)
    refuses("UPDATE audit_event SET seq = NULL, chain_hash = NULL" + where)


def test_a_receipt_is_permanent(acme, owner_sql):
    receipt = acme.publish(add(NEW))["receipt"]["id"]
    for statement in ("UPDATE corrections_receipt SET approvers = '{}'", "DELETE FROM corrections_receipt"):
        with pytest.raises(psycopg.errors.RaiseException):
            owner_sql.execute(f"{statement} WHERE id = %s", [receipt])
