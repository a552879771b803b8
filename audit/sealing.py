"""Seals the log: numbers and chains the current tenant's events after they commit, and signs checkpoints."""

import hashlib
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.db import connection
from django.utils import timezone

from audit.actions import record
from audit.chain import Statement, next_hash, public_key
from audit.models import SHORTEST_RETENTION_DAYS, Checkpoint, Event
from memgov.core.errors import Conflict
from memgov.core.tenant import current_tenant_id

BATCH = 5000
_LOCK = 0x7365616C  # "seal"


def signing_key() -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(settings.MEMGOV_SIGNING_KEY.encode()).digest())


def fields_of(event: Event) -> dict[str, Any]:
    """Returns the fields that the chain hashes. Sealed logs depend on them, so a change needs a new format."""
    ids = {name: getattr(event, f"{name}_id") for name in ("actor", "user", "target", "scope")}
    return {
        "seq": event.seq,
        "at": event.at.astimezone(UTC).isoformat(timespec="microseconds"),
        "action": event.action,
        "target_type": event.target_type,
        **{name: value and str(value) for name, value in ids.items()},
        "details": event.details,
    }


def trusted(checkpoint: Checkpoint) -> Statement:
    """Returns a checkpoint's statement if one of our keys signed it, so that a forged row is never built on."""
    statement = Statement(**checkpoint.statement)
    if not statement.is_signed or statement.seq != checkpoint.seq:
        raise Conflict("log_damaged", f"Checkpoint {checkpoint.seq} was edited in the database. Check the log's copy.")
    if statement.key not in (public_key(signing_key()), *settings.MEMGOV_EARLIER_KEYS):
        raise Conflict(
            "unknown_signing_key",
            f"The log was signed by another key, {statement.key}. Put the signing key back or, if that one was yours, "
            "list it in MEMGOV_EARLIER_KEYS.",
        )
    return statement


def latest(tenant: str) -> Statement:
    checkpoint = Checkpoint.objects.order_by("seq").last()
    return trusted(checkpoint) if checkpoint else Statement(tenant)


def seal(tenant: str, *, keep_from: Statement | None = None) -> Statement:
    """Seals pending events, with a checkpoint for each batch. The tenant's log stays locked until the commit."""
    _lock()
    head = latest(tenant)
    if keep_from:
        head = replace(head, first=keep_from.seq + 1, before=keep_from.hash)
    # Ids commit out of order, so the order of the log is the order of sealing.
    while events := list(Event.objects.filter(seq=None).order_by("id")[:BATCH]):
        head = _seal_batch(events, head)
        if len(events) < BATCH:
            break
    return head


def _seal_batch(events: list[Event], head: Statement) -> Statement:
    hashes = [head.hash]
    for seq, event in enumerate(events, head.seq + 1):
        event.seq = seq
        hashes.append(next_hash(hashes[-1], fields_of(event)))
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE audit_event SET seq = sealed.seq, chain_hash = decode(sealed.hash, 'hex') "
            "FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) sealed (id, seq, hash) "
            "WHERE audit_event.id = sealed.id",
            [[event.id for event in events], [event.seq for event in events], hashes[1:]],
        )
    now = timezone.now()
    head = replace(head, at=now.isoformat(), seq=head.seq + len(events), hash=hashes[-1]).signed(signing_key())
    Checkpoint.objects.create(created_at=now, after=head.seq - len(events), seq=head.seq, statement=asdict(head))
    return head


def drop_old_events(tenant: str, *, years: int) -> None:
    """Deletes the events up to the last checkpoint signed over `years` ago, and signs where the log now starts."""
    _lock()
    limit = timezone.now() - timedelta(days=max(years * 365.25, SHORTEST_RETENTION_DAYS + 1))
    old = Checkpoint.objects.filter(created_at__lt=limit).order_by("seq").last()
    if old is None or datetime.fromisoformat((last := trusted(old)).at) >= limit:
        return
    if "log" in settings.STORAGES and Checkpoint.objects.filter(seq__lte=last.seq, copied=False).exists():
        return
    count, _ = Event.objects.filter(seq__lte=last.seq).delete()
    record("log.shortened", None, actor=None, events=count, through=last.seq, years=years)
    seal(tenant, keep_from=last)
    Checkpoint.objects.filter(seq__lte=last.seq).delete()


def _lock() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s::int, %s::int)", [_LOCK, current_tenant_id()])
