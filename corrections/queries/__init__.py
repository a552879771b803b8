from uuid import UUID

from django.db.models import F, Q, QuerySet

from corrections.models import UNDECIDED, Approval, Card, Case, Receipt, Repeat, State
from corrections.queries.quorum import Quorum
from corrections.queries.subjects import about_a_subject, lacking_basis, lacks_basis
from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.store.actions.scopes import WITH_PEOPLE
from memgov.store.models import Scope
from memgov.store.queries import (
    ids_of,
    readable_scopes,
    scopes_answered_for_by,
    scopes_approved_by,
    scopes_on_call_for,
    scopes_rolled_back_by,
    scopes_written_by,
)
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Role

_RECEIPT_PARTS = ("writer", "rollback_owner", "replay", "revision__checked_by")
_SENT_BACK = Q(state__in=[State.INCOMPLETE, State.STALE], sent_back=True)


def cards() -> QuerySet[Card]:
    return Card.objects.select_related(
        "current__comparison",
        "current__check_run",
        "current__impact",
        "proposer",
        "proposed_for",
        "claimed_by",
        "replay",
        *(f"scope__{each}" for each in WITH_PEOPLE),
    ).defer("current__impact__items", "current__impact__reads")


def _usable() -> QuerySet[Card]:
    return cards().exclude(id__in=lacking_basis())


def with_details(rows: QuerySet[Card]) -> QuerySet[Card]:
    receipts = (f"{receipt}__{part}" for receipt in ("receipt", "rollback_receipt") for part in _RECEIPT_PARTS)
    return rows.prefetch_related("current__approvals__approver", "comments__author", "repeats__proposer", *receipts)


def _is_proposer(actor: Actor) -> Q:
    return Q(proposer=actor.id) | Q(proposed_for=actor.id)


def _proposed_by(actor: Actor) -> Q:
    return _is_proposer(actor) & Q(scope__in=ids_of(readable_scopes, actor))


def _cards_visible_to(actor: Actor) -> Q:
    """Matches the cards that the actor proposed or decides on, and for an admin published ones, to roll back."""
    visible = _is_proposer(actor) & Q(scope__in=readable_scopes(actor)) | Q(scope__in=scopes_answered_for_by(actor))
    visible |= Q(scope__in=scopes_on_call_for(actor))
    return visible | Q(scope__in=scopes_rolled_back_by(actor), receipt__isnull=False) if actor.is_admin else visible


def visible_cards(actor: Actor) -> QuerySet[Card]:
    return _usable().filter(_cards_visible_to(actor))


def access_card(card_id: str | UUID, *, actor: Actor) -> Card:
    card = visible_cards(actor).filter(id=parse_id(card_id, "card")).first()
    if card is None:
        raise NotFound("card")
    return card


def followed_by(actor: Actor) -> QuerySet[Card]:
    """Returns the visible cards and those that the actor repeated, whose text the actor may not read."""
    repeated = Q(id__in=Repeat.objects.filter(proposer=actor.id).values("card"), scope__in=readable_scopes(actor))
    return cards().filter(_cards_visible_to(actor) | repeated)


def waiting_for(actor: Actor) -> QuerySet[Card]:
    """Returns the cards that wait for this person, or for another with the same duty."""
    approving = Q(scope__in=ids_of(scopes_approved_by, actor))
    barred = Q(authors__contains=[actor.id], scope__holder=None, scope__self_approval=False)
    done = Q(current__in=Approval.objects.filter(approver=actor.id).values("revision"))
    return _usable().filter(
        approving & Q(state=State.INCOMPLETE, sent_back=False)
        | _proposed_by(actor) & _SENT_BACK
        | approving & (Q(state=State.OPEN) | Q(confirm_by__isnull=False)) & ~barred & ~done
        | Q(scope__in=ids_of(scopes_written_by, actor), state=State.READY, publish_asked_by=None)
    )


def alarms_for(actor: Actor) -> QuerySet[Card]:
    """Returns the published cards that wait for this person, as rollback owner, to keep or roll back."""
    owned = Q(scope__rollback_owner__in=actor.duties) | Q(scope__holder__isnull=False)
    return _usable().filter(owned, scope__in=scopes_rolled_back_by(actor), state=State.PUBLISHED).exclude(alarm="")


def blocked_for(actor: Actor) -> QuerySet[Card]:
    """Returns the failed, stale and sent-back cards that this person could revise and that do not wait for them."""
    mine = _proposed_by(actor) | Q(scope__in=ids_of(scopes_approved_by, actor))
    stuck = Q(state__in=[State.FAILED, State.STALE], sent_back=False)
    return _usable().filter(mine, stuck | _SENT_BACK & ~_proposed_by(actor))


def overlapping(card: Card) -> QuerySet[Card]:
    """Returns the other undecided cards that change, or would supersede, an entry that this one does."""
    about = card.current.comparison.about
    touched = [*card.current.entries, *([about] if about else [])]
    same = Q(current__entries__overlap=touched) | Q(current__comparison__about__in=touched)
    return _usable().filter(same, scope=card.scope_id, state__in=UNDECIDED).exclude(id=card.id)


def undecided_from(actor: Actor) -> QuerySet[Card]:
    return _usable().filter(_proposed_by(actor), state__in=UNDECIDED)


def eligible_approvers(card: Card) -> list[Principal]:
    return Quorum(card).eligible


def shortage(eligible: int, scope: Scope) -> str | None:
    """Returns a warning if a card has too few eligible approvers to reach its quorum."""
    if eligible >= scope.quorum:
        return None
    people = "1 eligible approver" if eligible == 1 else f"{eligible} eligible approvers"
    return f"This card has {people} and the quorum is {scope.quorum}. An admin must add an approver to {scope}."


def counted_approvers(card: Card) -> list[Principal]:
    return Quorum(card).counted


def who_approved(card: Card, *, among: list[Principal]) -> list[Principal]:
    approved = set(Approval.objects.filter(revision=card.current_id).values_list("approver", flat=True))
    return [person for person in among if person.id in approved]


def golden_set(scopes: QuerySet[Scope] | list[Scope]) -> QuerySet[Case]:
    """Returns the scopes' live cases, without those about a subject whose basis is not in force."""
    cases = Case.objects.filter(scope__in=scopes, live=True).exclude(receipt__card__in=lacking_basis())
    return cases.select_related("scope").annotate(card_id=F("receipt__card")).order_by("created_at", "id")


def is_shown_to(actor: Actor) -> Q:
    """Matches the cases that the actor may see. One about a subject is for those who answer for its scope."""
    return ~Q(receipt__card__in=about_a_subject().values("card")) | Q(scope__in=scopes_answered_for_by(actor))


def cases_shown_to(actor: Actor, scopes: QuerySet[Scope] | list[Scope]) -> QuerySet[Case]:
    return golden_set(scopes).filter(is_shown_to(actor))


def visible_receipts(actor: Actor) -> QuerySet[Receipt]:
    receipts = Receipt.objects.select_related("scope", "revision", *_RECEIPT_PARTS)
    if actor.has_role(Role.AUDITOR):
        return receipts
    return receipts.filter(Q(scope__in=readable_scopes(actor)) | Q(scope__in=scopes_rolled_back_by(actor)))


def override_of(receipt: Receipt) -> str:
    """Returns the reasons that the approvers gave for publishing what a source contradicts, one to a line."""
    if not any(check["name"] == "source" and check["result"] == "fail" for check in receipt.checks):
        return ""
    reasons = Approval.objects.filter(revision=receipt.revision_id).exclude(override="").order_by("created_at")
    return "\n".join(dict.fromkeys(reasons.values_list("override", flat=True)))


def urgency_of(receipt: Receipt) -> str:
    """Returns the reason that the person on call gave for publishing alone."""
    asked = Approval.objects.filter(revision=receipt.revision_id, approver__handle=receipt.urgent_by)
    return (receipt.urgent_by and asked.values_list("urgent", flat=True).first()) or ""


def shows_text(receipt: Receipt, *, actor: Actor) -> bool:
    """Returns whether the actor may see the text behind a receipt.

    An auditor sees none from a person's or an agent's scope. Text about a subject is for those who answer for the
    scope, while its basis is in force.
    """
    if about_a_subject().filter(card=receipt.card_id, card__erased_at=None).exists():
        return scopes_answered_for_by(actor).filter(id=receipt.scope_id).exists() and not lacks_basis(receipt.card_id)
    return receipt.scope.is_governed or readable_scopes(actor).filter(id=receipt.scope_id).exists()
