"""Does what falls due in a scope as time passes. Each step leaves a mark under the scope's lock, so happens once."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.utils import formats, timezone

from audit.actions import event, record, record_all
from corrections.actions.journal import PASS_DUE
from corrections.actions.scope_review import DUE, open_review
from corrections.cards import lifecycle
from corrections.models import Card, Review, State
from corrections.queries import cards
from corrections.replay.expiry import end_cases_of_expired
from corrections.tasks.compaction import SUGGEST
from corrections.upkeep.comparing import queue_comparison
from corrections.upkeep.journal import going_cold, passes_to_announce, since_last_pass
from corrections.upkeep.progress import Progress, due
from corrections.upkeep.signals import WARNING
from memgov.core import jobs
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.entries import write_versions
from memgov.store.actions.marks import mark_cold
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import content_of
from memgov.store.kinds import STEERING
from memgov.store.models import GOVERNED, Entry, Level, Scope
from memgov.store.plans import Step
from memgov.store.queries import owners_of
from memgov.store.setup import configured_model
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_zone

UPKEEP = "scopes.upkeep"
SUGGESTIONS_LAST = timedelta(days=30)
BATCH = 2000  # entries retired under one lock; the next run takes the rest
LAPSED = f"Lapsed: it was not confirmed within {SUGGESTIONS_LAST.days} days."


def _expired() -> QuerySet[Entry]:
    return Entry.objects.filter(retired=False, expires_at__lte=timezone.now())


def _lapsing() -> QuerySet[Entry]:
    """Returns the published entries, and rules in any scope, that expire soon and whose owners are not warned."""
    soon = Entry.objects.live().filter(expires_at__lte=timezone.now() + WARNING).exclude(warned_of=F("expires_at"))
    return soon.filter(Q(scope__level__in=GOVERNED) | Q(kind__in=STEERING))


def _unconfirmed(among: QuerySet[Card]) -> QuerySet[Card]:
    waiting = among.filter(scope__level=Level.USER, state__in=[State.INCOMPLETE, State.OPEN, State.FAILED, State.STALE])
    return waiting.filter(current__created_at__lte=timezone.now() - SUGGESTIONS_LAST)


def _reviews_to_announce() -> QuerySet[Scope]:
    """Returns the scopes whose review is due and unannounced. An unfinished one is announced every interval."""
    lately = Value(timezone.now()) - OuterRef("review_days") * timedelta(days=1)
    told = Review.objects.filter(scope=OuterRef("id"), finished_at=None, told_at__gt=lately)
    return due(Scope.objects.all()).filter(~Exists(told))


def queue_upkeep() -> None:
    wanted = set(_reviews_to_announce().values_list("id", flat=True))
    wanted |= set(passes_to_announce().values_list("id", flat=True))
    for rows in (_expired(), _lapsing(), going_cold(), _unconfirmed(Card.objects.all())):
        wanted |= set(rows.filter(scope__is_active=True).values_list("scope", flat=True).distinct())
    for scope_id in wanted - set(Job.objects.filter(name=UPKEEP).values_list("target", flat=True)):
        jobs.enqueue(UPKEEP, scope_id)


def run_upkeep(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        scope, actor = lock_scope(scope_id), Actor.process()
        for step in (_retire_expired, _warn_of_lapsing, _lapse_suggestions, _announce_review, _announce_pass, _go_cold):
            step(scope, actor)


def _retire_expired(scope: Scope, actor: Actor) -> None:
    """Retires expired entries, which frees their keys. Reads have left them out since they expired."""
    if expired := list(_expired().filter(scope=scope)[:BATCH]):
        end_cases_of_expired(scope)
        steps = [Step(entry, content_of(entry), retire=True) for entry in expired]
        entries = write_versions(scope, steps, actor=actor, sources=[entry.source for entry in expired])
        lifecycle.entries_changed(scope, entries, actor=actor)


def _warn_of_lapsing(scope: Scope, actor: Actor) -> None:
    entries = list(_lapsing().filter(scope=scope).order_by("expires_at"))
    if not entries:
        return
    first = entries[0]
    Entry.objects.filter(id__in=[entry.id for entry in entries]).update(warned_of=F("expires_at"))
    record_all(event("entry.lapsing", each, actor=actor, scope_id=scope.id, version=each.version) for each in entries)
    at = formats.date_format(timezone.localtime(first.expires_at, tenant_zone()), "j M Y, H:i T")
    if len(entries) == 1:
        message, path = f"An entry in {scope} lapses on {at}. Renew it if it still holds.", first.path
    else:
        message = f"{len(entries)} entries in {scope} lapse soon, the first on {at}. Renew those that still hold."
        path = scope.review_path
    send_notice(owners_of(scope), message, topic=f"lapsing:{first.id}:{first.version}", path=path)
    send_webhook("entries.lapsing", scope=scope.address, entries=[str(entry.id) for entry in entries[:100]])


def _lapse_suggestions(scope: Scope, actor: Actor) -> None:
    """Withdraws old unconfirmed suggestions. They are not rejected, so an agent may suggest the same again."""
    for card in _unconfirmed(cards().filter(scope=scope)):
        lifecycle.close(card, LAPSED, actor=actor, lapsed=True)


def _announce_review(scope: Scope, actor: Actor) -> None:
    if not _reviews_to_announce().filter(id=scope.id).exists():
        return
    queue_comparison(scope)
    review = open_review(scope)
    review.told_at = timezone.now()
    review.save()
    total = Progress(scope).total
    what = "your memory" if scope.level == Level.USER else scope
    message = f"It is time to review {what}: {total} {'entry' if total == 1 else 'entries'}."
    send_notice(owners_of(scope), message, topic=f"{DUE}{scope.id}", path=scope.review_path)
    record("review.due", review, actor=actor, scope_id=scope.id)
    send_webhook("review.due", scope=scope.address)


def _announce_pass(scope: Scope, actor: Actor) -> None:
    if not passes_to_announce().filter(id=scope.id).exists():
        return
    scope.pass_told_at = timezone.now()
    scope.save(update_fields=["pass_told_at"])
    count = since_last_pass().filter(scope=scope).count()
    what = "1 new episode" if count == 1 else f"{count} new episodes"
    message = f"The journal of {scope} has {what}. Promote what is worth keeping."
    send_notice(owners_of(scope), message, topic=f"{PASS_DUE}{scope.id}", path=scope.pass_path)
    record("pass.due", scope, actor=actor, scope_id=scope.id)
    if configured_model():
        jobs.enqueue(SUGGEST, scope.id)


def _go_cold(scope: Scope, actor: Actor) -> None:
    if old := list(going_cold().filter(scope=scope)[:BATCH]):
        mark_cold(scope, old, actor=actor)
        lifecycle.entries_changed(scope, [], actor=actor)
