"""Notes each change that widens access, so that people are told, and holds back an admin's grants to themselves."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from audit.actions import record
from memgov.core import jobs
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal, Role

ANNOUNCE = "access.announce"
REQUEST_LASTS = timedelta(days=7)
Of, State = AccessChange.Of, AccessChange.State


def note_wider_access(of: AccessChange.Of, principal: Principal, names: Iterable[str] = (), *, actor: Actor) -> None:
    change = AccessChange.objects.create(of=of, by=actor.principal, principal=principal, names=sorted(names))
    jobs.run_after_commit(ANNOUNCE, change.id)


def second_people(asker: Principal) -> QuerySet[Principal]:
    """Returns who could agree to what an admin asks for themselves."""
    return Principal.objects.filter(is_active=True, roles__overlap=[Role.ADMIN, Role.COMPLIANCE]).exclude(id=asker.id)


def needs_second_person(actor: Actor) -> bool:
    return actor.is_person and second_people(actor.principal).exists()


def requests(state: AccessChange.State = State.WAITING) -> QuerySet[AccessChange]:
    fresh = AccessChange.objects.filter(state=state, created_at__gt=timezone.now() - REQUEST_LASTS)
    return fresh.filter(by__is_active=True, by__roles__contains=[Role.ADMIN]).select_related("by", "principal")


def ask_second_person(of: AccessChange.Of, principal: Principal, names: Iterable[str] = (), *, actor: Actor) -> None:
    """Saves a request, unless the same one is waiting already."""
    what = {"of": of, "by": actor.principal, "principal": principal, "names": list(names)}
    if not requests().filter(**what).exists():
        change = AccessChange.objects.create(state=State.WAITING, **what)
        record("access.requested", principal, actor=actor, request=change.id, of=of, names=change.names)
        jobs.run_after_commit(ANNOUNCE, change.id)
