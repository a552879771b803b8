from collections.abc import Sequence
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction

from audit.actions import commitment
from corrections.cards import notifications
from corrections.cards.lifecycle import lock_card, log, replay_again, update_state
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import Prose
from corrections.checks import conflicts
from corrections.checks.verdict import contradictions, passes_source_check, verdict_of
from corrections.models import Approval, Card, CardVerdict, State
from corrections.queries import access_card
from corrections.queries.quorum import Quorum
from memgov.core.errors import Conflict
from memgov.core.inputs import Input, NotBlank, parse
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor

MAX_ATTEMPTS = 4


class _Override(Input):
    override: Prose


class _Urgent(Input):
    urgent: Annotated[Prose, NotBlank]


@transaction.atomic
def approve_card(
    card_id: str | UUID,
    *,
    revision: int,
    compatible: Sequence[str] = (),
    override: str | None = None,
    only_if_clear: bool = False,
    urgent: str | None = None,
    actor: Actor,
) -> Card:
    """Approves a revision.

    `compatible` names the conflicting entries that may stay live beside the card, and `override` is the reason for
    approving what a source contradicts. `only_if_clear` is for approving a card from the queue, without opening it.
    `urgent` is the reason for which someone on call publishes alone. Approving a card so published confirms it.
    """
    for _ in range(MAX_ATTEMPTS):
        seen = conflicts.refresh_comparison(access_card(card_id, actor=actor))
        with transaction.atomic():
            card, _scopes = lock_card(seen)
            permissions = CardPermissions(card, actor)
            (permissions.check_approve if urgent is None else permissions.check_urgent)()
            permissions.check_revision(revision)
            if card.confirm_by:
                return _confirm(permissions, override or "")
            is_behind = not conflicts.is_up_to_date(card) and not conflicts.is_large(card.current.changes)
            if is_behind and seen.current_id == card.current_id:
                card.current.comparison = seen.current.comparison
            if conflicts.is_up_to_date(card):
                if only_if_clear and verdict_of(card) != CardVerdict.CLEAR:
                    raise Conflict("not_clear", "A card that is not clear must be opened and approved by itself.")
                return _approve(permissions, compatible, override or "", urgent)
            transaction.set_rollback(True)  # lets go of the lock, to compare with what was published meanwhile
    raise Conflict(
        "related_incomplete", "The card is still being compared with the scope's entries. Try again shortly."
    )


def _contradictions_with_reason(card: Card, override: str) -> list[list[int | str]]:
    if (contradicted := contradictions(card)) and not override.strip():
        raise Conflict("contradicts_source", "A source contradicts this card. To approve it anyway, give a reason.")
    return contradicted


def _approval_by(permissions: CardPermissions, **given: Any) -> tuple[Approval, bool]:
    """Returns the actor's approval, and whether it is new or now counts for someone whom they stand in for."""
    approval, is_new = Approval.objects.get_or_create(
        revision=permissions.card.current, approver=permissions.actor.principal, defaults=given
    )
    if gained := set(permissions.stands_in_for) - set(approval.stood_for):
        approval.stood_for = sorted({*approval.stood_for, *gained})
        approval.save()
    return approval, is_new or bool(gained)


def _confirm(permissions: CardPermissions, override: str) -> Card:
    card, actor = permissions.card, permissions.actor
    override = override if _contradictions_with_reason(card, override) else ""
    if _approval_by(permissions, override=screened(parse(_Override, {"override": override}), card.scope).override)[1]:
        log("card.approved", card, actor=actor, confirming=True)
    confirm_if_met(card, actor=actor)
    card.save()
    return card


def confirm_if_met(card: Card, *, actor: Actor) -> None:
    """Lets a locked, urgent card stand, if the usual quorum has now approved it."""
    if (quorum := Quorum(card)).is_met:
        card.confirm_by = None
        card.save()
        log("card.confirmed", card, actor=actor, approvers=[each.id for each in quorum.counted])
        notifications.tell_everyone(
            card, "confirmed", f"The urgent card in {card.scope} has been confirmed, and stays."
        )


def _approve(permissions: CardPermissions, compatible: Sequence[str], override: str, urgent: str | None) -> Card:
    card, actor = permissions.card, permissions.actor
    urgent = None if urgent is None else screened(parse(_Urgent, {"urgent": urgent}), card.scope).urgent
    contradicted = _contradictions_with_reason(card, override)
    unresolved = conflicts.unresolved(card)
    if keyed := [each["entry"] for each in unresolved if each["reason"] == conflicts.SAME_KEY]:
        detail = f"Entry {keyed[0]} has the same key. Make the card replace it, or give the card another key."
        raise Conflict("conflict_unresolved", detail, entries=keyed)
    if left := list(dict.fromkeys(each["entry"] for each in unresolved if each["entry"] not in compatible)):
        detail = f"Entry {left[0]} conflicts with this card. Make the card replace it, or mark it compatible."
        raise Conflict("conflict_unresolved", detail, entries=left)

    card.current.comparison.save()
    marked_compatible = sorted({(each["entry"], each["version"]) for each in unresolved})
    approval, is_new = _approval_by(permissions, saw_support=passes_source_check(card))
    if contradicted:  # a reason given with nothing to override must not cover what is found later
        approval.override = screened(parse(_Override, {"override": override}), card.scope).override
        approval.overridden = contradicted
    if marked_compatible or contradicted or urgent:
        approval.urgent = urgent or approval.urgent
        approval.compatible += marked_compatible
        approval.save()
    card.claimed_by = card.claimed_at = None
    update_state(card, actor=actor)
    notifications.answered(card, actor=actor)
    if urgent and card.state == State.READY:  # it waits only for its named writer
        replay_again(card, actor=actor)
    if is_new or marked_compatible or contradicted or urgent:
        overriding = {"override": commitment(card.current.salt, approval.override)} if contradicted else {}
        overriding |= {"urgent": commitment(card.current.salt, urgent)} if urgent else {}
        log(
            "card.approved", card, actor=actor, compatible=marked_compatible, verdict=card.verdict or None, **overriding
        )
    return card
