"""The one door for entry writes: it decides whether a write is live at once or becomes a card."""

from dataclasses import dataclass, replace

from django.db import transaction

from corrections import lifecycle
from corrections.actions.propose import propose_card
from corrections.models import Card
from corrections.proposals import Evidence, Proposal
from memgov.gateway.visibility import may_read, unreadable
from memgov.store import embedder
from memgov.store.actions.entries import write_versions
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add, Change, edits_in
from memgov.store.kinds import STEERING
from memgov.store.models import Entry, Level, Scope
from memgov.store.plans import Step, plan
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
def write_entry(scope: Scope, change: Change, evidence: Evidence, *, actor: Actor) -> Written:
    text, model = edits_in(change).get("text"), embedder.current()
    if text and model and not scope.is_governed:  # before the lock, and so searchable on return
        vectors_for([text], scope_id=scope.id, embedder=model)

    scope = lock_scope(scope.id)
    if not may_read(scope, actor=actor):
        raise unreadable()
    if isinstance(change, Add) and change.key is not None:
        same = scope.entries.live().filter(live_key=change.key, text=change.text).first()
        if same:
            return Written(
                entry=same, notice="An entry with that key and text is already live, so nothing was written."
            )

    steps = plan(scope, [change])
    step = steps[0]
    at_once = _writes_at_once(scope, step, actor)
    new_source = at_once and step.entry and evidence.source not in (None, step.entry.source)
    if step.changes_nothing and not new_source:
        return Written(entry=step.entry, notice="The entry already says that, so nothing was written.")
    if not at_once:
        proposal = Proposal.model_construct(scope=scope.address, changes=[change], **evidence.given())
        return Written(card=propose_card(proposal, actor=actor))

    sources = [each.entry.source if each.entry else "" for each in steps]
    if evidence.source is not None:
        sources[0] = evidence.source
    entries = write_versions(scope, steps, actor=actor, sources=sources)
    lifecycle.entries_changed(scope, entries, actor=actor)
    written = Written(entry=entries[0], created=step.entry is None)
    if evidence.correction or evidence.checked_at or evidence.cases:
        return replace(written, notice="This needed no card, so of its evidence only the source was kept.")
    return written


def _writes_at_once(scope: Scope, step: Step, actor: Actor) -> bool:
    """The actor reads the scope, so here a person is its keeper, and an agent is its holder or acts for them."""
    if scope.is_governed:
        return False
    if actor.is_person:
        return True
    if step.content["kind"] in STEERING or (step.entry and step.entry.kind in STEERING):
        return False
    return scope.level == Level.AGENT or REMEMBER_FOR_USER in actor.principal.capabilities
