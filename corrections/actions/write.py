"""The one door for entry writes: it decides whether a write is live at once or becomes a card."""

from dataclasses import dataclass, replace

from django.db import transaction

from corrections import lifecycle
from corrections.actions.propose import propose_card
from corrections.models import Card
from corrections.proposals import Evidence, Proposal
from memgov.core.errors import Invalid
from memgov.gateway.manifests import leave_manifest
from memgov.gateway.visibility import may_read, unreadable
from memgov.store import embedder
from memgov.store.actions.entries import write_versions
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add, Change, edits_in
from memgov.store.kinds import STEERING
from memgov.store.models import Entry, Level, Scope
from memgov.store.plans import Step, plan
from memgov.store.screening import screened
from memgov.store.vectors import vectors_for
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import REMEMBER_FOR_USER


@dataclass(frozen=True)
class Written:
    """Either the live entry or the pending card."""

    entry: Entry | None = None
    card: Card | None = None
    created: bool = False
    notice: str | None = None


@transaction.atomic
def write_entry(scope: Scope, change: Change, evidence: Evidence, *, needs_cases: bool = True, actor: Actor) -> Written:
    as_sent = change
    change, evidence = screened(change, scope), screened(evidence, scope)
    # Tried in a savepoint, so that the scope's lock is let go before a card is compared with its entries.
    with transaction.atomic():
        written = _write_if_allowed(scope, change, evidence, actor)
        transaction.set_rollback(written is None)
    if written is None:
        proposal = Proposal.model_construct(scope=scope.address, changes=[change], **evidence.given())
        proposed = propose_card(proposal, needs_cases=needs_cases, actor=actor)
        written = Written(card=proposed.card, notice=proposed.notice)
    if change is not as_sent:
        return replace(written, notice=f"Emails and phone numbers were taken out. {written.notice or ''}".strip())
    return written


def _write_if_allowed(scope: Scope, change: Change, evidence: Evidence, actor: Actor) -> Written | None:
    text, model = edits_in(change).get("text"), embedder.current()
    if text and model and not scope.is_governed:  # before the lock, and so searchable on return
        vectors_for([text], scope_id=scope.id, embedder=model)

    scope = lock_scope(scope.id)
    if not may_read(scope, actor=actor):
        raise unreadable()
    if isinstance(change, Add) and change.key is not None:
        same = scope.entries.live().filter(live_key=change.key, text=change.text).first()
        if same:
            return _unwritten(same, "An entry with that key and text is already live", actor)

    steps = plan(scope, [change])
    step = steps[0]
    at_once = all(_writes_at_once(scope, each, actor) for each in steps)
    if step.entry and step.changes_nothing:
        if evidence.source in (None, step.entry.source):
            return _unwritten(step.entry, "The entry already says that", actor)
        if not at_once:
            raise Invalid.field("source", "Here a source comes with a card, and a card must change the entry itself.")
    if not at_once:
        return None

    sources = [each.entry.source if each.entry else "" for each in steps]
    if evidence.source is not None:
        sources[0] = evidence.source
    entries = write_versions(scope, steps, actor=actor, sources=sources)
    lifecycle.entries_changed(scope, entries, actor=actor)
    if actor.is_agent and step.entry and "text" not in edits_in(change):
        leave_manifest(entries[:1], actor=actor)  # the reply serves text that the agent did not send
    notices = []
    if evidence.correction or evidence.checked_at or evidence.cases:
        notices.append("This needed no card, so of its evidence only the source was kept.")
    if entries[0].is_expired and not entries[0].retired:
        notices.append("Its expires_at has passed, so no read will serve it.")
    return Written(entry=entries[0], created=step.entry is None, notice=" ".join(notices) or None)


def _unwritten(entry: Entry, why: str, actor: Actor) -> Written:
    if actor.is_agent:  # the reply serves the entry
        leave_manifest([entry], actor=actor)
    return Written(entry=entry, notice=f"{why}, so nothing was written.")


def _writes_at_once(scope: Scope, step: Step, actor: Actor) -> bool:
    """The actor reads the scope, so here a person is its keeper, and an agent is its holder or acts for them."""
    if scope.is_governed:
        return False
    if actor.is_person:
        return True
    if step.content["kind"] in STEERING or (step.entry and step.entry.kind in STEERING):
        return False
    return scope.level == Level.AGENT or REMEMBER_FOR_USER in actor.principal.capabilities
