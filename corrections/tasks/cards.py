"""Holds the jobs that move cards on. Each reads and replays without a lock, then locks, checks again and writes."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from corrections.actions.publish import apply_card
from corrections.cards import lifecycle, stranded
from corrections.cards.permissions import CardPermissions
from corrections.cards.revisions import approve_own_write
from corrections.checks import conflicts
from corrections.checks.run import Checked, has_newest_editions, is_checked, lacked_model, run_checks, store_checks
from corrections.checks.verdict import awaits_check, check_run_of, save_with_verdict
from corrections.models import UNDECIDED, Card, CheckRun, Replay, ReplayVerdict, State
from corrections.queries import cards
from corrections.queries.quorum import Quorum
from corrections.queries.subjects import lacking_basis, lacks_basis
from corrections.replay.run import heads_of, is_current, run_replay, scopes_replayed_for
from memgov.core import jobs
from memgov.core.errors import Conflict
from memgov.core.tenant import in_tenant
from memgov.store.actions.scopes import lock_scope, lock_scopes
from memgov.store.models import Scope
from memgov.store.policy import RunnerSpec, runner_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

COULD_NOT_CHECK = "The check could not run. An admin can see its error under Jobs."
KEPT_CHANGING = "What its cases are served kept changing during the replay. Try again when the scope is quieter."
SHORT_SKEW = timedelta(seconds=15)
ATTEMPTS = 3  # at a scope that changes meanwhile, before its lock is held
COULD_NOT_RUN = "The replay could not run. An admin can see its error under Jobs. Replay it again once that is mended."


def _awaiting_preview(revision_id: UUID) -> Card | None:
    return cards().filter(current=revision_id, replay=None, state__in=[State.INCOMPLETE, State.OPEN]).first()


def _awaiting_decision(card_id: UUID) -> Card | None:
    return cards().filter(id=card_id, state=State.APPROVED, scope__is_active=True).first()


def _replay(card: Card, *, deciding: bool) -> Replay | None:
    try:
        return run_replay(card, deciding=deciding)
    except Conflict:  # a write has just made the card stale, and has marked it so
        return None


def preview(revision_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        seen = _awaiting_preview(revision_id)
    replay = seen and _replay(seen, deciding=False)
    if seen and replay:
        with in_tenant(lease.job.tenant_id):
            _attach_preview(seen, replay, lease)


def _attach_preview(seen: Card, replay: Replay, lease: jobs.Lease) -> None:
    lock_scope(seen.scope_id)
    lease.hold()
    if card := _awaiting_preview(seen.current_id):
        _attach(card, replay)


def decide(card_id: UUID, lease: jobs.Lease) -> None:
    """Checks and replays an approved card, and starts again if its scope changes meanwhile, but only a few times."""
    for attempt in range(1, ATTEMPTS + 1):
        with in_tenant(lease.job.tenant_id):
            seen = _awaiting_decision(card_id)
        if seen is None or not _check_if_behind(seen, lease):
            return
        replay = _replay(seen, deciding=True)
        with in_tenant(lease.job.tenant_id):
            if _conclude(seen, replay, lease):
                return
            if attempt == ATTEMPTS:
                _decide_under_lock(card_id, replay, lease)


def _check_if_behind(card: Card, lease: jobs.Lease, *, is_locked: bool = False) -> bool:
    with in_tenant(lease.job.tenant_id):
        is_behind = not is_checked(card) or lacked_model(check_run_of(card))
    return not is_behind or _check(card, lease, deciding=True, is_locked=is_locked)


def _decide_under_lock(card_id: UUID, asked: Replay | None, lease: jobs.Lease) -> None:
    """Ends a decision in a scope that never stays still, by making its writers wait for one last check and replay.

    No agent is called under the lock. Its answers stand if each case would still be served the same entries.
    """
    card = _awaiting_decision(card_id)
    if card is None or not has_newest_editions(check_run_of(card), card.scope_id):
        return  # whatever changed the card or its sources has queued another job
    if not _check_if_behind(card, lease, is_locked=True):
        return
    is_local = runner_of(card.scope).runner == "retrieval"
    replay = _replay(card, deciding=is_local)
    if replay and not is_local:
        is_same = asked and (asked.verdict == ReplayVerdict.ERROR or _served(asked) == _served(replay))
        heads, replay = (
            replay.heads,
            asked if asked and is_same else _error_replay(card, deciding=True, why=KEPT_CHANGING),
        )
        replay.heads = heads
    if not _conclude(card, replay, lease):
        _attach(card, _error_replay(card, deciding=True, why=KEPT_CHANGING), State.FAILED)


def _served(replay: Replay) -> list[Any]:
    return [(each["case"], each["before"]["served"], each["after"]["served"]) for each in replay.results]


def _awaiting_check(revision_id: UUID) -> Card | None:
    return cards().filter(current=revision_id, state__in=UNDECIDED).exclude(id__in=lacking_basis()).first()


def check(revision_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        seen = _awaiting_check(revision_id)
    if seen:
        _check(seen, lease, deciding=False)


def _check(seen: Card, lease: jobs.Lease, *, deciding: bool, is_locked: bool = False) -> bool:
    """Runs the card's checks and stores what they found. Returns whether it may go on towards publication."""
    if (checked := run_checks(seen, deciding=deciding, is_locked=is_locked)) is None:
        return False
    with in_tenant(lease.job.tenant_id):
        lock_scope(seen.scope_id)
        lease.hold()
        card = cards().filter(current=seen.current_id, state__in=UNDECIDED).first()
        if card is None or not has_newest_editions(checked.run, card.scope_id):
            return False  # whatever changed the card or its sources has queued another job
        store_checks(card, checked)
        lifecycle.dismiss_unwarned_approvals(card)
        return card.state == State.APPROVED


def check_died(revision_id: UUID, lease: jobs.Lease) -> None:
    if (seen := _awaiting_check(revision_id)) and awaits_check(seen):
        card, _ = lifecycle.lock_card(seen)
        lease.hold()
        if card.current_id == revision_id and awaits_check(card):
            store_checks(card, Checked(CheckRun(not_run=COULD_NOT_CHECK), None))


def _conclude(seen: Card, replay: Replay | None, lease: jobs.Lease) -> bool:
    """Locks the card's scopes and acts on its replay. Returns False if that is out of date."""
    scopes = lock_scopes(scope.id for scope in scopes_replayed_for(seen.scope))
    lease.hold()
    card = _awaiting_decision(seen.id)
    if card is None or card.current_id != seen.current_id:  # an edited card gets a job of its own
        return True
    card.scope = scopes[card.scope_id]
    if lacks_basis(card.id):  # it was proposed just as the basis was withdrawn
        lifecycle.close(card, lifecycle.NO_BASIS, actor=Actor.process())
        return True
    lifecycle.refresh_state(card, actor=Actor.process())  # the quorum is checked again here
    if card.state != State.APPROVED:
        return True
    if replay is None or not is_current(replay, list(scopes.values())) or not is_checked(card):
        return False

    writer = _automatic_writer(card)
    if replay.verdict != ReplayVerdict.PASS:
        _attach(card, replay, State.FAILED)
    elif card.current.is_early:
        card.publish_asked_by = writer  # nobody need be asked again when its time comes
        _attach(card, replay, State.READY)
    elif writer:
        _attach(card, replay)
        apply_card(card, writer=Actor(writer))
    else:
        _attach(card, replay, State.READY)
    return True


def _automatic_writer(card: Card) -> Principal | None:
    """Returns who publishes the card with no further click, if anyone. A keeper's approval also publishes."""
    named, asked = card.scope.named_writer, card.publish_asked_by
    if named.kind == Principal.Kind.PROCESS or not card.scope.is_governed:
        return named
    if urgent := Quorum(card).urgent:
        return urgent.approver
    return asked if asked and asked.is_active and CardPermissions(card, Actor(asked)).is_writer else None


def _attach(card: Card, replay: Replay, state: State | None = None) -> None:
    replay.save()
    card.replay = replay
    if state:
        lifecycle.move(card, state, reason=replay.summary if state == State.FAILED else "")
    else:
        save_with_verdict(card)
    details = {"replay": replay.id, "verdict": replay.verdict, "deciding": replay.deciding, "runner": replay.runner}
    lifecycle.log("card.replayed", card, actor=Actor.process(), **details)


def _error_replay(card: Card, *, deciding: bool, why: str = COULD_NOT_RUN) -> Replay:
    return Replay(
        revision=card.current,
        scope=card.scope,
        runner=(runner_of(card.scope) if deciding else RunnerSpec()).runner,
        deciding=deciding,
        verdict=ReplayVerdict.ERROR,
        summary=why,
        heads=heads_of([card.scope]),
    )


def preview_died(revision_id: UUID, lease: jobs.Lease) -> None:
    if seen := _awaiting_preview(revision_id):
        _attach_preview(seen, _error_replay(seen, deciding=False), lease)


def decision_died(card_id: UUID, lease: jobs.Lease) -> None:
    if seen := _awaiting_decision(card_id):
        card, _ = lifecycle.lock_card(seen)
        lease.hold()
        if card.state == State.APPROVED:
            _attach(card, _error_replay(card, deciding=True), State.FAILED)


def recheck(_principal_id: UUID, lease: jobs.Lease) -> None:
    """Checks the waiting cards again after someone leaves, returns or changes teams, as approvals may differ."""
    with in_tenant(lease.job.tenant_id):
        stranded.clear_settled_leavers()
        waiting = Card.objects.filter(state__in=[State.INCOMPLETE, State.OPEN, State.READY])
        scope_ids = list(Scope.objects.filter(id__in=waiting.values("scope")).values_list("id", flat=True))
    for scope_id in scope_ids:
        with in_tenant(lease.job.tenant_id):
            lifecycle.people_changed(lock_scope(scope_id), actor=Actor.process())


def compare(revision_id: UUID, lease: jobs.Lease) -> None:
    """Finds what a large card conflicts with, or one whose scope changed while it was being proposed."""
    waiting = cards().filter(current=revision_id, state__in=UNDECIDED)
    with in_tenant(lease.job.tenant_id):
        seen = waiting.first()
        if seen is None:
            return
        comparison = conflicts.compare(seen.scope, seen.current.changes, seen.current.comparison)
        for _ in range(ATTEMPTS - 1):  # each of these judges only the entries written during the one before
            conflicts.compare(Scope.objects.get(id=seen.scope_id), seen.current.changes, comparison, skew=SHORT_SKEW)
    with in_tenant(lease.job.tenant_id):
        lock_scope(seen.scope_id)
        lease.hold()
        card = waiting.first()
        if card is None or conflicts.is_up_to_date(card):
            return
        card.current.comparison = comparison
        if not conflicts.is_up_to_date(card):  # the scope never stays still, so its writers must wait
            conflicts.compare(card.scope, card.current.changes, comparison, skew=SHORT_SKEW)
        comparison.save()
        save_with_verdict(card)  # its page watches the card
        if card.state in (State.INCOMPLETE, State.OPEN) and approve_own_write(card):
            lifecycle.update_state(card)
            lifecycle.log("card.approved", card, actor=Actor(card.proposer), own_write=True)
