import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import psycopg
import pytest
from django.db import connection

from audit import sealing
from audit.actions import record
from audit.chain import Statement, next_hash, public_key
from audit.models import Checkpoint, Event
from audit.verify import verify
from memgov.core.errors import Conflict
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.log import keep_log, keep_logs
from memgov.tenancy.models import Tenant
from tests.log.bundles import export, fault_in, new_tenant
from tests.world import add


@pytest.fixture
def tenant():
    made = new_tenant()
    happen(made, 5)
    return made


def happen(tenant, count=1):
    with in_tenant(tenant.id):
        for number in range(count):
            record("job.retried", None, actor=None, number=number, share=0.1, word="é")


def lines_of(folder):
    return (folder / "events.jsonl").read_text().splitlines()


def rewrite(folder, lines):
    (folder / "events.jsonl").write_text("".join(f"{line}\n" for line in lines))


def rechained(lines):
    reached = "0" * 64
    for seq, line in enumerate(lines, 1):
        event = {name: value for name, value in json.loads(line).items() if name != "hash"} | {"seq": seq}
        yield json.dumps(event | {"hash": (reached := next_hash(reached, event))})


def as_owner(sql, statement, tenant):
    """What only the database's owner can do."""
    with sql.transaction():
        sql.execute("ALTER TABLE audit_event DISABLE TRIGGER USER")
        sql.execute(f"{statement} tenant_id = {tenant.id}")
        sql.execute("ALTER TABLE audit_event ENABLE TRIGGER USER")


def test_a_real_log_is_whole_and_holds_no_memory_text(acme, tmp_path):
    acme.publish(add("MARKER"), source="MARKER")
    folder = export(Tenant.objects.get(id=acme.id), tmp_path / "a")
    assert verify(folder, key_file=folder / "key.txt").seq == len(lines_of(folder)) == len(acme.events())
    assert "MARKER" not in str(lines_of(folder))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda lines: [lines[0], lines[1].replace('"number":0', '"number":9'), *lines[2:]], "event 2, was edited"),
        (lambda lines: [lines[0], '{"action":"x",' + lines[1][1:], *lines[2:]], "has a field twice"),
        (lambda lines: lines[:2] + lines[3:], "Line 3 should be event 3"),
        (lambda lines: lines[1:], "Line 1 should be event 1"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "Line 2 should be event 2"),
        (lambda lines: lines[:-1], "cut off after event 6"),
        (lambda lines: [], "cut off after event 0"),
        (lambda lines: [*lines[:-1], lines[-1][:40]], "not a whole JSON object"),
        (lambda lines: rechained([*lines, lines[-1]]), "covered by no checkpoint"),
        (lambda lines: rechained([lines[1], lines[0], *lines[2:]]), "was rewritten"),
    ],
)
def test_damage_is_named(tenant, tmp_path, damage, said):
    folder = export(tenant, tmp_path / "a")
    rewrite(folder, damage(lines_of(folder)))
    assert said in fault_in(folder)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"seq": 6}, "signature"),
        ({"first": 2}, "signature"),
        ({"seq": "7"}, "not a checkpoint"),
        ({"format": 2}, "format"),
    ],
)
def test_an_edited_checkpoint_fails(tenant, tmp_path, edit, said):
    file = export(tenant, tmp_path / "a") / "checkpoint.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    assert said in fault_in(file.parent)


def test_the_key_in_a_bundle_is_the_one_that_signed_it(tenant, tmp_path):
    folder = export(tenant, tmp_path / "a")
    (folder / "key.txt").write_text("ab" * 32)
    assert "not the key that signed it" in fault_in(folder)


def test_a_bundle_that_windows_has_saved_is_still_whole(tenant, tmp_path):
    folder = export(tenant, tmp_path / "a")
    for file in folder.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert verify(folder, key_file=folder / "key.txt").seq == 7


def test_a_log_that_is_rewritten_and_signed_anew_fails_against_an_earlier_checkpoint(tenant, tmp_path, owner_sql):
    earlier = export(tenant, tmp_path / "a") / "checkpoint.json"
    later = export(tenant, tmp_path / "b")
    assert verify(later, checkpoint_file=earlier).seq == 8
    assert "ends at event 7" in fault_in(earlier.parent, checkpoint_file=later / "checkpoint.json")
    assert "another tenant" in fault_in(export(new_tenant(), tmp_path / "other"), checkpoint_file=earlier)

    as_owner(owner_sql, "UPDATE audit_event SET details = '{}' WHERE", tenant)
    assert "was edited" in fault_in(export(tenant, tmp_path / "c"))
    as_owner(owner_sql, "UPDATE audit_event SET seq = NULL, chain_hash = NULL WHERE", tenant)
    as_owner(owner_sql, "DELETE FROM audit_checkpoint WHERE", tenant)
    forged = export(tenant, tmp_path / "d")
    assert (verify(forged).seq, "was rewritten" in fault_in(forged, checkpoint_file=earlier)) == (10, True)


def test_the_sealer_signs_on_top_of_no_other_key_unless_it_is_listed(tenant, tmp_path, settings):
    first = export(tenant, tmp_path / "a")
    old = public_key(sealing.signing_key())
    settings.MEMGOV_SIGNING_KEY = "another"
    with pytest.raises(Conflict, match=old):
        keep_log(tenant)
    settings.MEMGOV_EARLIER_KEYS = [old]
    second, earlier = export(tenant, tmp_path / "b"), first / "checkpoint.json"
    for given in ({"key_file": first / "key.txt"}, {"checkpoint_file": earlier}):
        assert "signed by the key" in fault_in(second, **given)
    assert verify(second, key_file=second / "key.txt", checkpoint_file=earlier).seq == 8


def test_a_checkpoint_edited_in_the_database_stops_that_tenants_sealing_alone(tenant, monkeypatch):
    other = new_tenant()
    keep_log(tenant)
    happen(tenant)
    with in_tenant(tenant.id):
        Checkpoint.objects.update(statement=Checkpoint.objects.get().statement | {"first": 3})
    monkeypatch.setattr(Tenant.objects, "order_by", lambda _: [tenant, other])
    keep_logs()
    for each, pending in ((tenant, 1), (other, 0)):
        with in_tenant(each.id):
            assert Event.objects.filter(seq=None).count() == pending


def test_an_event_that_commits_late_is_sealed_later_and_rival_sealers_agree(tenant, tmp_path, runtime_sql, monkeypatch):
    monkeypatch.setattr(sealing, "BATCH", 4)

    def write_and_seal(_):
        try:
            happen(tenant, 5)
            keep_log(tenant)
        finally:
            connection.close()

    with runtime_sql.transaction():
        runtime_sql.execute("SELECT set_config('memgov.tenant', %s, true)", [str(tenant.id)])
        runtime_sql.execute(
            "INSERT INTO audit_event (at, action, target_type, details) VALUES (now(), 'late', '', '{}')"
        )
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(write_and_seal, range(6)))
    folder = export(tenant, tmp_path / "a")
    assert (verify(folder).seq, json.loads(lines_of(folder)[-2])["action"]) == (38, "late")


def test_events_go_after_five_years_and_the_rest_still_verifies(tmp_path, clock, runtime_sql):
    clock(days=-2000)
    tenant = new_tenant()
    oldest = export(tenant, tmp_path / "a") / "checkpoint.json"
    clock(days=100)
    last_dropped = export(tenant, tmp_path / "b") / "checkpoint.json"
    clock(days=1700)
    happen(tenant)
    keep_log(tenant)
    assert verify(export(tenant, tmp_path / "c")).first == 1

    clock(days=200)
    for _ in range(2):
        keep_log(tenant)
    folder = export(tenant, tmp_path / "d")
    actions = [json.loads(line)["action"] for line in lines_of(folder)]
    assert actions == ["job.retried", "log.exported", "log.shortened", "log.exported"]
    assert verify(folder, checkpoint_file=last_dropped).first == 4
    assert "cannot be checked" in fault_in(folder, checkpoint_file=oldest)
    runtime_sql.execute("SELECT set_config('memgov.tenant', %s, false)", [str(tenant.id)])
    with pytest.raises(psycopg.errors.RaiseException):
        runtime_sql.execute("DELETE FROM audit_event WHERE seq = 4")


def test_backdating_a_checkpoints_row_drops_nothing(tenant):
    keep_log(tenant)
    with in_tenant(tenant.id):
        Checkpoint.objects.update(created_at="2001-01-01T00:00Z")
    keep_log(tenant)
    with in_tenant(tenant.id):
        assert Event.objects.count() == 6


def test_format_1_stays_as_it_is(settings):
    settings.MEMGOV_SIGNING_KEY = "fixed"
    event = Event(seq=1, at=datetime.fromisoformat("2026-01-01T05:30+05:30"), action="a", details={"b": "é"})
    reached = next_hash("0" * 64, sealing.fields_of(event))
    assert reached == "194ad07f331321be200484752fd1aed2721a8adec82cf219d36e1c7bb599d51f"
    assert (
        Statement("t", seq=1, hash=reached).signed(sealing.signing_key()).signature[:32]
        == "b0b3c9edfdc99d516e517b27463c6f21"
    )


def test_the_verifier_needs_no_django():
    code = "import sys, audit.verify_documents; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
