from collections.abc import Sequence
from typing import Any

from corrections.models import Card, Receipt
from memgov.store.models import Entry
from memgov.store.policy import for_the_record, policy_of
from memgov.tenancy.actor import Actor


def issue_receipt(card: Card, entries: Sequence[Entry], *, writer: Actor, **particulars: Any) -> Receipt:
    """Records that `entries` were just written for the card, under its scope's present policy."""
    scope = card.scope
    return Receipt.objects.create(
        card=card,
        revision=card.current,
        scope=scope,
        versions=[
            {"entry": str(each.id), "before": each.version - 1 or None, "after": each.version} for each in entries
        ],
        writer=writer.principal,
        rollback_owner=scope.named_rollback_owner,
        policy=for_the_record(policy_of(scope)),
        head=scope.head,
        review_at=entries[0].review_at if entries else scope.next_review(),
        **particulars,
    )
