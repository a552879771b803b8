from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from corrections.models import Card, Correction, Feedback, Revision
from memgov.gateway.questions import forget_old_questions
from memgov.privacy.actions.erase import start_erasure
from memgov.privacy.held import cards_under, entries_under, said_under, standing_holds
from memgov.privacy.models import Erasure
from memgov.privacy.plan import ErasurePlan
from memgov.store.models import Entry, Scope
from memgov.store.setup import PurposeSpec, purposes
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor

BATCH = 2000  # entries in one erasure; the next run takes the rest


@transaction.atomic
def enforce_retention() -> None:
    """Erases entries and cards last written or revised before their purpose's limit, unless under a hold."""
    Erasure.objects.filter(state=Erasure.State.DRY_RUN, created_at__lt=timezone.now() - timedelta(days=30)).delete()
    limited = [each for each in purposes().values() if each.keep_days or each.scopes]
    if limited and _overdue(limited).as_json():  # it seldom is, so the tenant's lock is not taken to look
        lock_tenant()
        if (plan := _overdue(limited)).as_json():
            actor = Actor.process()
            start_erasure(Erasure(of=Erasure.Of.RETENTION, requested_by=actor.principal), plan, actor=actor)


def _overdue(limited: Sequence[PurposeSpec]) -> ErasurePlan:
    holds, plan = standing_holds(), ErasurePlan()
    held = cards_under(holds).values("id")
    in_held_cards = {
        each for ids in Revision.objects.filter(card__in=held).values_list("entries", flat=True) for each in ids
    }
    written_by_them = Entry.history.filter(card_id__in=held).values("id")
    free = Entry.objects.filter(subject__isnull=False).exclude(
        Q(id__in=Entry.objects.filter(entries_under(holds)).values("id"))
        | Q(id__in=written_by_them)
        | Q(id__in=in_held_cards)
    )
    scopes = list(Scope.objects.only("level", "name"))
    for purpose in limited:
        for days, where in _by_days(purpose, scopes).items():
            limit = timezone.now() - timedelta(days=days)
            old = free.filter(scope__in=where, purpose=purpose.name, updated_at__lt=limit)
            plan["entries"].update(old.values_list("id", flat=True)[:BATCH])
            about = Card.objects.filter(scope__in=where, subjects__purpose=purpose.name, erased_at=None)
            about = about.filter(current__created_at__lt=limit).exclude(id__in=held)
            plan["cards"].update(about.values_list("id", flat=True)[:BATCH])
    return plan


def forget_what_was_said() -> None:
    """Drops the corrections, comments and kept questions that are past their time, unless they are under a hold."""
    held, old = (
        said_under(standing_holds()),
        Q(created_at__lt=timezone.now() - timedelta(days=settings.MEMGOV_CORRECTION_DAYS)),
    )
    Correction.objects.filter(old).exclude(held["corrections"]).delete()
    Feedback.objects.filter(old).exclude(held["feedback"] | Q(comment="")).update(comment="")
    forget_old_questions(but=held["questions"])


def _by_days(purpose: PurposeSpec, scopes: Sequence[Scope]) -> dict[int, list[UUID]]:
    grouped = defaultdict(list)
    for scope in scopes:
        if days := purpose.days_in(scope.address):
            grouped[days].append(scope.id)
    return grouped
