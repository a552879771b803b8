"""What is written for a restore to apply again. tests/system/test_backup.py restores for real."""

import json
from pathlib import Path

import pytest

from memgov.core import ledger
from memgov.core.errors import Conflict
from memgov.privacy.actions.restore import apply_again
from tests.world import body_of, refused


@pytest.fixture
def file(settings, tmp_path):
    settings.MEMGOV_LEDGER = str(tmp_path / "ledger.jsonl")
    return Path(settings.MEMGOV_LEDGER)


def test_a_stop_is_in_the_ledger_when_the_caller_is_answered_and_a_dry_run_is_not(acme, file):
    start = ledger.mark()
    for verb, paused in (("pause", True), ("resume", False)):
        body_of(acme.omar.post(f"/agents/bot/{verb}", reason="MARKER"))
        assert ledger.read(start)[-1]["paused"] is paused
    acme.caller("otto")
    acme.fleet["people"] = [each for each in acme.fleet["people"] if each["handle"] != "otto"]
    acme.apply(prune=True, dry_run=True)
    assert len(ledger.read(start)) == 2
    acme.apply(prune=True)
    last = ledger.read(start)[-1]
    assert (last["principal"], last["active"], len(last["revoked"])) == (str(acme.principal("otto").id), False, 1)
    assert ("MARKER" in file.read_text(), file.stat().st_mode & 0o077) == (False, 0)


def test_the_kill_switch_works_while_the_ledger_cannot_be_written_and_is_noted_later(acme, file):
    file.mkdir()
    body_of(acme.omar.post("/agents/bot/pause"))
    refused(acme.bot.get("/me"), 403, "agent_paused")
    file.rmdir()
    acme.work()
    assert json.loads(file.read_text().splitlines()[-1])["paused"] is True


def test_a_ledger_that_is_missing_short_damaged_or_anothers_is_refused(file):
    ledger.append(type="stops")
    made, whole = ledger.mark(), file.read_bytes()
    for content, said in ((whole[:-5], "older than"), (whole + b"{", "not a JSON object")):
        file.write_bytes(content)
        with pytest.raises(Conflict, match=said):
            ledger.read(made)
    file.unlink()
    with pytest.raises(Conflict, match="cannot be read"):
        ledger.read(made)
    ledger.append(type="stops")
    with pytest.raises(Conflict, match="another installation"):
        ledger.read(made)


def test_a_line_that_this_version_cannot_apply_is_not_passed_over():
    with pytest.raises(Conflict, match="later memgov"):
        apply_again([{"type": "unheard-of"}], made_at="2026-12-01T00:00:00+00:00")
