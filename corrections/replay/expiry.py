"""Ends the golden cases that look for an entry which has expired, since they could only fail."""

from django.db.models import F, Q
from django.utils import timezone

from audit.actions import record
from corrections.models import Case
from corrections.replay.assertions import holds
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor

LATEST = 2000  # expired entries that are looked at


def end_cases_of_expired(scope: Scope) -> None:
    """Ends a case that needs an expired entry, unless a live one can stand in. The scope must be locked."""
    lapsed = scope.entries.filter(Q(retired=False) | Q(updated_at__gte=F("expires_at")), expires_at__lte=timezone.now())
    expired = list(lapsed.only("text", "expires_at").order_by("-expires_at")[:LATEST])
    cases = list(scope.cases.filter(live=True).select_related("receipt")) if expired else []
    if ended := [case.id for case in cases if any(_needs(case, entry, scope) for entry in expired)]:
        scope.cases.filter(id__in=ended).update(live=False)
        scope.move_head()
        record("golden.cases_ended", scope, actor=Actor.process(), scope_id=scope.id, cases=ended)


def _needs(case: Case, entry: Entry, scope: Scope) -> bool:
    met = [each for each in case.assertions if holds(each, entry.text) and not holds(each, "")]
    if not met or (entry.expires_at and entry.expires_at < case.created_at):
        return False
    came_with = [each["entry"] for each in case.receipt.versions]
    # Another card's entry may have the same words by chance, so for the entry's own case only its card's count.
    others = Entry.objects.live().filter(Q(id__in=came_with) if str(entry.id) in came_with else Q(), scope=scope)
    texts = list(others.values_list("text", flat=True))
    return any(not any(holds(each, text) for text in texts) for each in met)
