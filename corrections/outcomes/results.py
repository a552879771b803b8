"""Counts the feedback on a published card's questions, and tells its owner when the card needs another look."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from audit.actions import record
from corrections.checks.impact import impact_of
from corrections.models import Alarm, Card, CardOutcome, Feedback, FeedbackEntry, State
from corrections.outcomes.rates import Counts, compare
from corrections.queries import cards
from memgov.gateway.models import Manifest, Tally
from memgov.gateway.questions import questions_of
from memgov.gateway.usage import times_served, usage_of
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.models import Entry, Scope
from memgov.store.queries import readable_entries
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import expand_teams

WATCHED_FOR = timedelta(days=30)  # after its publication, a correction of a card's entry goes to its owner
MOST_WATCHED = 50  # recent cards that are judged by their questions too, and not only by their entries
_ALARMS = {Alarm.HURT: "has been followed by more bad answers", Alarm.CORRECTED: "has been corrected again"}


@dataclass(frozen=True)
class Outcome:
    served: int = 0
    before: Counts = Counts()  # noqa: RUF009 - it is frozen
    after: Counts = Counts()  # noqa: RUF009

    @property
    def result(self) -> CardOutcome:
        return compare(self.before, self.after)

    @property
    def sides(self) -> list[tuple[str, Counts]]:
        return [("Before", self.before), ("After", self.after)]


def _built_on(versions: list[dict[str, Any]], side: str) -> Q:
    """Matches the feedback on answers built on the versions that a publication replaced, or on those that it wrote.

    A context holds entries whatever was asked, so it has no "before" for a new entry and does not count for one.
    """
    by_version: dict[tuple[int, bool], list[str]] = {}
    for each in versions:
        by_version.setdefault((each[side] or 0, each["before"] is None), []).append(each["entry"])
    wanted = Q(pk__in=[])
    for (version, is_new), ids in by_version.items():
        wanted |= Q(version=version, entry__in=ids) & (Q(feedback__is_ranked=True) if is_new else Q())
    return Q(id__in=FeedbackEntry.objects.filter(wanted).values("feedback"))


def _asked_again(card: Card, before: Q) -> Q:
    """Matches the feedback on later reads of the same kept questions, which may no longer get the card's entries."""
    if not (card.scope.keep_questions_days and card.current.entries and card.receipt):
        return Q(pk__in=[])
    kept = questions_of(card.scope).order_by().annotate(words=Lower("question"))
    earlier = kept.filter(id__in=Feedback.objects.filter(before).values("manifest_id")).values("words")
    return Q(manifest_id__in=kept.filter(created_at__gt=card.receipt.created_at, words__in=earlier).values("id"))


def feedback_after(card: Card) -> QuerySet[Feedback]:
    return (
        Feedback.objects.filter(_built_on(card.receipt.versions, "after")) if card.receipt else Feedback.objects.none()
    )


def _counts(feedback: QuerySet[Feedback]) -> Counts:
    return Counts(**feedback.aggregate(good=Count("id", Q(is_good=True)), bad=Count("id", Q(is_good=False))))


def outcome_of(card: Card, entry_id: UUID | None = None) -> Outcome:
    """Returns the outcome of a card, or of one of its entries.

    A new entry has no earlier version, so its `before` is the kept questions that would have been served it.
    """
    written, impact = card.receipt.versions if card.receipt else [], impact_of(card)
    undone = card.restored if card.state == State.PUBLISHED else {}
    versions = [each for each in written if entry_id in (None, UUID(each["entry"])) and each["entry"] not in undone]
    earlier = _built_on(versions, "before") | Q(manifest_id__in=impact.reads if impact and versions == written else [])
    after = _built_on(versions, "after") | _asked_again(card, earlier)
    before = Feedback.objects.filter(earlier).exclude(after)
    served = times_served({UUID(each["entry"]): each["after"] for each in versions})
    return Outcome(served, _counts(before), _counts(Feedback.objects.filter(after))) if versions else Outcome()


def raise_alarm(card: Card, alarm: Alarm) -> None:
    """Puts a published card in its rollback owner's queue, unless it is there already."""
    if Card.objects.filter(id=card.id, state=State.PUBLISHED, alarm="").update(alarm=alarm, updated_at=timezone.now()):
        message = f"A published card in {card.scope} {_ALARMS[alarm]}. Keep it, or roll it back."
        owners = expand_teams([card.scope.named_rollback_owner.id])
        send_notice(owners, message, topic=f"alarm:{card.id}", path=card.path, urgent=alarm == Alarm.HURT)
        send_webhook("card.needs_review", card=str(card.id), scope=card.scope.address, why=alarm)
        record("card.alarm_raised", card, actor=Actor.process(), scope_id=card.scope_id, why=alarm)


def note_corrected_again(entry_id: UUID) -> None:
    """Raises an alarm if the entry's text comes from a recent card that was about it, and not from an import."""
    recent = cards().filter(state=State.PUBLISHED, arrival="", decided_at__gt=timezone.now() - WATCHED_FOR)
    card = recent.filter(id__in=Entry.objects.filter(id=entry_id).values("card_id")).first()
    if card and (entry_id in card.current.entries or len(card.current.changes) == 1):
        raise_alarm(card, Alarm.CORRECTED)


def cards_judged_by(feedback_ids: list[UUID]) -> QuerySet[Card]:
    entries = FeedbackEntry.objects.filter(feedback__in=feedback_ids).values("entry")
    wrote = Entry.history.filter(id__in=entries).exclude(card_id=None).values("card_id")
    reads = Manifest.objects.filter(id__in=Feedback.objects.filter(id__in=feedback_ids).values("manifest_id"))
    asked = {scope for scopes in reads.values_list("asked_of", flat=True) for scope in scopes}
    recent = Card.objects.filter(scope__in=asked, state=State.PUBLISHED, decided_at__gt=timezone.now() - WATCHED_FOR)
    watched = recent.exclude(current__entries=[]).order_by("-decided_at").values("id")[:MOST_WATCHED]
    judged = cards().filter(Q(id__in=wrote) | Q(id__in=watched), state=State.PUBLISHED, erased_at=None)
    return judged.select_related("receipt")


def store_outcome(card: Card) -> None:
    result = outcome_of(card).result
    has_changed = Card.objects.filter(id=card.id, state=State.PUBLISHED).exclude(outcome=result).update(outcome=result)
    if has_changed and result == CardOutcome.HURT:
        raise_alarm(card, Alarm.HURT)


def never_served(scopes: QuerySet[Scope], actor: Actor, most: int) -> tuple[list[Entry], int]:
    """Returns the oldest live entries that no read has been served, and how many there are."""
    untallied = readable_entries(actor).filter(~Exists(Tally.objects.filter(entry=OuterRef("id"))), scope__in=scopes)
    live = untallied.filter(retired=False).order_by("created_at")
    oldest = list(live[: 5 * most])
    usage = usage_of(entry.id for entry in oldest)  # this has the latest reads too
    unserved = [entry for entry in oldest if not usage[entry.id].count]
    return unserved[:most], live.count() - len(oldest) + len(unserved)
