"""Takes a correction as it was said, and lets a person settle one that memgov could not."""

from datetime import timedelta
from typing import Annotated, Any
from uuid import UUID, uuid5

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Greatest
from django.utils import timezone
from pydantic import Field, StrictBool

from audit.actions import record
from corrections.cards.proposals import MAX_PROSE_CHARS, Prose
from corrections.cards.revisions import subjects_of_origins
from corrections.models import Card, CardSubject, Correction
from corrections.models.correction import CorrectionState
from corrections.queries.corrections import access_correction
from memgov.core import jobs, throttle
from memgov.core.errors import Conflict, Forbidden, Invalid, NotFound, TooFast
from memgov.core.inputs import Input, NotBlank, parse_id
from memgov.core.scanning import find_unwanted, masked
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope
from memgov.store.models import Subject
from memgov.store.screening import contacts_rule
from memgov.store.sessions.access import own_sessions
from memgov.tenancy.actor import Actor

DRAFT = "corrections.draft"
State = CorrectionState


class NewCorrection(Input):
    text: Annotated[Prose, NotBlank] = Field(description="What the person said, in their own words.")
    question: Prose | None = Field(None, description="What the agent had been asked.")
    answer: str | None = Field(None, max_length=4 * MAX_PROSE_CHARS, description="The answer that was wrong.")
    manifest: str | None = Field(None, description="From the read that the answer was built on.")
    scope: str | None = Field(None, description="Where the fault probably lies.")
    session: str | None = None
    relayed: StrictBool = Field(False, description="The words are not the caller's own, nor its user's.")


@transaction.atomic
def receive_correction(said: NewCorrection, *, actor: Actor) -> tuple[Correction, str | None]:
    """Stores a correction and queues its drafting. Also returns a notice if any of it could not be kept."""
    hint = access_scope(said.scope, actor=actor) if said.scope is not None else None
    correction = Correction(sender=actor.principal, user=actor.user, mode=actor.mode, hint=hint, scope=hint)
    correction.is_relayed, correction.project = said.relayed, actor.project
    notices = _link_origins(correction, said, actor)
    _check_rate(correction)
    contacts = contacts_rule(hint)
    for name in ("text", "question", "answer"):
        words = (getattr(said, name) or "").strip()
        if findings := find_unwanted(words, contacts):
            notices.append(f"A secret or a personal detail was masked in the {name}.")
        setattr(correction, name, masked(words, findings))
    correction.save()
    record("correction.received", correction, actor=actor, scope_id=correction.scope_id)
    _queue(correction)
    return correction, " ".join(notices) or None


def _link_origins(correction: Correction, said: NewCorrection, actor: Actor) -> list[str]:
    """Notes the read and the session, and their subjects. One that is gone is no reason to lose what was said."""
    notices = []
    try:
        correction.manifest_id = access_manifest(said.manifest, actor=actor)[0].id if said.manifest else None
    except NotFound:
        notices.append("There is no such manifest, or you may not see it, so the correction is kept without it.")
    try:
        wanted = parse_id(said.session, "session") if said.session else None
    except NotFound:
        wanted = None
    correction.session_id = own_sessions(actor).filter(id__in=[wanted]).values_list("id", flat=True).first()
    if said.session and not correction.session_id:
        notices.append("There is no such session, or it is not yours, so the correction is kept without it.")
    refs = subjects_of_origins([correction.session_id] if correction.session_id else [], correction.manifest_id)
    correction.subjects = list(Subject.objects.filter(ref__in=refs).values_list("id", flat=True))
    return notices


def _check_rate(correction: Correction) -> None:
    limit = settings.MEMGOV_MAX_CORRECTIONS_PER_MINUTE
    sent, seconds = throttle.count(f"corrections:{correction.speaker.id}", window=timedelta(minutes=1))
    if sent > limit:
        detail = f"One speaker may send {limit:,} corrections a minute. Send this one again in {seconds} seconds."
        raise TooFast("too_many_corrections", detail, retry_after=seconds)


def _queue(correction: Correction) -> None:
    # One at a time for each sender, so that a file of past feedback takes one of the worker's threads.
    jobs.enqueue(DRAFT, correction.id, lane=uuid5(correction.sender_id, DRAFT))


def _settle(correction_id: str | UUID, action: str, *, was: list[State], actor: Actor, **fields: Any) -> Correction:
    """Moves a correction on from one of the states in `was`, for a person who may see it."""
    correction = access_correction(correction_id, actor=actor)
    if not actor.is_person:
        raise Forbidden("people_only", "A person settles a correction: its speaker, or an approver of its scope.")
    if not Correction.objects.filter(id=correction.id, state__in=was).update(**fields):
        raise Conflict("wrong_state", "Somebody has already dealt with this correction.", state=correction.state)
    correction.refresh_from_db()
    record(action, correction, actor=actor, scope_id=correction.scope_id, card=correction.card_id)
    return correction


@transaction.atomic
def choose_draft(correction_id: str | UUID, position: int, *, actor: Actor) -> Correction:
    """Has the worker make a card of one of the drafts. The speaker is its proposer, and choosing bars nobody."""
    if not any(each["text"] for each in access_correction(correction_id, actor=actor).drafts[position:][:1]):
        raise Invalid.field("draft", "There is no such draft. Reload the page and try again.")
    fields = {"state": State.RECEIVED, "chosen": position, "reason": ""}
    correction = _settle(correction_id, "correction.chosen", was=[State.NEEDS_PERSON], actor=actor, **fields)
    _queue(correction)
    return correction


@transaction.atomic
def set_aside(correction_id: str | UUID, *, actor: Actor) -> Correction:
    fields = {"state": State.IGNORED, "reason": f"{actor.principal.handle} set it aside."}
    return _settle(correction_id, "correction.set_aside", was=[State.NEEDS_PERSON], actor=actor, **fields)


@transaction.atomic
def bring_back(correction_id: str | UUID, *, actor: Actor) -> Correction:
    fields = {"state": State.NEEDS_PERSON, "reason": f"{actor.principal.handle} brought it back."}
    return _settle(correction_id, "correction.brought_back", was=[State.IGNORED], actor=actor, **fields)


@transaction.atomic
def answer_with_card(correction_id: str | UUID, card: Card, *, actor: Actor) -> Correction:
    """Ties a correction to the card that a person wrote for it, so that its speaker hears what became of it."""
    fields = {"state": State.DRAFTED, "card": card, "reason": f"{actor.principal.handle} wrote a card for it."}
    was = [State.NEEDS_PERSON, State.IGNORED]
    correction = _settle(correction_id, "correction.answered", was=was, actor=actor, **fields)
    add_voice(correction, card, is_origin=True)
    return correction


def add_voice(correction: Correction, card: Card, *, is_origin: bool) -> None:
    """Counts a correction's speaker on its card. A card that was written from it also takes on its subjects."""
    voices = len({each.voice for each in card.corrections.select_related("sender").defer("text", "answer", "drafts")})
    Card.objects.filter(id=card.id).update(voices=Greatest("voices", voices), updated_at=timezone.now())
    rows = [CardSubject(card=card, subject_id=each) for each in correction.subjects if is_origin]
    CardSubject.objects.bulk_create(rows, ignore_conflicts=True)
