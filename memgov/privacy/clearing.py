from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from corrections.cards import lifecycle
from corrections.models import UNDECIDED, Card, Case
from corrections.queries import cards
from memgov.core.links import console_path
from memgov.gateway.usage import usage_of
from memgov.notify.inbox import send_notice
from memgov.privacy.places import PLACES
from memgov.privacy.plan import ErasurePlan, widen
from memgov.store.actions.scopes import lock_scopes
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.queries import approving_people, owners_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


def count(plan: ErasurePlan) -> dict[str, int]:
    entries = Entry.objects.filter(id__in=plan["entries"])
    return {
        **{place.name: place.holding(plan).count() for place in PLACES if place.name},
        "names": int(bool(plan.principal and (plan.principal.name or plan.principal.email))),
        "cards": Card.objects.filter(id__in=plan["cards"], erased_at=None).count(),
        "episodes": entries.filter(kind=Kind.EPISODE).count(),
        "edges": entries.filter(triple__isnull=False).count(),
        "golden": Case.objects.filter(id__in=plan["cases"], live=True).count(),
    }


def agents_that_read(plan: ErasurePlan) -> list[dict[str, Any]]:
    reads, last = Counter[UUID](), dict[UUID, datetime]()
    for use in (use for usage in usage_of(plan["entries"]).values() for use in usage.uses if use.by_agent):
        reads[use.reader] += use.count
        last[use.reader] = max(use.last_at, last.get(use.reader, use.last_at))
    agents = Principal.objects.filter(id__in=reads).order_by("handle")
    return [{"agent": each.handle, "reads": reads[each.id], "last_at": last[each.id].isoformat()} for each in agents]


def widen_and_lock(plan: ErasurePlan, *, derived: bool) -> list[Scope]:
    """Widens the plan until all its scopes are locked. Writes need the lock, so nothing more can then turn up."""
    locked: dict[UUID, Scope] = {}
    while True:
        widen(plan, derived=derived)
        if plan["scopes"] <= set(locked):
            return list(locked.values())
        locked = lock_scopes(plan["scopes"])


def make_unreadable(plan: ErasurePlan, scopes: Sequence[Scope], *, actor: Actor) -> None:
    """Empties the plan's rows. `scopes` are its own, locked. Their heads move, voiding any replay under way."""
    now = timezone.now()
    golden = Counter(Case.objects.filter(id__in=plan["cases"], live=True).values_list("scope", flat=True))
    for card in cards().filter(id__in=plan["cards"], state__in=UNDECIDED):
        lifecycle.close(card, "", actor=actor, erased=True)
    Card.objects.filter(id__in=plan["cards"], erased_at=None).update(erased_at=now, updated_at=now)
    for place in PLACES:
        place.clear(plan)
    Scope.objects.filter(id__in=plan["scopes"]).update(erased_at=now)
    for scope in scopes:
        scope.move_head()
        lifecycle.entries_changed(scope, [], actor=actor)
        if lost := golden[scope.id]:
            message = f"An erasure took {lost} golden case{'s' * (lost > 1)} of {scope}. See what is no longer covered."
            people = {*owners_of(scope), *approving_people(scope)} - {actor.principal}
            send_notice(
                people, message, topic=f"erased:{scope.stamp}", path=console_path("golden", scope.id), urgent=True
            )
