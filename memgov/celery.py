"""The worker and beat: `celery -A memgov.celery worker --pool threads`, and `celery -A memgov.celery beat`.

Django is not set up when Celery imports this, so each task imports what it needs.
"""

import logging
import os
import sys
from typing import Any
from uuid import UUID

from celery import signals
from django.db import Error, connections

from memgov.core.broker import RUN_JOB, app

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgov.settings")

logger = logging.getLogger(__name__)

app.conf.beat_scheduler = "celery.beat:Scheduler"  # in memory: a schedule file can be left corrupt by a kill
app.conf.beat_schedule = {
    "sweep": {"task": "memgov.sweep", "schedule": 2, "options": {"expires": 10}},
    "daily": {"task": "memgov.daily", "schedule": 60, "options": {"expires": 60}},
    "upkeep": {"task": "memgov.upkeep", "schedule": 15, "options": {"expires": 15}},
    "seal": {"task": "memgov.seal", "schedule": 60, "options": {"expires": 60}},
    "retention": {"task": "memgov.retention", "schedule": 60, "options": {"expires": 60}},
    "tidy": {"task": "memgov.tidy", "schedule": 600, "options": {"expires": 600}},
}


@app.task(name=RUN_JOB)
def run_job(tenant_id: int, job_id: str) -> None:
    from memgov.core import jobs

    jobs.run_in_turn(tenant_id, UUID(job_id))


@app.task(name="memgov.sweep")
def sweep() -> None:
    from corrections.actions.away import end_past_absences
    from corrections.tasks.outcomes import release_due_cards
    from corrections.tasks.urgent import queue_lapses
    from memgov.core import heartbeats, jobs
    from memgov.slack.sending import queue_slack_messages
    from memgov.tenancy.queries import in_each_tenant

    heartbeats.beat("worker")
    heartbeats.beat(heartbeats.name_of_keys())
    in_each_tenant(jobs.sweep)
    for work in (release_due_cards, queue_lapses, end_past_absences, queue_slack_messages):
        in_each_tenant(work)


@app.task(name="memgov.daily")
def daily() -> None:
    from corrections.tasks.daily import queue_daily_work
    from memgov.tenancy.queries import in_each_tenant

    in_each_tenant(queue_daily_work)


@app.task(name="memgov.upkeep")
def upkeep() -> None:
    from corrections.actions.feedback import queue_counting
    from corrections.tasks.sources import queue_source_work
    from corrections.tasks.upkeep import queue_upkeep
    from memgov.gateway.usage import tally_manifests
    from memgov.store.sessions.life import end_expired_sessions
    from memgov.tenancy.actions.runs import note_missed_runs
    from memgov.tenancy.queries import in_each_tenant

    for work in (note_missed_runs, end_expired_sessions, queue_upkeep, queue_source_work, tally_manifests):
        in_each_tenant(work)
    in_each_tenant(queue_counting)


@app.task(name="memgov.seal")
def seal() -> None:
    from memgov.tenancy.actions.log import keep_logs

    keep_logs()


@app.task(name="memgov.retention")
def retention() -> None:
    from memgov.privacy.actions.retention import enforce_retention
    from memgov.tenancy.queries import in_each_tenant

    in_each_tenant(enforce_retention)


@app.task(name="memgov.tidy")
def tidy() -> None:
    from django.core.management import call_command

    from corrections.tasks.daily import forget_old_manifests
    from memgov.api.idempotency import forget_old_replies
    from memgov.console.once import forget_sent_forms
    from memgov.core import throttle
    from memgov.gateway.index import drop_idle_caches
    from memgov.notify import inbox
    from memgov.privacy.actions.retention import forget_what_was_said
    from memgov.store.sessions.life import forget_old_sessions
    from memgov.tenancy.queries import in_each_tenant

    drop_idle_caches()
    throttle.forget_ended_windows()
    call_command("clearsessions")
    in_each_tenant(forget_old_replies)
    in_each_tenant(forget_sent_forms)
    in_each_tenant(inbox.forget_old)
    in_each_tenant(forget_old_sessions)
    in_each_tenant(forget_old_manifests)
    in_each_tenant(forget_what_was_said)


@app.task(name="memgov.index_large_scopes")
def index_large_scopes() -> None:
    from memgov.store.indexing import queue_indexing
    from memgov.tenancy.queries import in_each_tenant

    in_each_tenant(queue_indexing)


@signals.after_task_publish.connect(sender="memgov.sweep")
def _beat_is_alive(**_: Any) -> None:
    from memgov.core import heartbeats

    try:
        heartbeats.beat("beat")
    except Error:
        logger.warning("Beat cannot reach the database.")
    finally:
        connections.close_all()


@signals.worker_ready.connect
def _start(**_: Any) -> None:
    from memgov.store import embedder

    sys.setswitchinterval(0.001)  # or a job of many small queries would wait 5 ms for each, behind a busy one
    embedder.load_in_background()
    index_large_scopes.delay()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: Any) -> None:
    """With a receiver here Celery leaves logging alone, so errors are logged without their text."""
