from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit.actions import commitment
from corrections.cards import notifications
from corrections.cards.lifecycle import lock_card_for, log, move, update_state
from corrections.cards.proposals import Reason, Remark
from corrections.models import Card, Comment, State
from memgov.core.errors import Conflict
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor

MAX_COMMENTS = 200


@transaction.atomic
def reject_card(card_id: str | UUID, why: Reason, *, revision: int | None = None, actor: Actor) -> Card:
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_reject()
    permissions.check_revision(revision)
    move(card, State.REJECTED, reason=screened(why, card.scope).reason, actor=actor)
    log("card.rejected", card, actor=actor)
    return card


@transaction.atomic
def withdraw_card(card_id: str | UUID, why: Reason, *, revision: int | None = None, actor: Actor) -> Card:
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_withdraw()
    permissions.check_revision(revision)
    move(card, State.WITHDRAWN, reason=screened(why, card.scope).reason, actor=actor)
    log("card.withdrawn", card, actor=actor)
    return card


@transaction.atomic
def send_card_back(card_id: str | UUID, why: Reason, *, revision: int | None = None, actor: Actor) -> Card:
    """Keeps the card out of the approvers' queue until its next revision. It is incomplete, unless it is stale."""
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_send_back()
    permissions.check_revision(revision)
    card.sent_back, card.reason = True, screened(why, card.scope).reason
    card.claimed_by = card.claimed_at = None
    Comment.objects.create(card=card, author=actor.principal, text=card.reason)  # the next revision clears the reason
    update_state(card, actor=actor, anew=True)
    log("card.sent_back", card, actor=actor)
    return card


@transaction.atomic
def comment_on_card(card_id: str | UUID, remark: Remark, *, actor: Actor) -> Card:
    """Adds a comment, which makes no revision. Whoever sees a card may comment."""
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_unerased()
    if card.comments.count() >= MAX_COMMENTS:
        raise Conflict("too_many_comments", f"A card holds {MAX_COMMENTS} comments. Decide it, or propose a new one.")
    comment = Comment.objects.create(card=card, author=actor.principal, text=screened(remark, card.scope).text)
    card.save()
    log("card.commented", card, actor=actor, comment=comment.id, commitment=commitment(card.current.salt, comment.text))
    notifications.commented(card, actor=actor)
    return card


@transaction.atomic
def claim_card(card_id: str | UUID, *, actor: Actor) -> Card:
    """Asks the other approvers to leave the card. It is no lock: any of them may take it over or decide it."""
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_claim()
    card.claimed_by, card.claimed_at = actor.principal, timezone.now()
    card.save()
    log("card.claimed", card, actor=actor)
    return card


@transaction.atomic
def unclaim_card(card_id: str | UUID, *, actor: Actor) -> Card:
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_claim()
    if card.claimed_by_id == actor.id:
        card.claimed_by = card.claimed_at = None
        card.save()
        log("card.unclaimed", card, actor=actor)
    return card


@transaction.atomic
def replay_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    """Runs a failed card's deciding replay again, with the approvals that it has."""
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_replay()
    permissions.check_revision(revision)
    card.state = State.OPEN
    update_state(card, actor=actor, anew=True)
    log("card.replay_requested", card, actor=actor)
    return card
