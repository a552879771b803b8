"""Writes the sealed log as files: a bundle to hand over, and copies in a storage that the database cannot reach."""

from collections.abc import Iterable, Iterator

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import storages

from audit.actions import Someone, record
from audit.chain import CHECKPOINT, EVENTS, KEY, Statement, canonical
from audit.models import Checkpoint, Event
from audit.sealing import fields_of, seal, trusted
from memgov.core.tenant import in_tenant

COPY_BATCH = 50  # checkpoints


def _jsonl(first: int, last: int) -> Iterator[bytes]:
    for event in Event.objects.filter(seq__range=(first, last)).order_by("seq").iterator(2000):
        yield canonical(fields_of(event) | {"hash": bytes(event.chain_hash or b"").hex()}) + b"\n"


def export_log(tenant: str, *, actor: Someone) -> tuple[Statement, dict[str, Iterable[bytes]]]:
    """Seals pending events and returns the checkpoint and the bundle's files. Read them in this transaction."""
    record("log.exported", None, actor=actor)
    head = seal(tenant)
    return head, {EVENTS: _jsonl(head.first, head.seq), CHECKPOINT: [head.as_file()], KEY: [f"{head.key}\n".encode()]}


def copy_log(tenant_id: int) -> None:
    """Copies new checkpoints and their events to the log storage, with no transaction open while it is called."""
    if "log" not in settings.STORAGES:
        return
    storage = storages["log"]
    with in_tenant(tenant_id):
        waiting = list(Checkpoint.objects.filter(copied=False).order_by("seq")[:COPY_BATCH])
    for checkpoint in waiting:
        statement = trusted(checkpoint)
        with in_tenant(tenant_id):
            events = b"".join(_jsonl(checkpoint.after + 1, checkpoint.seq))
        # With the hash in the name, a log that has forked lies beside the first and is not taken for it.
        stem = f"tenant-{statement.tenant}/{statement.seq:012}-{statement.hash[:8]}"
        for name, content in ((f"{stem}.{EVENTS}", events), (f"{stem}.{CHECKPOINT}", statement.as_file())):
            if not storage.exists(name):
                storage.save(name, ContentFile(content))
        with in_tenant(tenant_id):
            Checkpoint.objects.filter(id=checkpoint.id).update(copied=True)
