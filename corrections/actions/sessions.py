"""Saves the two things that may outlive a session: a promoted value, and a summary."""

import json
from typing import Any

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
from memgov.store.models import Session
from memgov.store.sessions.access import ANY, Binding, access_session
from memgov.store.sessions.life import end_session
from memgov.store.sessions.state import note_promoted, value_at
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import Handle


class Closing(Input):
    summary: Text | None = None
    tags: list[Tag] = Field([], max_length=50)
    scope: str | None = None
    purpose: Handle | None = None


class ValuePromotion(Promotion):
    state_key: str = Field(alias="from")
    purpose: Handle | None = Field(None, description="Needed if the session is about a subject.")


def _about(session: Session, purpose: str | None) -> dict[str, Any]:
    """Returns the subject and purpose that an entry made from this session must carry."""
    if session.subject and not purpose:
        raise Invalid.field("purpose", "This session is about a subject, so give a purpose.", "subject_needs_consent")
    return {"subject": session.subject and session.subject.ref, "purpose": purpose}


@transaction.atomic
def promote_value(session_id: str, promotion: ValuePromotion, binding: Binding = ANY, *, actor: Actor) -> Written:
    session = access_session(session_id, binding, actor=actor)
    key, about = promotion.state_key, _about(session, promotion.purpose)
    value, scope = value_at(session, key), scope_for_records(promotion.scope, actor=actor)
    held = json.loads(value.json)
    text = promotion.text or f"{key}: {held if isinstance(held, str) else value.json}"
    if looks_like_transcript(text):
        raise Invalid.field("from", TRANSCRIPT)
    change = parse(Add, {"action": "add", "text": text, "kind": promotion.kind, "key": promotion.key, **about})
    evidence = promotion.evidence_from(f"A session for {session.use_case}", scope)
    written = write_entry(scope, change, evidence, session=session_id, actor=actor)
    note_promoted(session, value)
    record("session.promoted", session, actor=actor, scope_id=scope.id, to=(written.entry or written.card or scope).id)
    return written


@transaction.atomic
def close_session(
    session_id: str, closing: Closing, binding: Binding = ANY, *, actor: Actor
) -> tuple[Session, Written | None]:
    """Ends a session and writes its summary as an episode. If the summary is refused, the session stays open."""
    session, written = access_session(session_id, binding, actor=actor), None
    if closing.summary is not None:
        scope = scope_for_records(closing.scope, actor=actor)
        written = add_episode(
            scope, Episode(text=closing.summary, tags=closing.tags, **_about(session, closing.purpose)), actor=actor
        )
    return end_session(session_id, binding, actor=actor), written
