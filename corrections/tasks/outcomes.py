"""Holds the jobs that work out a card's impact, count feedback, and publish a card when its time comes."""

from uuid import UUID

from django.utils import timezone

from corrections.cards import lifecycle
from corrections.checks.impact import measure
from corrections.checks.verdict import save_with_verdict
from corrections.models import UNDECIDED, Card, Feedback, Impact, State
from corrections.outcomes.results import cards_judged_by, store_outcome
from corrections.queries import cards
from corrections.queries.subjects import lacking_basis
from memgov.core import jobs
from memgov.core.errors import Conflict
from memgov.core.tenant import in_tenant
from memgov.store.actions.scopes import lock_scope
from memgov.tenancy.actor import Actor

BATCH = 1000


def _card_at(revision_id: UUID) -> Card | None:
    usable = cards().filter(current=revision_id, erased_at=None).exclude(id__in=lacking_basis())
    return usable.filter(state__in=[*UNDECIDED, State.PUBLISHED]).select_related("receipt").first()


def measure_impact(revision_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        seen = _card_at(revision_id)
    try:
        found = measure(seen) if seen else {}
    except Conflict:  # it is stale, or has just been published, which queues this again
        found = {}
    with in_tenant(lease.job.tenant_id):
        store_impact(revision_id, lease, **found, **({"stamp": seen.scope.stamp} if seen and found else {}))


def store_impact(revision_id: UUID, lease: jobs.Lease, **found: object) -> None:
    """Stores what was found. With nothing found it still counts as tried, so that no reader queues it again at once."""
    seen = Card.objects.filter(current=revision_id).first()
    tried = {
        "is_pending": False,
        "measured_at": lease.job.created_at,
        "stamp": seen and lock_scope(seen.scope_id).stamp,
    }
    lease.hold()
    Impact.objects.filter(revision=revision_id).update(**tried | found)
    if (card := _card_at(revision_id)) and card.state in UNDECIDED:
        save_with_verdict(card)


def count_feedback(_lane: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        uncounted = Feedback.objects.filter(is_counted=False).select_for_update(skip_locked=True, no_key=True)
        ids = list(uncounted.values_list("id", flat=True)[:BATCH])
        for card in cards_judged_by(ids).order_by("id"):
            store_outcome(card)
        lease.hold()
        Feedback.objects.filter(id__in=ids).update(is_counted=True)


def release_due_cards() -> None:
    """Sends each card whose time has come to its last replay, which publishes it if it still passes."""
    due = Card.objects.filter(held_until__lte=timezone.now(), scope__is_active=True)
    for seen in due.order_by("scope", "held_until")[:BATCH]:
        card, _ = lifecycle.lock_card(seen)
        if card.held_until:
            lifecycle.replay_again(card, actor=Actor.process())
