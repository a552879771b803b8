from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from corrections.actions.entries import may_quarantine, switch_quarantine
from corrections.actions.publish import issue_receipt
from corrections.cards import lifecycle, notifications
from corrections.cards.proposals import Reason
from corrections.models import Card, Case, Comment, Receipt, State
from corrections.replay.assertions import holds
from memgov.core import jobs, ledger
from memgov.core.errors import Conflict, Invalid
from memgov.core.inputs import parse_id
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import clear_notices
from memgov.store.actions.entries import write_versions
from memgov.store.content import content_of
from memgov.store.models import Entry
from memgov.store.plans import Step, free_keys
from memgov.store.queries import versions_at
from memgov.store.screening import masked_for
from memgov.tenancy.actor import Actor

NOTE = "ledger.rollback"


@transaction.atomic
def roll_back_card(card_id: str | UUID, why: Reason, *, entries: Collection[str] | None = None, actor: Actor) -> Card:
    """Puts back what the card replaced, as new versions, and undoes its changes to the golden set.

    With `entries`, only those are put back, and the card stays published for as long as any of its changes stands.
    """
    card, permissions = lifecycle.lock_card_for(card_id, actor=actor)
    permissions.check_rollback()
    return undo_card(card, masked_for(why.reason, card.scope), entries, actor=actor)


def undo_card(card: Card, reason: str, entries: Collection[str] | None, *, actor: Actor) -> Card:
    """Rolls back a locked, published card. The caller has checked that the actor may."""
    scope, receipt, standing = card.scope, card.receipt, standing_entries(card)
    assert receipt
    chosen = standing if entries is None else {str(parse_id(each, "entry")) for each in entries}
    if entries is not None and not (chosen and chosen <= standing):
        raise Invalid.field("entries", "Name one or more of the card's entries that have not been rolled back yet.")
    steps, sources = plan_rollback(receipt, chosen)
    had, released = _text_of(standing), released_by_rollback(receipt, steps, reason=reason, actor=actor)
    written = write_versions(scope, steps, actor=actor, sources=sources, card_id=card.id)
    for entry in (each for each in written if each.id in released):
        switch_quarantine(
            scope, entry, on=False, reason="The card that wrote those words was rolled back.", actor=actor
        )

    leaving, returning = list(scope.cases.filter(receipt=receipt, live=True)), _cases_to_bring_back(receipt)
    if is_partial := chosen != standing:
        has = _text_of(standing)
        leaving = [case for case in scope.cases.filter(receipt=receipt) if _unmet(case, has) - _unmet(case, had)]
        returning = [case for case in returning if _unmet(case, had) - _unmet(case, has)]
    cases = {"cases_added": [case.id for case in returning], "cases_retired": [case.id for case in leaving]}
    scope.cases.filter(id__in=cases["cases_retired"]).update(live=False)
    scope.cases.filter(id__in=cases["cases_added"]).update(live=True)

    undone = {"partly_reverts" if is_partial else "reverts": receipt}
    card.rollback_receipt = issue_receipt(card, written, writer=actor, approvers=[], **cases, **undone)
    card.alarm = card.outcome = ""
    clear_notices(card.path, topic_prefix="alarm:")
    if is_partial:
        card.save()
        Comment.objects.create(card=card, author=actor.principal, text=f"Rolled back in part: {reason}")
        notifications.partly_rolled_back(card, actor=actor)
    else:
        lifecycle.move(card, State.ROLLED_BACK, reason=reason, actor=actor)
    lifecycle.log("card.rolled_back", card, actor=actor, receipt=card.rollback_receipt.id)
    lifecycle.entries_changed(scope, written, actor=actor)
    jobs.run_after_commit(NOTE, card.rollback_receipt.id)
    return card


def released_by_rollback(receipt: Receipt, steps: Sequence[Step], *, reason: str = "", actor: Actor) -> set[UUID]:
    """Returns the entries whose quarantine ends with a rollback: it stopped the card's words, and those are going.

    Whoever could not press Release ends none. When memgov rolls back, it ends only those it began for that reason.
    """
    wrote = {each["entry"]: each["after"] for each in receipt.versions}
    released = set()
    for step in steps:
        entry = step.entry
        if not (entry and entry.quarantined_at) or step.retire or entry.retired:
            continue
        stopped = entry.history.filter(updated_at__lte=entry.quarantined_at).order_by("-version").first()
        is_cards = (
            stopped
            and stopped.version >= wrote[str(entry.id)]
            and _words(content_of(stopped)) == _words(content_of(entry))
        )
        may_end = entry.quarantine_reason == reason if actor.is_system else may_quarantine(receipt.scope, actor=actor)
        if is_cards and may_end and _words(step.content) != _words(content_of(entry)):
            released.add(entry.id)
    return released


def _words(content: Mapping[str, Any]) -> tuple[str, Any]:
    return content["text"], content.get("data")


def note_rollback(receipt_id: UUID, lease: jobs.Lease) -> None:
    """Writes to the ledger which versions were undone, so that a restore does not serve them again."""
    with in_tenant(lease.job.tenant_id):
        receipt = Receipt.objects.get(id=receipt_id)
    undone = {each["entry"]: each["before"] for each in receipt.versions}
    ledger.append(type="rollback", at=receipt.created_at, tenant=receipt.tenant_id, versions=undone)


def standing_entries(card: Card) -> set[str]:
    """Returns the ids of the entries that the card published, and that have been neither rolled back nor erased."""
    written = Entry.objects.filter(id__in=[each["entry"] for each in card.receipt.versions] if card.receipt else [])
    return set(map(str, written.values_list("id", flat=True))) - set(card.restored)


def _text_of(entry_ids: Collection[str]) -> str:
    return "\n".join(Entry.objects.filter(id__in=entry_ids, retired=False).values_list("text", flat=True))


def _unmet(case: Case, text: str) -> set[int]:
    return {number for number, assertion in enumerate(case.assertions) if not holds(assertion, text)}


def _cases_to_bring_back(receipt: Receipt) -> list[Case]:
    """Returns the cases that the receipt retired, unless their card is rolled back or another retired them too."""
    in_force = Receipt.objects.filter(scope=receipt.scope_id, reverts=None, reverted_by=None).exclude(id=receipt.id)
    others = in_force.filter(cases_retired__overlap=receipt.cases_retired).values_list("cases_retired", flat=True)
    wanted = set(receipt.cases_retired).difference(*others)
    return list(Case.objects.filter(id__in=wanted, live=False, receipt__reverted_by=None, erased_at=None))


def plan_rollback(receipt: Receipt, only: Collection[str] | None = None) -> tuple[list[Step], list[str]]:
    """Returns the steps that undo a receipt, or `only` some entries, with their sources. Refuses if one has changed."""
    entries = Entry.objects.select_related("writer").in_bulk([each["entry"] for each in receipt.versions])
    history = versions_at((each["entry"], each[side]) for each in receipt.versions for side in ("before", "after"))
    steps, sources = [], []
    if receipt.versions and not entries:
        raise Conflict("erased", "What this card published has been erased, so there is nothing to roll back.")
    wanted = (each for each in receipt.versions if only is None or each["entry"] in only)
    for each in (each for each in wanted if UUID(each["entry"]) in entries):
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
