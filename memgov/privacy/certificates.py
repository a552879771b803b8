"""Gathers what an erasure's certificate states, for its page and for the signed file."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.db import transaction
from django.utils import timezone

from audit.actions import record
from audit.documents import CERTIFICATE, Document
from audit.models import Event
from audit.sealing import seal, signing_key
from memgov.core.errors import Conflict
from memgov.privacy.mentions import written_beside
from memgov.privacy.models import Erasure
from memgov.privacy.queries import erasures_seen_by
from memgov.store.subjects import subjects_called
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import current_tenant

LIMITS = (
    "This covers memgov’s database. It does not reach the database’s write-ahead log, earlier backups and exports, "
    "or mentions that were not included. If a backup is restored, memgov erases it again."
)


@dataclass(frozen=True)
class Certificate:
    erasure: Erasure
    ref: str | None
    event: Event | None  # there is none until it is destroyed, or once the log's retention has dropped it
    others: list[Erasure]  # of the same subject
    left: int  # general entries that came of the subject's sessions or memory, and stay
    limits: str = LIMITS


def certificate_of(erasure: Erasure, ref: str, *, actor: Actor) -> Certificate:
    """The subject's reference is not kept, so it is stated only to compliance, and only if they give the right one."""
    ref = ref.strip()
    is_theirs = ref and actor.is_compliance and erasure.subject in list(subjects_called(ref))
    made = erasures_seen_by(actor).exclude(state=Erasure.State.DRY_RUN).exclude(id=erasure.id).order_by("created_at")
    return Certificate(
        erasure,
        ref=ref if is_theirs else None,
        event=Event.objects.filter(target_id=erasure.id, action="erasure.destroyed").first(),
        others=list(made.filter(subject__in=[erasure.subject_id])),
        left=len(written_beside(erasure.subject)),
    )


@transaction.atomic
def sign_certificate(erasure: Erasure, ref: str, *, actor: Actor) -> Document:
    if erasure.state == Erasure.State.DRY_RUN:
        raise Conflict("not_destroyed", "A dry run erases nothing, so it has no certificate.")
    if not erasure.destroyed_at:
        raise Conflict("not_destroyed", "The erasure is not finished. Ask again once its state is destroyed.")
    tenant, stated = current_tenant().name, certificate_of(erasure, ref, actor=actor)
    record("erasure.certified", erasure, actor=actor)
    if (event := stated.event) and event.seq is None:  # an event has no number or hash until it is sealed
        seal(tenant)
        event.refresh_from_db()
    content = {
        "tenant": tenant,
        "erasure": str(erasure.id),
        "of": erasure.of,
        "subject": stated.ref,
        "principal": erasure.principal and erasure.principal.handle,
        "requested_by": {"handle": erasure.requested_by.handle, "name": str(erasure.requested_by)},
        "unreadable_since": _utc(erasure.created_at),
        "destroyed_at": _utc(erasure.destroyed_at),
        "log_event": event and {"seq": event.seq, "hash": bytes(event.chain_hash or b"").hex()},
        "also_erased": [{"erasure": str(each.id), "unreadable_since": _utc(each.created_at)} for each in stated.others],
        "counts": erasure.counts,
        "readers": erasure.readers,
        "general_entries_kept": stated.left,
        "limits": stated.limits,
        "signed_at": _utc(timezone.now()),
    }
    return Document(kind=CERTIFICATE, content=content).signed(signing_key())


def _utc(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
