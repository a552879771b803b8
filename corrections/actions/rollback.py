from typing import Any
from uuid import UUID

from django.db import transaction

from corrections.actions.publish import issue_receipt
from corrections.cards import lifecycle
from corrections.cards.proposals import Reason
from corrections.models import Card, Case, Receipt, State
from memgov.core.errors import Conflict
from memgov.store.actions.entries import write_versions
from memgov.store.content import content_of
from memgov.store.models import Entry
from memgov.store.plans import Step, free_keys
from memgov.store.queries import versions_at
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor


@transaction.atomic
def roll_back_card(card_id: str | UUID, why: Reason, *, actor: Actor) -> Card:
    """Puts back what the card replaced, as new versions, and undoes its changes to the golden set."""
    card, permissions = lifecycle.lock_card_for(card_id, actor=actor)
    permissions.check_rollback()
    why = screened(why, card.scope)
    scope, receipt = card.scope, card.receipt
    assert receipt
    steps, sources = plan_rollback(receipt)
    entries = write_versions(scope, steps, actor=actor, sources=sources, card_id=card.id)

    leaving = list(scope.cases.filter(receipt=receipt, live=True).values_list("id", flat=True))
    returning = _cases_to_bring_back(receipt)
    scope.cases.filter(id__in=leaving).update(live=False)
    scope.cases.filter(id__in=returning).update(live=True)

    card.rollback_receipt = issue_receipt(
        card, entries, writer=actor, reverts=receipt, approvers=[], cases_added=returning, cases_retired=leaving
    )
    lifecycle.move(card, State.ROLLED_BACK, reason=why.reason, actor=actor)
    lifecycle.log("card.rolled_back", card, actor=actor, receipt=card.rollback_receipt.id)
    lifecycle.entries_changed(scope, entries, actor=actor)
    return card


def _cases_to_bring_back(receipt: Receipt) -> list[UUID]:
    """Returns the cases that the receipt retired, unless their card is rolled back or another retired them too."""
    in_force = Receipt.objects.filter(scope=receipt.scope_id, reverts=None, reverted_by=None).exclude(id=receipt.id)
    others = in_force.filter(cases_retired__overlap=receipt.cases_retired).values_list("cases_retired", flat=True)
    wanted = set(receipt.cases_retired).difference(*others)
    return list(
        Case.objects.filter(id__in=wanted, receipt__reverted_by=None, erased_at=None).values_list("id", flat=True)
    )


def plan_rollback(receipt: Receipt) -> tuple[list[Step], list[str]]:
    """Returns the steps that undo a receipt, and each one's source. Refuses if an entry has changed since."""
    entries = Entry.objects.select_related("writer").in_bulk([each["entry"] for each in receipt.versions])
    history = versions_at((each["entry"], each[side]) for each in receipt.versions for side in ("before", "after"))
    steps, sources = [], []
    if receipt.versions and not entries:
        raise Conflict("erased", "What this card published has been erased, so there is nothing to roll back.")
    for each in (each for each in receipt.versions if UUID(each["entry"]) in entries):
        entry, left = entries[UUID(each["entry"])], history[each["entry"], each["after"]]
        if not _step_to(left, entry).changes_nothing:
            raise _changed_since(entry)
        earlier = history.get((each["entry"], each["before"]))
        steps.append(
            _step_to(earlier, entry) if earlier else Step(entry, content_of(entry) | {"origin": None}, retire=True)
        )
        sources.append((earlier or entry).source)
    expired = free_keys(receipt.scope, steps)
    return steps + expired, sources + [step.entry.source for step in expired if step.entry]


def _step_to(version: Any, entry: Entry) -> Step:
    return Step(entry, content_of(version), retire=version.retired)


def _changed_since(entry: Entry) -> Conflict:
    by, fix = (
        (f"card {entry.card_id}", "Roll that card back first") if entry.card_id else (entry.writer.handle, "Undo that")
    )
    fix += ", quarantine the entry that is wrong"
    return Conflict(
        "changed_since",
        f"Entry {entry.id} has been changed since, to version {entry.version}, by {by}. {fix}, or propose a new card.",
        entry=str(entry.id),
        version=entry.version,
        card=str(entry.card_id) if entry.card_id else None,
    )
