"""No work is lost: leases, fences, the sweeper, and dead jobs."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from kombu.exceptions import OperationalError

from corrections.tasks import cards as tasks
from memgov.console.listings.manage import JOB_NAMES
from memgov.core import broker, jobs
from memgov.core.models import Job
from tests.world import NEW, OLD, add, body_of


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr(broker.app, "send_task", lambda name, args, **_: messages.append(args))
    return messages


def approved(world, text=NEW):
    """An approved card, and its job."""
    card = world.bot.propose(add(text))
    body_of(world.asha.approve(card))
    with world.inside():
        return card, Job.objects.get(target=card["id"])


def sweep(world, seconds_later):
    with time_machine.travel(timezone.now() + timedelta(seconds=seconds_later)), world.inside():
        jobs.sweep()


def test_the_broker_carries_only_ids_and_only_after_the_commit(acme, sent):
    _, job = approved(acme)
    assert sent[-1] == [acme.id, str(job.id)]
    sent.clear()
    with acme.inside():
        jobs.enqueue("cards.recheck", job.id)
        assert sent == []
    assert len(sent) == 1


def test_an_approval_survives_a_broker_that_is_down(acme, sent, monkeypatch):
    def down(*_, **__):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(broker.app, "send_task", down)
        card, job = approved(acme)
    sweep(acme, 0)
    assert sent == []
    sweep(acme, 11)
    assert [acme.id, str(job.id)] in sent
    jobs.run(acme.id, job.id)
    assert acme.bot.card(card)["state"] == "published"


def test_a_job_that_is_delivered_or_run_twice_publishes_once(acme):
    card, job = approved(acme)
    tasks.decide(job.target, jobs._take(acme.id, job.id))  # a worker that dies before it can finish the job
    sweep(acme, 16)
    jobs.run(acme.id, job.id)
    jobs.run(acme.id, job.id)
    assert (acme.bot.card(card)["state"], len(acme.bot.entries()), len(acme.events("card.published"))) == (
        "published",
        1,
        1,
    )


def test_a_lease_keeps_others_off_until_it_runs_out_and_then_fences_its_holder(acme):
    card, job = approved(acme)
    stalled = jobs._take(acme.id, job.id)
    sweep(acme, 5)
    assert jobs._take(acme.id, job.id) is None
    sweep(acme, 16)
    successor = jobs._take(acme.id, job.id)
    with pytest.raises(jobs.LeaseLost):
        tasks.decide(job.target, stalled)
    assert acme.bot.entries() == []
    tasks.decide(job.target, successor)
    assert acme.bot.card(card)["state"] == "published"


def test_a_scope_decides_one_card_at_a_time_and_then_calls_the_next(acme, sent, monkeypatch):
    (_, first), (card, second) = approved(acme, OLD), approved(acme)
    replay = tasks.run_replay

    def while_replaying(*args, **kwargs):
        assert jobs._take(acme.id, second.id) is None
        return replay(*args, **kwargs)

    monkeypatch.setattr(tasks, "run_replay", while_replaying)
    sent.clear()
    jobs.run(acme.id, first.id)
    assert (acme.bot.recall(), acme.bot.card(card)["state"], sent) == ([OLD], "approved", [[acme.id, str(second.id)]])


def test_a_job_that_keeps_failing_shows_as_dead_and_an_error_is_not_a_pass(acme, monkeypatch):
    card, job = approved(acme)
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "run_replay", lambda *_, **__: 1 / 0)
        acme.work()
    card = acme.bot.card(card)
    assert (card["state"], card["replay"]["verdict"], acme.bot.entries()) == ("failed", "error", [])
    admin = acme.browser("adam")
    page = admin.get("/admin/jobs/").content.decode()
    assert "Dead" in page
    assert "ZeroDivisionError" in page
    assert admin.post(f"/admin/jobs/{job.id}/retry/").status_code == 302
    acme.work()
    assert "Dead" not in admin.get("/admin/jobs/").content.decode()


def test_a_job_that_keeps_killing_its_worker_dies_too(acme):
    card, job = approved(acme)
    for _ in range(len(jobs.SOON) + 1):
        assert jobs._take(acme.id, job.id)
        sweep(acme, 16)
    acme.work()
    assert acme.bot.card(card)["state"] == "failed"


def test_a_fault_after_the_commit_does_not_fail_the_call(acme, monkeypatch, caplog):
    with monkeypatch.context() as patched:
        patched.setattr(jobs, "_take", lambda *_: int("MARKER"))
        assert acme.omar.post("/agents/bot/pause").status_code == 200
    assert ("will be sent again" in caplog.text, acme.bot.get("/me").status_code) == (True, 403)


def test_the_console_has_words_for_every_job():
    assert {name for name in jobs._handlers if not name.startswith("test")} - set(JOB_NAMES) == set()
