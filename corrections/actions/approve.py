from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from corrections import related
from corrections.lifecycle import lock_card, log, settle
from corrections.models import Approval, Card
from corrections.queries import access_card
from corrections.standing import Standing
from memgov.core.errors import Conflict
from memgov.tenancy.actor import Actor

TRIES = 4


@transaction.atomic
def approve_card(card_id: str | UUID, *, revision: int, compatible: Sequence[str] = (), actor: Actor) -> Card:
    """`compatible` names the conflicting entries that the approver holds can stay live beside the card."""
    for _ in range(TRIES):
        seen = related.refreshed(access_card(card_id, actor=actor))
        with transaction.atomic():
            card, _scopes = lock_card(seen)
            standing = Standing(card, actor)
            standing.check_approve()
            standing.check_revision(revision)
            if seen.current_id == card.current_id and not related.is_large(card.current.changes):
                card.current.comparison = seen.current.comparison
            if related.is_up_to_date(card):
                return _approve(card, compatible, actor)
            transaction.set_rollback(True)  # lets go of the lock, to compare with what was published meanwhile
    raise Conflict(
        "related_incomplete", "The card is still being compared with the scope's entries. Try again shortly."
    )


def _approve(card: Card, compatible: Sequence[str], actor: Actor) -> Card:
    conflicts = related.unresolved(card)
    if keyed := [each["entry"] for each in conflicts if each["reason"] == related.SAME_KEY]:
        detail = f"Entry {keyed[0]} has the same key. Make the card replace it, or give the card another key."
        raise Conflict("conflict_unresolved", detail, entries=keyed)
    if left := list(dict.fromkeys(each["entry"] for each in conflicts if each["entry"] not in compatible)):
        detail = f"Entry {left[0]} conflicts with this card. Make the card replace it, or mark it compatible."
        raise Conflict("conflict_unresolved", detail, entries=left)

    card.current.comparison.save()
    waved = sorted({(each["entry"], each["version"]) for each in conflicts})
    approval, is_new = Approval.objects.get_or_create(revision=card.current, approver=actor.principal)
    if waved:
        approval.compatible += waved
        approval.save()
    card.claimed_by = card.claimed_at = None
    settle(card, actor=actor)
    if is_new or waved:
        log("card.approved", card, actor=actor, compatible=waved)
    return card
