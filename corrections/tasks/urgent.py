"""Rolls back the urgent cards that their approvers have not confirmed in time."""

from functools import partial
from uuid import UUID

from django.utils import timezone

from corrections.actions.approve import confirm_if_met
from corrections.actions.rollback import plan_rollback, standing_entries, undo_card
from corrections.cards import lifecycle, notifications
from corrections.cards.permissions import refusal_of
from corrections.models import Card
from memgov.core import jobs
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.store.actions.marks import mark_quarantine
from memgov.store.models import Entry
from memgov.store.queries import versions_at
from memgov.store.restrictions import record_quarantine
from memgov.tenancy.actor import Actor

LAPSE = "cards.lapse"
UNCONFIRMED = "It was published as urgent, and its approvers did not confirm it in time."


def queue_lapses() -> None:
    due = Card.objects.filter(confirm_by__lte=timezone.now()).exclude(
        id__in=Job.objects.filter(name=LAPSE).values("target")
    )
    for card_id in due.values_list("id", flat=True):
        jobs.enqueue(LAPSE, card_id)


def lapse(card_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        card, _ = lifecycle.lock_card(Card.objects.get(id=card_id))
        lease.hold()
        if card.confirm_by:
            confirm_if_met(card, actor=Actor.process())  # the scope's policy may ask for less by now
        if card.confirm_by and card.confirm_by <= timezone.now():
            _lapse(card, Actor.process())


def _lapse(card: Card, actor: Actor) -> None:
    """Undoes the card, apart from what later cards have changed. Where its words outlive those, they are withheld."""
    receipt, standing = card.receipt, standing_entries(card)
    assert receipt
    is_whole = not refusal_of(partial(plan_rollback, receipt, standing))
    blocked = set() if is_whole else {each for each in standing if refusal_of(partial(plan_rollback, receipt, [each]))}
    changed = list(Entry.objects.filter(id__in=blocked))
    _withhold_what_it_said(card, changed, actor)
    for later in Card.objects.filter(id__in=[each.card_id for each in changed], confirm_by__isnull=False).exclude(
        id=card.id
    ):
        # Its own rollback would bring this card's words back, so this one waits to see what becomes of it.
        card.confirm_by = max(later.confirm_by or timezone.now(), timezone.now())
        return card.save()
    card.confirm_by = None
    if is_whole or standing - blocked:
        undo_card(card, UNCONFIRMED, None if is_whole else standing - blocked, actor=actor)
    card.save()
    lifecycle.log("card.lapsed", card, actor=actor, left=sorted(blocked))
    done = "is rolled back" if is_whole else "is undone, apart from what later cards have changed"
    return notifications.tell_everyone(
        card, "lapsed", f"An urgent card in {card.scope} was not confirmed in time, and {done}."
    )


def _withhold_what_it_said(card: Card, entries: list[Entry], actor: Actor) -> None:
    """Quarantines each entry that still has the text or data which the card gave it."""
    assert card.receipt
    steps = {each["entry"]: each for each in card.receipt.versions}
    rows = versions_at((entry_id, step[when]) for entry_id, step in steps.items() for when in ("before", "after"))
    for entry in (each for each in entries if not (each.retired or each.quarantined_at)):
        before, after = (rows.get((str(entry.id), steps[str(entry.id)][when])) for when in ("before", "after"))
        if any(
            getattr(entry, name) == getattr(after, name) != getattr(before, name, None) for name in ("text", "data")
        ) or (before and before.retired):
            mark_quarantine(card.scope, entry, on=True, reason=UNCONFIRMED, actor=actor)
            record_quarantine(entry)
            lifecycle.entries_changed(card.scope, [], actor=actor)
