"""Moves cards between states. Every function here needs the scope's lock."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from corrections.cards import notifications, stranded
from corrections.cards.permissions import CardPermissions
from corrections.checks import conflicts
from corrections.checks.verdict import (
    awaits_check,
    check_run_of,
    contradictions,
    passes_source_check,
    save_with_verdict,
)
from corrections.models import UNDECIDED, Approval, Arrival, Card, Move, State
from corrections.models.card import REPLY
from corrections.queries import access_card, cards
from corrections.queries.quorum import Quorum
from memgov.core import jobs
from memgov.core.errors import Conflict
from memgov.core.locks import lock
from memgov.core.prepared import Given, Prepared
from memgov.store.actions.scopes import lock_scopes
from memgov.store.models import Entry, Requirement, Scope
from memgov.store.plans import plan
from memgov.tenancy.actor import Actor

PREVIEW = "cards.preview"
DECIDE = "cards.decide"
FINISH_MOVE = "entries.finish_move"
REPLAYED_AT_ONCE = 2
NO_BASIS = "The basis for its subject was withdrawn."
ORIGINAL_CHANGED = "The entry that it moves has changed since. Its owner can move it again, which updates this card."

_IN_PLAY = (State.INCOMPLETE, State.OPEN, State.APPROVED, State.READY, State.FAILED)


_a_card_in_play = Prepared(lambda: Card.objects.filter(scope=Given("scope"), state__in=_IN_PLAY).only("id")[:1])


def lock_card(seen: Card, *, also: Sequence[UUID] = ()) -> tuple[Card, dict[UUID, Scope]]:
    """Locks the card's scope, any others in `also`, then the card. Returns them as they are now."""
    scopes = lock_scopes([seen.scope_id, *also])
    card = lock(cards(), [seen.id])[seen.id]
    if card.scope_id != seen.scope_id:
        raise Conflict("revision_conflict", "The card has moved to another scope. Look at it again, then retry.")
    card.scope = scopes[card.scope_id]
    return card, scopes


def lock_card_for(card_id: str | UUID, *, actor: Actor) -> tuple[Card, CardPermissions]:
    card, _ = lock_card(access_card(card_id, actor=actor))
    return card, CardPermissions(card, actor)


def log(action: str, card: Card, *, actor: Actor, **details: Any) -> None:
    record(action, card, actor=actor, scope_id=card.scope_id, revision=card.revision, state=card.state, **details)


def move(card: Card, state: State, *, reason: str = "", actor: Actor | None = None, anew: bool = False) -> None:
    """Saves the card in this state, and tells those concerned if the state is new or `anew` is set."""
    is_news = anew or state != card.state
    if card.state == State.APPROVED and state != State.APPROVED and state in UNDECIDED:
        _queue_skipped_checks(card)
    card.state, card.reason = state, reason
    card.confirm_by = card.confirm_by if state == State.PUBLISHED else None
    card.held_until = card.current.publish_at if state == State.READY and card.current.is_early else None
    if state != State.APPROVED and not card.held_until:
        card.publish_asked_by = None
    if is_news:
        card.moved_at, card.reminded_at = timezone.now(), None
        card.decided_at = None if state in UNDECIDED else card.decided_at or card.moved_at
    save_with_verdict(card)
    if is_news and state not in UNDECIDED:
        check_clashing_cards_again(card)
    if reason and state not in UNDECIDED:
        card.current.closed_because = reason
        card.current.save(update_fields=["closed_because"])
    if state == State.APPROVED:
        jobs.enqueue(DECIDE, card.id, lane=card.scope_id)
    elif state in (State.INCOMPLETE, State.OPEN):
        conflicts.compare_again_if_behind(card)
    elif state in (State.PUBLISHED, State.ROLLED_BACK):
        for moved in card.moves.all():  # by a job, because the original is under another scope's lock
            jobs.enqueue(FINISH_MOVE, moved.id)
    if is_news:
        notifications.card_moved(card, actor=actor)
        stranded.report_if_unattended(card)
        if card.scope.is_governed:
            stranded.clear_settled(card.scope)


def _queue_skipped_checks(card: Card) -> None:
    """Queues what an approved card left to its deciding job, which will not now run."""
    if awaits_check(card):
        jobs.enqueue(conflicts.CHECK, card.current_id)
    if card.replay_id is None:
        jobs.enqueue(PREVIEW, card.current_id)


def check_clashing_cards_again(card: Card) -> None:
    """Queues new checks for the waiting cards that clash with this one's revision, which is decided or replaced."""
    run = check_run_of(card)
    if others := {each["card"] for each in (run.clashes if run else ())} - {str(card.id)}:
        for revision_id in Card.objects.filter(id__in=others, state__in=UNDECIDED).values_list("current", flat=True):
            jobs.enqueue(conflicts.CHECK, revision_id)


def dismiss_unwarned_approvals(card: Card) -> None:
    """Sends a card back to its approvers if its checks found what they did not see."""
    approvals, contradicted = list(card.current.approvals.all()), contradictions(card)
    if conflicts.unresolved(card):
        dismissed, found = approvals, "a conflict with a live entry"
    elif not contradicted:
        run = check_run_of(card)
        is_doubted = run and run.editions and not passes_source_check(card)
        dismissed, found = (
            [each for each in approvals if is_doubted and each.saw_support],
            "less support in the sources",
        )
    else:
        dismissed = [each for each in approvals if any(claim not in each.overridden for claim in contradicted)]
        found = "that a source contradicts it"
    if not dismissed:
        return
    Approval.objects.filter(id__in=[each.id for each in dismissed]).delete()
    needs_edit = card.state in (State.INCOMPLETE, State.STALE)
    if needs_edit or Quorum(card).lets_it_through:
        save_with_verdict(card)
    else:
        reason = f"After it was approved, the checks found {found}. It needs approving again."
        move(card, State.OPEN, reason=reason, anew=True)
    log("card.returned", card, actor=Actor.process(), dismissed=[each.approver_id for each in dismissed])


def close(card: Card, reason: str, *, actor: Actor, **details: Any) -> None:
    """Withdraws a card that can no longer be decided."""
    move(card, State.WITHDRAWN, reason=reason, actor=actor)
    log("card.withdrawn", card, actor=actor, **details)


def is_baseline(card: Card, scope: Scope) -> bool:
    """Says whether the card is an import into a scope that has held no entry, apart from any that it wrote itself."""
    others = Entry.history.filter(scope=scope).exclude(card_id=card.id)
    return card.arrival == Arrival.IMPORT and not others.exists()


def missing_from(card: Card) -> list[str]:
    revision = card.current
    present = {case["kind"] for case in revision.cases}
    if not revision.asks_for_cases:
        present |= {Requirement.CORRECTED, Requirement.KNOWN_GOOD, Requirement.BOUNDARY}
    if revision.source.strip():
        present.add(Requirement.SOURCE)
    if revision.checked_at:
        present.add(Requirement.CHECKED_AT)
    return [name for name in card.scope.require if name not in present] + [REPLY] * card.sent_back


def update_state(card: Card, *, actor: Actor | None = None, anew: bool = False) -> None:
    """Puts an undecided card in the state that its evidence, entries and approvals call for, and saves it."""
    if card.arrival and not card.current.needs_cases and not is_baseline(card, card.scope):
        card.current.needs_cases = True
        card.current.save(update_fields=["needs_cases"])
    card.missing = missing_from(card)
    is_unapproved = card.state in (State.INCOMPLETE, State.OPEN)
    try:
        plan(card.scope, card.current.load_changes(), keys_may_clash=is_unapproved)
    except Conflict as conflict:
        entry = conflict.extra["entry"]
        what = "has taken one of its keys" if conflict.code == "key_taken" else "has changed since it was written"
        if card.sent_back:
            move(card, State.STALE, reason=card.reason, actor=actor, anew=anew)
        else:
            move(card, State.STALE, reason=f"Entry {entry} {what}. Edit the card to bring it up to date.")
        return
    if any(each.is_outdated for each in card.moves.filter(mover=card.proposer_id).select_related("entry")):
        move(card, State.STALE, reason=ORIGINAL_CHANGED)
        return

    quorum = Quorum(card)
    if card.missing:
        move(card, State.INCOMPLETE, reason=card.reason if card.sent_back else "", actor=actor, anew=anew)
    elif not quorum.lets_it_through:
        move(
            card,
            State.OPEN,
            reason=card.reason if card.state == State.OPEN and not anew else "",
            actor=actor,
            anew=anew,
        )
    elif is_unapproved:
        move(card, State.APPROVED, actor=actor)
    else:
        save_with_verdict(card)

    if card.scope.is_governed and quorum.shortage:
        stranded.report_shortage(card.scope)


def refresh_state(card: Card, *, actor: Actor) -> None:
    """Updates the state of a card that something else has affected, and logs any change."""
    before = card.state
    update_state(card)
    if card.state != before:
        log("card.moved_on", card, actor=actor, was=before)


def replay_again(card: Card, *, actor: Actor) -> None:
    """Queues a new replay of a card that passed before its scope changed. Its approvals stand."""
    move(card, State.APPROVED)
    log("card.moved_on", card, actor=actor, was=State.READY)


def entries_changed(scope: Scope, entries: Sequence[Entry], *, actor: Actor) -> None:
    if changed := [entry.id for entry in entries if entry.version > 1]:
        for moved in Move.objects.filter(entry__in=changed, card__state__in=_IN_PLAY):
            jobs.enqueue(FINISH_MOVE, moved.id)  # its card is under another scope's lock
    if not _a_card_in_play(scope=scope.id):
        return
    touched = Q(current__entries__overlap=[entry.id for entry in entries])
    touched |= Q(current__keys__overlap=[entry.key for entry in entries if entry.key is not None])
    _refresh_cards(scope, touched, actor)
    _recheck_after_write(scope, actor)


def policy_changed(scope: Scope, *, actor: Actor) -> None:
    people_changed(scope, actor=actor)
    _recheck_after_write(scope, actor)
    stranded.clear_settled_leavers()


def people_changed(scope: Scope, *, actor: Actor) -> None:
    _refresh_cards(scope, Q(), actor)
    stranded.clear_settled(scope)
    if ready := cards().filter(scope=scope, state=State.READY, publish_asked_by=None).first():
        stranded.report_if_unattended(ready)


def _refresh_cards(scope: Scope, which: Q, actor: Actor) -> None:
    for card in cards().filter(which, scope=scope, state__in=_IN_PLAY).order_by("created_at"):
        card.scope = scope
        refresh_state(card, actor=actor)
        if card.held_until and scope.is_governed and not which:
            _ask_present_writer(card)


def _ask_present_writer(card: Card) -> None:
    """Puts a scheduled card to its scope's writer, if whoever agreed to publish it is no longer that."""
    named, agreed = card.scope.named_writer, card.publish_asked_by
    if not (agreed and (agreed.id == named.id or CardPermissions(card, Actor(agreed)).is_writer)):
        card.publish_asked_by = named if named.kind == named.Kind.PROCESS else None
        move(card, State.READY, anew=agreed is not None)


def _recheck_after_write(scope: Scope, actor: Actor) -> None:
    """Replays the oldest ready cards. The rest wait for their writer, or publishing 100 would take 5,000."""
    for card in (
        cards().filter(scope=scope, state=State.READY, held_until=None).order_by("created_at")[:REPLAYED_AT_ONCE]
    ):
        replay_again(card, actor=actor)
    conflicts.compare_large_cards_again(scope)
