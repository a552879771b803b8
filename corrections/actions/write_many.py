"""Applies `write_entry`'s rules to many changes: those that may be live are written, and the rest are one card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from corrections.actions.propose import Proposed, propose_to
from corrections.actions.write import writes_at_once
from corrections.cards import lifecycle
from corrections.cards.proposals import Evidence, Proposal
from corrections.checks import notes
from corrections.models import Arrival
from memgov.gateway.visibility import may_read, unreadable
from memgov.store.actions.entries import write_versions
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Change
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.plans import Step, plan
from memgov.store.rules import check_data_is_seen, check_steps, steers
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class Batch:
    pending: list[int]  # the positions of the changes that need the card
    proposed: Proposed | None = None
    written: Sequence[Entry] = ()  # one for each of the other changes, in order


def needing_a_card(scope: Scope, steps: Sequence[Step], arrival: Arrival, actor: Actor) -> list[int]:
    """Returns the positions of steps that need a card. Agents edit synced files, so what steers them does."""

    def needs(step: Step) -> bool:
        is_unvouched = arrival == Arrival.SYNC and steers(step)
        erases_history = step.retire and step.content["kind"] == Kind.EPISODE and not actor.is_person
        return is_unvouched or erases_history or not writes_at_once(scope, step, actor)

    return [number for number, step in enumerate(steps) if needs(step)]


@transaction.atomic
def write_entries(
    scope: Scope,
    changes: Sequence[Change],
    evidence: Evidence,
    *,
    sources: Sequence[str],
    arrival: Arrival,
    earlier: Mapping[int, Sequence[dict[str, Any]]] | None = None,
    actor: Actor,
) -> Batch:
    """Writes or proposes screened changes. `sources` has one for each, used if the evidence names none.

    `earlier` has, by position, an added entry's versions from another memgov. A card takes none: nobody approves them.
    """
    evidence = screened(evidence, scope)
    scope = scope if scope.is_governed else lock_scope(scope.id)
    if not may_read(scope, actor=actor):
        raise unreadable()
    check_data_is_seen(scope, changes, actor=actor)
    steps = plan(scope, changes, keys_may_clash=scope.is_governed)
    check_steps(scope, steps, actor=actor, in_card=True)
    pending = needing_a_card(scope, steps[: len(changes)], arrival, actor)
    is_baseline = arrival == Arrival.IMPORT and actor.is_person and not Entry.with_erased.filter(scope=scope).exists()

    written: list[Entry] = []
    if live := sorted(set(range(len(changes))) - set(pending)):
        steps = plan(scope, [changes[number] for number in live])
        live_sources = [evidence.source or sources[number] for number in live]
        live_sources += [step.entry.source for step in steps[len(live) :] if step.entry]
        steps[: len(live)] = [replace(steps[at], earlier=(earlier or {}).get(n, ())) for at, n in enumerate(live)]
        written = write_versions(scope, steps, actor=actor, sources=live_sources)
        lifecycle.entries_changed(scope, written, actor=actor)
        notes.queue_check(scope, written)
    if not (pending or evidence.cases):
        return Batch([], None, written[: len(live)])
    proposal = Proposal.model_construct(scope=scope.address, changes=[changes[n] for n in pending], **evidence.given())
    proposed = propose_to(scope, proposal, needs_cases=not is_baseline, arrival=arrival, actor=actor)
    return Batch(pending, proposed, written[: len(live)])
