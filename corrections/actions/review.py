"""What people say about a card: yes, no, never mind, and try again."""

from uuid import UUID

from django.db import transaction

from corrections.lifecycle import log, move, settle, take_card
from corrections.models import Approval, Card, State
from corrections.proposals import Reason
from memgov.tenancy.actor import Actor


@transaction.atomic
def approve_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    card, standing = take_card(card_id, actor=actor)
    standing.check_approve()
    standing.check_revision(revision)
    _, is_new = Approval.objects.get_or_create(revision=card.current, approver=actor.principal)
    settle(card)
    if is_new:
        log("card.approved", card, actor=actor)
    return card


@transaction.atomic
def reject_card(card_id: str | UUID, why: Reason, *, actor: Actor) -> Card:
    card, standing = take_card(card_id, actor=actor)
    standing.check_reject()
    move(card, State.REJECTED, reason=why.reason)
    log("card.rejected", card, actor=actor)
    return card


@transaction.atomic
def withdraw_card(card_id: str | UUID, why: Reason, *, actor: Actor) -> Card:
    card, standing = take_card(card_id, actor=actor)
    standing.check_withdraw()
    move(card, State.WITHDRAWN, reason=why.reason)
    log("card.withdrawn", card, actor=actor)
    return card


@transaction.atomic
def replay_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    """Runs a failed card's deciding replay again, with the approvals that it has."""
    card, standing = take_card(card_id, actor=actor)
    standing.check_replay()
    standing.check_revision(revision)
    card.state = State.OPEN
    settle(card)
    log("card.replay_requested", card, actor=actor)
    return card
