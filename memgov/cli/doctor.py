"""Finds what is wrong with this installation for `memgov doctor`, and says what to do about it."""

import os
import shutil
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.utils import timezone

from audit.sealing import latest
from memgov.cli import database, parts
from memgov.cli.output import CannotRun
from memgov.core import heartbeats, ledger
from memgov.core.errors import Conflict
from memgov.core.home import Home
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.privacy.models import Erasure
from memgov.store import cross_encoder, embedder, hub, indexing
from memgov.tenancy.models import Tenant

LOW_DISK = 1024**3
LATE = timedelta(minutes=10)
POOLED = (
    "A pooler is in front of the database. If it is in transaction mode and does not track prepared statements, "
    "set MEMGOV_PREPARED_STATEMENTS=off."
)
Finding = tuple[Literal["ok", "note", "FAULT"], str]


def examine() -> Iterator[Finding]:
    yield from _this_machine()
    try:
        with database.database(migrated=False):
            database.check_reachable("DATABASE_URL", settings.DATABASE_URL)
            if database.is_behind():
                raise CannotRun("The database needs migrating: run `memgov migrate`.")
            database.migrate()  # which now only checks the role
            yield "ok", "The database answers, is migrated, and row-level security binds its role."
            if settings.MEMGOV_PREPARED_STATEMENTS and _is_pooled():
                yield "note", POOLED
            if not indexing.has_pgvector():
                yield "note", "The database lacks pgvector 0.8 or later, so large scopes are slow to search."
            yield from _parts()
            for tenant in Tenant.objects.order_by("name"):
                with in_tenant(tenant.id):
                    yield from _tenant(tenant)
    except CannotRun as fault:
        yield "FAULT", str(fault)


def _is_pooled() -> bool:
    """A pooler gives its client a process id of its own making."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return bool(cursor.fetchone()[0] != connection.connection.info.backend_pid)


def _this_machine() -> Iterator[Finding]:
    home = Home.current().path
    if (free := shutil.disk_usage(home).free) < LOW_DISK:
        yield "FAULT", f"The disk of {home} has only {free // 1024**2:,} MB free."
    if not ledger.identity():
        yield "FAULT", f"The ledger {settings.MEMGOV_LEDGER} cannot be written. Check MEMGOV_LEDGER."
    elif free >= LOW_DISK:
        yield "ok", "The disk has room, and the ledger can be written."
    pair_models = ((name, cross_encoder.FILES) for name in (settings.MEMGOV_RERANKER, settings.MEMGOV_ENTAILMENT_MODEL))
    for name, files in ((settings.MEMGOV_EMBEDDER, embedder.files_of(settings.MEMGOV_EMBEDDER)), *pair_models):
        if name not in ("", embedder.OFF):
            if hub.is_on_disk(name, files):
                yield "ok", f"The model {name} is on disk."
            else:
                yield "FAULT", f"The model {name} is not on disk. `up`, `web` and `worker` download it."
    address = urlsplit(settings.MEMGOV_URL)
    if address.scheme != "https" and address.hostname not in ("127.0.0.1", "localhost", "::1"):
        yield "note", f"{settings.MEMGOV_URL} has no TLS, so passwords and tokens travel in the clear."
    if "log" not in settings.STORAGES:
        yield "note", "The log is copied nowhere. Set MEMGOV_LOG_STORAGE, or keep its checkpoints elsewhere."


def _parts() -> Iterator[Finding]:
    try:
        parts.check_broker()
        yield "ok", "The broker answers."
    except CannotRun as fault:
        if not os.environ.get("CELERY_BROKER_URL"):
            yield "FAULT", "memgov is not running: start `memgov up`."
            return
        yield "FAULT", str(fault)
    alive = heartbeats.alive()
    for part in ("beat", "worker"):
        advice = f"No {part} has been heard from. Start `memgov up`, or `memgov {part}`."
        yield ("ok", f"The {part} is running.") if part in alive else ("FAULT", advice)
    if {name for name in alive if name.startswith("keys:")} - {heartbeats.name_of_keys()}:
        yield "FAULT", f"A worker has other keys or another ledger. Give every part the same {', '.join(parts.SHARED)}."
    elif "worker" in alive:
        yield "ok", "Every worker has this command's keys and ledger."


def _tenant(tenant: Tenant) -> list[Finding]:
    long_ago, faults = timezone.now() - LATE, []
    try:
        latest(tenant.name)
    except Conflict as fault:
        faults.append(fault.detail)
    counts = {
        "Dead jobs, which an admin can try again under Jobs": Job.objects.filter(state=Job.State.DEAD),
        "Jobs that no worker has started in ten minutes": Job.objects.filter(attempts=0, created_at__lt=long_ago),
        "Erasures that have not finished": Erasure.objects.filter(
            state=Erasure.State.UNREADABLE, created_at__lt=long_ago
        ),
    }
    faults += [f"{what}: {count}." for what, rows in counts.items() if (count := rows.count())]
    return [("FAULT", f"{tenant}: {each}") for each in faults] or [("ok", f"{tenant}: its log and jobs are in order.")]
