"""What may outlive a session: a value that is promoted, and a summary. Nothing else does."""

import json

from django.db import transaction
from pydantic import Field

from audit.actions import record
from corrections.actions.journal import Episode, Promotion, add_episode
from corrections.actions.write import Written, write_entry
from memgov.core.errors import Invalid
from memgov.core.inputs import Input, parse
from memgov.gateway.visibility import scope_for_records
from memgov.store.content import Add, Tag, Text
from memgov.store.kinds import TRANSCRIPT, looks_like_transcript
from memgov.store.models import Scope, Session
from memgov.store.sessions.access import ANY, Binding, access_session
from memgov.store.sessions.life import end_session
from memgov.store.sessions.state import note_promoted, value_at
from memgov.tenancy.actor import Actor


class Closing(Input):
    summary: Text | None = None
    tags: list[Tag] = Field([], max_length=50)
    scope: str | None = None


def _destination(session: Session, address: str | None, actor: Actor) -> Scope:
    if session.subject_id:
        raise Invalid(
            "subject_needs_consent",
            "This session is about a subject, and entries about one need consent checks, which this version lacks.",
        )
    return scope_for_records(address, actor=actor)


@transaction.atomic
def promote_value(session_id: str, key: str, promotion: Promotion, binding: Binding = ANY, *, actor: Actor) -> Written:
    session = access_session(session_id, binding, actor=actor)
    value, scope = value_at(session, key), _destination(session, promotion.scope, actor)
    held = json.loads(value.json)
    text = promotion.text or f"{key}: {held if isinstance(held, str) else value.json}"
    if looks_like_transcript(text):
        raise Invalid.field("from", TRANSCRIPT)
    change = parse(Add, {"action": "add", "text": text, "kind": promotion.kind, "key": promotion.key})
    evidence = promotion.evidence_from(f"A session for {session.use_case}", scope)
    written = write_entry(scope, change, evidence, session=session_id, actor=actor)
    note_promoted(session, value)
    record("session.promoted", session, actor=actor, scope_id=scope.id, to=(written.entry or written.card or scope).id)
    return written


@transaction.atomic
def close_session(
    session_id: str, closing: Closing, binding: Binding = ANY, *, actor: Actor
) -> tuple[Session, Written | None]:
    """If the summary is refused, the session stays open."""
    session, written = access_session(session_id, binding, actor=actor), None
    if closing.summary is not None:
        scope = _destination(session, closing.scope, actor)
        written = add_episode(scope, Episode(text=closing.summary, tags=closing.tags), actor=actor)
    return end_session(session_id, binding, actor=actor), written
