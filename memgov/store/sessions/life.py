from datetime import timedelta
from typing import Annotated
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import Field, StrictInt

from audit.actions import event, record, record_all
from memgov.core.errors import Conflict, Invalid, NotFound
from memgov.core.inputs import Input
from memgov.core.locks import lock
from memgov.store.content import SubjectRef
from memgov.store.models import Session, Sighting, Subject, Trace, Value
from memgov.store.screening import screened
from memgov.store.sessions.access import ANY, Binding, UseCase, access_session, overseen_by
from memgov.store.subjects import has_objected
from memgov.tenancy.actor import Actor

LONGEST_SUSPENSION = timedelta(days=30)
ENDED_KEPT = timedelta(days=30)
SIGHTINGS_KEPT = timedelta(days=90)
BATCH = 1000

Seconds = Annotated[StrictInt, Field(ge=1, lt=2**31)]


class Extension(Input):
    ttl_seconds: Seconds | None = None


class SessionSpec(Extension):
    use_case: UseCase
    subject: SubjectRef | None = None


@transaction.atomic
def start_session(spec: SessionSpec, *, actor: Actor) -> Session:
    if spec.subject and has_objected(spec.subject):
        detail = "That subject was erased or has withdrawn every basis. Compliance can record a new one."
        raise Invalid.field("subject", detail, "subject_needs_consent")
    ttl = timedelta(seconds=spec.ttl_seconds or settings.MEMGOV_SESSION_SECONDS)
    session = Session.objects.create(
        agent=actor.principal,
        user=actor.user,
        use_case=screened(Binding(use_case=spec.use_case), None).use_case or "",
        subject=Subject.objects.get_or_create(ref=spec.subject)[0] if spec.subject else None,
        ttl=ttl,
        expires_at=timezone.now() + ttl,
    )
    record("session.started", session, actor=actor, subject=session.subject_id)
    return session


@transaction.atomic
def extend_session(session_id: str, extension: Extension, binding: Binding = ANY, *, actor: Actor) -> Session:
    """Extends a session to the given time from now, or else to its first TTL from now. It never gets shorter."""
    session = access_session(session_id, binding, locked=True, actor=actor)
    ttl = timedelta(seconds=extension.ttl_seconds) if extension.ttl_seconds else session.ttl
    if session.time_left is None:
        session.expires_at = max(session.expires_at, timezone.now() + ttl)
    else:
        session.time_left = max(session.time_left, ttl)
    return _save_and_record(session, "session.extended", actor)


@transaction.atomic
def suspend_session(session_id: str, card_id: UUID | None, binding: Binding = ANY, *, actor: Actor) -> Session:
    """Stops a session's clock and freezes its state, so that waiting for a person does not cost the agent its work."""
    session, now = access_session(session_id, binding, locked=True, actor=actor), timezone.now()
    if session.time_left is None:
        session.time_left = session.expires_at - now
        session.expires_at = max(session.expires_at, now + LONGEST_SUSPENSION)
    session.waits_for = card_id or session.waits_for
    return _save_and_record(session, "session.suspended", actor)


@transaction.atomic
def resume_session(session_id: str, binding: Binding = ANY, *, actor: Actor) -> Session:
    session = access_session(session_id, binding, locked=True, actor=actor)
    if session.time_left is None:
        return session
    session.expires_at, session.time_left, session.waits_for = timezone.now() + session.time_left, None, None
    return _save_and_record(session, "session.resumed", actor)


def require_running(session: Session) -> None:
    if session.time_left is not None:
        raise Conflict("session_suspended", "That session is suspended. Resume it, then retry.")


def _save_and_record(session: Session, action: str, actor: Actor) -> Session:
    session.save()
    record(action, session, actor=actor, expires_at=session.expires_at, card=session.waits_for)
    return session


@transaction.atomic
def end_session(session_id: str, binding: Binding = ANY, *, actor: Actor) -> Session:
    session = access_session(session_id, binding, locked=True, actor=actor)
    _end([session], "closed", actor)
    return session


@transaction.atomic
def stop_session(session_id: UUID, *, actor: Actor) -> None:
    """Ends a session at the request of its user, the agent's owner or an admin."""
    if not overseen_by(actor).filter(id=session_id).exists():
        raise NotFound("session")
    _end(list(lock(Session.objects.filter(ended_at=None), [session_id]).values()), "stopped", actor)


def end_sessions_about(subject: Subject, *, actor: Actor) -> None:
    open_ones = Session.objects.filter(subject=subject, ended_at=None)
    _end(list(lock(open_ones, open_ones.values_list("id", flat=True)).values()), "withdrawn", actor)


@transaction.atomic
def end_expired_sessions() -> None:
    """Deletes what expired sessions held. Reads have refused them since the moment that they expired."""
    expired = Session.objects.filter(ended_at=None, expires_at__lte=timezone.now())
    if sessions := list(expired.select_for_update(skip_locked=True, no_key=True)[:BATCH]):
        _end(sessions, "expired", Actor.process())


def forget_old_sessions() -> None:
    Session.objects.filter(ended_at__lt=timezone.now() - ENDED_KEPT).delete()
    Sighting.objects.filter(seen_at__lt=timezone.now() - SIGHTINGS_KEPT).delete()


def _end(sessions: list[Session], how: str, actor: Actor) -> None:
    for session in sessions:
        session.ended_at = min(timezone.now(), session.expires_at)
    Session.objects.bulk_update(sessions, ["ended_at"])
    for held in (Value, Trace):
        held.objects.filter(session__in=sessions).delete()
    record_all(event("session.ended", session, actor=actor, code=how) for session in sessions)
