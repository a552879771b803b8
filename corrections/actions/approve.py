from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from corrections.cards.lifecycle import lock_card, log, update_state
from corrections.cards.permissions import CardPermissions
from corrections.checks import conflicts
from corrections.models import Approval, Card
from corrections.queries import access_card
from memgov.core.errors import Conflict
from memgov.tenancy.actor import Actor

MAX_ATTEMPTS = 4


@transaction.atomic
def approve_card(card_id: str | UUID, *, revision: int, compatible: Sequence[str] = (), actor: Actor) -> Card:
    """Approves a revision. `compatible` names the conflicting entries that may stay live beside the card."""
    for _ in range(MAX_ATTEMPTS):
        seen = conflicts.refresh_comparison(access_card(card_id, actor=actor))
        with transaction.atomic():
            card, _scopes = lock_card(seen)
            permissions = CardPermissions(card, actor)
            permissions.check_approve()
            permissions.check_revision(revision)
            if seen.current_id == card.current_id and not conflicts.is_large(card.current.changes):
                card.current.comparison = seen.current.comparison
            if conflicts.is_up_to_date(card):
                return _approve(card, compatible, actor)
            transaction.set_rollback(True)  # lets go of the lock, to compare with what was published meanwhile
    raise Conflict(
        "related_incomplete", "The card is still being compared with the scope's entries. Try again shortly."
    )


def _approve(card: Card, compatible: Sequence[str], actor: Actor) -> Card:
    unresolved = conflicts.unresolved(card)
    if keyed := [each["entry"] for each in unresolved if each["reason"] == conflicts.SAME_KEY]:
        detail = f"Entry {keyed[0]} has the same key. Make the card replace it, or give the card another key."
        raise Conflict("conflict_unresolved", detail, entries=keyed)
    if left := list(dict.fromkeys(each["entry"] for each in unresolved if each["entry"] not in compatible)):
        detail = f"Entry {left[0]} conflicts with this card. Make the card replace it, or mark it compatible."
        raise Conflict("conflict_unresolved", detail, entries=left)

    card.current.comparison.save()
    marked_compatible = sorted({(each["entry"], each["version"]) for each in unresolved})
    approval, is_new = Approval.objects.get_or_create(revision=card.current, approver=actor.principal)
    if marked_compatible:
        approval.compatible += marked_compatible
        approval.save()
    card.claimed_by = card.claimed_at = None
    update_state(card, actor=actor)
    if is_new or marked_compatible:
        log("card.approved", card, actor=actor, compatible=marked_compatible)
    return card
