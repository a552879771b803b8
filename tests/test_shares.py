"""A worker's places are shared between tenants."""

import threading
import time
from contextlib import nullcontext
from functools import partial
from uuid import uuid4

import pytest
from django.utils import timezone

from memgov.core import broker, jobs, shares
from memgov.core.models import Job
from memgov.core.shares import Priority
from tests.system.server import eventually
from tests.world import World


class Worker:
    """Takes each message on a thread of its own, as Celery does. A job runs until its `gate` is opened."""

    def __init__(self):
        self.changed, self.running, self.gates = threading.Condition(), set(), {}

    def handle(self, target, lease, *, outside=False):
        with self.changed:
            self.running.add(target)
            self.changed.notify_all()
        with shares.waiting_outside() if outside else nullcontext():
            assert self.gates[target].wait(20)

    def queue(self, world, name):
        self.gates[target := uuid4()] = threading.Event()
        with world.inside():
            jobs.enqueue(name, target)
        return target

    def has_started(self, target, seconds=20):
        with self.changed:
            return self.changed.wait_for(lambda: target in self.running, seconds)


@pytest.fixture
def worker(start, monkeypatch):
    worker = Worker()
    handlers = {
        "preview": jobs.Handler(worker.handle),
        "decide": jobs.Handler(worker.handle, priority=Priority.URGENT),
        "ask": jobs.Handler(partial(worker.handle, outside=True), priority=Priority.URGENT),
    }
    monkeypatch.setattr(jobs, "_handlers", handlers)
    monkeypatch.setattr(broker, "send", lambda *ids: start(partial(jobs.run_in_turn, *ids)))
    yield worker
    monkeypatch.setattr(broker, "send", lambda *ids: None)
    for gate in worker.gates.values():
        gate.set()


def test_a_tenants_backlog_holds_up_neither_another_tenant_nor_what_a_person_waits_for(acme, worker):
    first = worker.queue(acme, "preview")
    assert worker.has_started(first)
    backlog = [worker.queue(acme, "preview") for _ in range(6)]
    assert worker.has_started(worker.queue(World(), "preview"))
    assert worker.has_started(worker.queue(acme, "decide"))
    assert worker.running.isdisjoint(backlog)
    for target in (first, *backlog):  # and the backlog is worked through with no sweeper
        worker.gates[target].set()
    assert all(map(worker.has_started, backlog))


def test_a_tenant_that_has_had_much_processor_time_lets_anothers_short_job_finish_first(acme, worker, monkeypatch):
    monkeypatch.setattr(shares, "GIVE_WAY", 20)
    monkeypatch.setattr(shares, "MARGIN", 0)
    monkeypatch.setattr(shares, "_used", {})
    worker.gates[worker.queue(acme, "preview")].set()
    eventually(lambda: shares._lately_used(acme.id))
    short = worker.queue(World(), "preview")
    assert worker.has_started(short)
    following = worker.queue(acme, "preview")
    assert worker.has_started(worker.queue(acme, "decide"))
    assert not worker.has_started(following, 0.3)
    worker.gates[short].set()
    assert worker.has_started(following)


def test_it_gives_way_only_for_so_long(acme, worker, monkeypatch):
    monkeypatch.setattr(shares, "GIVE_WAY", 0.1)
    monkeypatch.setattr(shares, "_used", {acme.id: (1000, time.monotonic())})
    assert worker.has_started(worker.queue(World(), "preview"))
    assert worker.has_started(worker.queue(acme, "preview"))


def test_the_sweeper_sends_only_the_head_of_a_moving_backlog_and_the_rest_follows(acme, worker, monkeypatch):
    first, send, sent = worker.queue(acme, "preview"), broker.send, []
    assert worker.has_started(first)
    monkeypatch.setattr(broker, "send", lambda *ids: None)  # the broker loses these
    *backlog, urgent = [worker.queue(acme, name) for name in ["preview"] * 6 + ["decide"]]
    monkeypatch.setattr(broker, "send", lambda *ids: sent.append(ids) or send(*ids))
    with acme.inside():
        Job.objects.filter(state="queued").update(due_at=timezone.now())
        jobs.sweep()
    assert len(sent) == 2
    assert worker.has_started(urgent)
    eventually(lambda: shares.Share(acme.id, Priority.NORMAL) in shares._turned_away)
    for target in (first, *backlog):
        worker.gates[target].set()
    assert all(map(worker.has_started, backlog))


def test_jobs_that_wait_for_an_outside_service_hold_no_place(acme, worker):
    assert all(worker.has_started(worker.queue(acme, "ask")) for _ in range(Priority.URGENT.total + 1))
    assert worker.has_started(worker.queue(acme, "decide"))


def test_when_many_wait_outside_the_other_threads_are_for_tenants_with_none_waiting(acme, worker, monkeypatch):
    monkeypatch.setattr(shares, "CROWDED", 2)
    assert all(worker.has_started(worker.queue(acme, "ask")) for _ in range(2))
    eventually(lambda: shares._outside[acme.id] == 2)
    third = worker.queue(acme, "ask")
    assert worker.has_started(worker.queue(World(), "decide"))
    assert third not in worker.running
