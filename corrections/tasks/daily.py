"""Queues each tenant's daily golden runs, reminders and digests, and deletes old manifests."""

from datetime import date, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from corrections.cards import notifications
from corrections.models import Card, Case, State
from corrections.queries import blocked_for, cards, waiting_for
from corrections.replay import golden
from memgov.core import jobs
from memgov.core.models import Daily
from memgov.core.tenant import in_tenant
from memgov.gateway.models import Manifest
from memgov.notify.email import send_unread
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

DIGEST = "email.digest"
NIGHTLY_HOUR = 2
MANIFESTS_AT_ONCE = 500_000
_NEED_SOMEBODY = (State.INCOMPLETE, State.OPEN, State.READY, State.FAILED, State.STALE)


def claim_daily_run(name: str, *, from_hour: int) -> bool:
    """Returns True once a day for the current tenant. Queue the day's jobs in the same transaction."""
    now = timezone.localtime()
    if now.hour < from_hour:
        return False
    Daily.objects.get_or_create(name=name, defaults={"day": date.min})
    return bool(Daily.objects.filter(name=name, day__lt=now.date()).update(day=now.date()))


def queue_daily_work() -> None:
    if claim_daily_run("golden sets", from_hour=NIGHTLY_HOUR):
        for scope in Scope.objects.filter(is_active=True, id__in=Case.objects.filter(live=True).values("scope")):
            golden.queue_run(scope)
    if claim_daily_run("digests", from_hour=settings.MEMGOV_DIGEST_HOUR):
        _remind()
        if settings.MEMGOV_EMAIL_ON:
            for person in Principal.objects.filter(kind=Principal.Kind.PERSON, is_active=True).exclude(email=""):
                jobs.enqueue(DIGEST, person.id, lane=person.id)


def _remind() -> None:
    now = timezone.now()
    long_ago = now - timedelta(days=settings.MEMGOV_REMIND_AFTER_DAYS)
    due = cards().filter(Q(reminded_at=None) | Q(reminded_at__lte=long_ago), moved_at__lte=long_ago)
    due = due.filter(state__in=_NEED_SOMEBODY, scope__is_active=True)
    # Cards first and then their notices, as everywhere else; a card that somebody is deciding is left alone.
    ids = list(
        Card.objects.filter(id__in=due.values("id"))
        .select_for_update(skip_locked=True, no_key=True)
        .values_list("id", flat=True)
    )
    for card in due.filter(id__in=ids):
        notifications.remind(card, (now - card.moved_at).days)
    Card.objects.filter(id__in=ids).update(reminded_at=now)


def send_digest(person_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        actor = Actor(Principal.objects.get(id=person_id))
        waiting, blocked = waiting_for(actor).count(), blocked_for(actor).count()
    lead = [f"Cards waiting for you: {waiting}. Blocked: {blocked}."] if waiting or blocked else []
    send_unread(person_id, lease, subject=f"memgov: your daily digest ({waiting} waiting)", lead=lead)


def forget_old_manifests() -> None:
    """Deletes old manifests once they are tallied, except a card's evidence and those with a kept question."""
    old = Manifest.objects.filter(
        tallied=True, question="", created_at__lt=timezone.now() - timedelta(days=settings.MEMGOV_MANIFEST_DAYS)
    )
    unneeded = old.exclude(id__in=Card.objects.exclude(manifest_id=None).values("manifest_id"))
    Manifest.objects.filter(id__in=unneeded.values("id")[:MANIFESTS_AT_ONCE]).delete()
