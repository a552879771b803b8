"""Works out what a correction asks for, and proposes that with its sender's rights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import regex
from django.db import transaction

from audit.actions import record
from corrections.actions.correct import add_voice
from corrections.actions.feedback import record_feedback
from corrections.actions.propose import propose_to
from corrections.actions.write import write_entry
from corrections.capture import evidence
from corrections.capture.candidates import entries_near, scope_for_addition, scopes_for
from corrections.capture.reading import Outcome, Reader
from corrections.capture.repeats import card_saying
from corrections.capture.rewording import reworded
from corrections.cards.proposals import Evidence, Proposal
from corrections.comparison.inference import available_models
from corrections.models import UNDECIDED, Card, Correction
from corrections.models.correction import CorrectionState
from corrections.outcomes.results import note_corrected_again
from corrections.queries.sources import readable_sources
from corrections.replay.coverage import outdated_cases
from memgov.core import jobs
from memgov.core.errors import Conflict, Forbidden, Refusal
from memgov.core.inputs import parse
from memgov.core.links import console_path
from memgov.core.scanning import LABELS
from memgov.core.tenant import in_tenant
from memgov.gateway.manifests import is_reader_of
from memgov.gateway.models import Manifest
from memgov.gateway.visibility import access_entry, access_scope
from memgov.notify.inbox import send_notice
from memgov.store import embedder
from memgov.store.content import Add
from memgov.store.kinds import Kind
from memgov.store.models import Level, Scope
from memgov.store.queries import approving_people
from memgov.store.sessions.access import own_sessions
from memgov.tenancy.models import Principal

State = CorrectionState
DRAFTED_BY_MEMGOV = "Drafted by memgov from a correction."
_MASK = regex.compile(rf"\[(?:{'|'.join(LABELS).replace('_', ' ')})\]")


@dataclass
class _Settlement:
    """Says what becomes of a correction. `write` makes its card, in the transaction that stores the rest."""

    state: State
    reason: str
    write: Callable[[], "_Settlement"] | None = None
    card: Card | None = None
    is_complaint: bool = False  # it says that an answer was wrong


def draft(correction_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        waiting = Correction.objects.filter(id=correction_id, state=State.RECEIVED)
        if (correction := waiting.select_related("sender", "user", "scope").first()) is None:
            return
    try:
        settlement = _settlement(correction)
        with in_tenant(correction.tenant_id):
            _store(correction, settlement.write() if settlement.write else settlement, lease)
    except Refusal as refusal:
        if refusal.code == "version_conflict" and correction.chosen is None:
            raise  # the entry changed meanwhile, and the next attempt reads it as it is now
        with in_tenant(correction.tenant_id):
            correction.scope = Scope.objects.filter(id__in=[correction.scope_id]).first()  # a new one was rolled back
            _store(correction, _Settlement(State.NEEDS_PERSON, f"No card could be made. {refusal.detail}"), lease)


def drafting_died(correction_id: UUID, lease: jobs.Lease) -> None:
    if correction := Correction.objects.filter(id=correction_id, state=State.RECEIVED).first():
        _store(correction, _Settlement(State.NEEDS_PERSON, "memgov could not read it."), lease)


def _settlement(correction: Correction) -> _Settlement:
    if not (correction.sender.is_active and correction.speaker.is_active):
        return _Settlement(State.NEEDS_PERSON, "Whoever sent it is no longer active, so no card is made in their name.")
    if correction.chosen is not None:
        return _card_from(correction, correction.drafts[correction.chosen])
    outcome, reason = _read(correction)
    if outcome == Outcome.PREFERENCE:
        return _Settlement(State.IGNORED, reason, lambda: _remember(correction))
    if outcome in (Outcome.EDIT, Outcome.ADDITION):
        return _card_from(correction, correction.drafts[0])
    state = State.NEEDS_PERSON if outcome == Outcome.UNSURE else State.IGNORED
    return _Settlement(state, reason, is_complaint=outcome != Outcome.NOTHING)


def _read(correction: Correction) -> tuple[Outcome, str]:
    """Reads the correction, and notes on it the likely entries, their drafts and the scope that it belongs to."""
    with in_tenant(correction.tenant_id):
        scopes = scopes_for(correction)
        near = entries_near(correction, scopes)
    reader = Reader(correction.text, correction.question, correction.answer, near, embedder.current())
    reading = reader.read()
    home = scope_for_addition(correction, scopes, [near[at].entry for _, at in reader.ranked])
    likely = [near[each.position].entry for each in reading.drafts if each.position is not None]
    correction.drafts = []
    for each in reading.drafts:
        if each.position is None:
            correction.drafts.append({"scope": home and home.address, "text": each.text})
            continue
        entry = near[each.position].entry
        # A typed fact's sentence must agree with its relation, which only a person can change.
        texts = {"old": near[each.position].text, "text": "" if entry.triple else each.text}
        correction.drafts.append({"entry": str(entry.id), "version": entry.version, **texts})
    correction.quoted = [entry.id for entry in likely]
    correction.entry_id = likely[0].id if reading.outcome in (Outcome.EDIT, Outcome.ALREADY_SO) else None
    is_about_entry = likely and (correction.entry_id or not correction.hint_id)
    is_private = reading.outcome == Outcome.NOTHING and not correction.hint_id  # no scope's approvers need see it
    correction.scope = likely[0].scope if is_about_entry else None if is_private else home
    return reading.outcome, reading.reason


def _remember(correction: Correction) -> _Settlement:
    """Writes a preference to the speaker's own memory by the usual rules. Nobody else's approvers then see it."""
    correction.scope = None
    if correction.speaker.kind == Principal.Kind.AGENT or correction.is_relayed:
        return _Settlement(State.IGNORED, "It is a personal preference, and memgov was not told whose.")
    scope = correction.scope = access_scope(f"{Level.USER}/{correction.speaker.handle}", actor=correction.actor)
    change = parse(Add, {"action": "add", "kind": Kind.PREFERENCE, "text": correction.drafts[0]["text"]})
    correction.drafts[0]["scope"] = scope.address
    if (entry := scope.entries.live().filter(text=change.text).first()) is None:
        try:
            written = write_entry(scope, change, Evidence(), actor=correction.actor)
        except Refusal as refusal:
            return _Settlement(State.IGNORED, f"It is a personal preference, and was not kept. {refusal.detail}")
        if (entry := written.entry) is None:
            return _Settlement(State.DRAFTED, f"It is a personal preference, for {scope}.", card=written.card)
    correction.entry_id = entry.id
    return _Settlement(State.IGNORED, f"It is a personal preference, so it is kept in {scope} and needs no card.")


def _card_from(correction: Correction, chosen: dict[str, Any]) -> _Settlement:
    actor, models, old, new = correction.actor, available_models(), chosen.get("old", ""), chosen["text"]
    if not new or _MASK.search(new) or not (chosen.get("entry") or chosen["scope"]):
        why = "which scope it belongs in" if new and not _MASK.search(new) else "what the entry should say"
        raise Forbidden("not_drafted", f"memgov could not tell {why}.")
    with in_tenant(correction.tenant_id):
        entry = access_entry(chosen["entry"], actor=actor) if "entry" in chosen else None
        scope = correction.scope = entry.scope if entry else access_scope(chosen["scope"], actor=actor)
    if entry is None:
        new = reworded(new, scope, models)
        change: dict[str, Any] = {"action": "add", "text": new}
    elif entry.retired or old not in entry.text:
        raise Conflict("version_conflict", "The entry has changed since the draft was made.")
    elif entry.text.count(old) > 1:
        raise Conflict("ambiguous", "The entry has that sentence more than once.")
    else:
        text = entry.text.replace(old, new, 1)
        change = {"action": "replace", "entry": str(entry.id), "version": entry.version, "text": text}
    correction.entry_id = entry.id if entry else None
    passage = evidence.bearing_passage(scope, evidence.changed_sentence(old, new), models)
    with in_tenant(correction.tenant_id):
        fields: dict[str, Any] = {"scope": scope.address, "changes": [change], "correction": DRAFTED_BY_MEMGOV}
        if passage:
            may_read_it = readable_sources(actor).filter(id=passage.edition.source_id).exists()
            fields |= evidence.cite(passage, with_heading=may_read_it)
        if scope.is_governed:
            fields["cases"] = evidence.cases_for(scope, change, entry, old, new, correction.question)
            fields["retire_cases"] = outdated_cases(entry, change["text"]) if entry else []
        session = own_sessions(actor).filter(id__in=[correction.session_id]).first()
        if earlier := card_saying(scope, change, models):
            fields = _joining(earlier, fields)
        elif correction.manifest_id:
            fields["manifest"] = str(correction.manifest_id)
        if session and session.status != "ended" and len(fields["changes"]) == 1:  # it would be shown every change
            fields["session"] = str(session.id)
    return _Settlement(State.DRAFTED, "", lambda: _propose(correction, scope, fields))


def _joining(card: Card, fields: dict[str, Any]) -> dict[str, Any]:
    """Returns a repeat of the card with only the evidence that it lacks. What each speaker asked stays with them."""
    source = {name: fields[name] for name in ("source", "checked_at") if name in fields and name in card.missing}
    cases = [each for each in fields.get("cases", []) if each["kind"] in card.missing]
    return {"scope": fields["scope"], "changes": card.current.changes, "cases": cases, **source}


def _propose(correction: Correction, scope: Scope, fields: dict[str, Any]) -> _Settlement:
    proposed = propose_to(scope, parse(Proposal, fields), is_drafted=True, actor=correction.actor)
    card = proposed.card
    if not proposed.is_repeat:
        return _Settlement(State.DRAFTED, "", card=card, is_complaint=True)
    was = "" if card.state in UNDECIDED else f", and it was {card.get_state_display().lower()}"
    return _Settlement(State.JOINED, f"A card already says the same{was}.", card=card, is_complaint=True)


def _store(correction: Correction, settlement: _Settlement, lease: jobs.Lease) -> None:
    lease.hold()
    found = {name: getattr(correction, name) for name in ("scope", "entry_id", "drafts", "quoted")}
    state, card = settlement.state, settlement.card
    waiting = Correction.objects.filter(id=correction.id, state=State.RECEIVED)
    if not waiting.update(state=state, reason=settlement.reason, card=card, chosen=None, **found):
        transaction.set_rollback(True)  # it was erased meanwhile, so nothing may come of it
        return
    if card:
        add_voice(correction, card, is_origin=state == State.DRAFTED)
    if settlement.is_complaint:
        _count_as_bad(correction)
    details = {"state": state, "card": card and card.id}
    record("correction.read", correction, actor=correction.actor, scope_id=correction.scope_id, **details)
    if state == State.NEEDS_PERSON:
        scope, path = correction.scope, f"{console_path('inbox')}?show={State.NEEDS_PERSON}"
        message = f"A correction{f' to {scope}' if scope else ''} needs a person to say what it means."
        people = approving_people(scope) if scope else [correction.speaker]
        send_notice(people, message, topic=f"corrections:{correction.scope_id}", path=path)


def _count_as_bad(correction: Correction) -> None:
    """Counts a correction against the read that it cites, and against the card that wrote the entry it is about."""
    manifest = Manifest.objects.filter(id__in=[correction.manifest_id]).first()
    if manifest and is_reader_of(manifest, correction.actor):
        record_feedback(manifest, is_good=False, actor=correction.actor)
    if correction.entry_id and not correction.is_relayed:
        note_corrected_again(correction.entry_id)
