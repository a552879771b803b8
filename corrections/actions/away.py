"""Lets a person hand their duties in workflow and shared scopes to a stand-in, until a time."""

from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.utils import formats, timezone

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import Forbidden, Invalid
from memgov.core.inputs import Input, Time
from memgov.notify.inbox import send_notice
from memgov.store.queries import approving_people, scopes_answered_for_by, scopes_on_call_for
from memgov.tenancy.actions.principals import RECHECK_CARDS
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode, Principal
from memgov.tenancy.queries import compliance_officers, named, tenant_zone
from memgov.tenancy.specs import Handle
from memgov.tenancy.stops import record_stops

LONGEST = timedelta(days=366)


class Away(Input):
    stand_in: Handle
    until: Time


def _require_person(actor: Actor) -> None:
    if not actor.is_person or actor.mode != Mode.MAIN:
        raise Forbidden("people_only", "A person says that they are away, in the console or with a main token.")


@transaction.atomic
def go_away(away: Away, *, actor: Actor) -> None:
    _require_person(actor)
    person, (stand_in,) = actor.principal, named([away.stand_in], kinds=[Principal.Kind.PERSON], field="stand_in")
    if stand_in == person or not stand_in.is_active:
        raise Invalid.field("stand_in", "Name another person, who is still here.")
    if not timezone.now() < away.until <= timezone.now() + LONGEST:
        raise Invalid.field("until", "Must be in the future, and within a year.")
    person.stand_in, person.away_until = stand_in, away.until
    _save(person, "person.went_away", actor, stand_in=stand_in.id, until=away.until)
    scopes = (scopes_answered_for_by(actor) | scopes_on_call_for(actor)).filter(holder=None)
    told = {stand_in, *compliance_officers(), *(each for scope in scopes for each in approving_people(scope))}
    day = formats.date_format(timezone.localtime(away.until, tenant_zone()), "j M Y, H:i T")
    send_notice(told - {person}, f"{person} is away until {day}, and {stand_in} stands in.", topic=f"away:{uuid4()}")


@transaction.atomic
def come_back(*, actor: Actor) -> None:
    _require_person(actor)
    if actor.principal.stand_in_id:
        _end(actor.principal, actor)


def end_past_absences() -> None:
    for person in Principal.objects.filter(stand_in__isnull=False, away_until__lte=timezone.now()):
        _end(person, Actor.process())


def _end(person: Principal, actor: Actor) -> None:
    person.stand_in = person.away_until = None
    _save(person, "person.came_back", actor)


def _save(person: Principal, action: str, actor: Actor, **details: Any) -> None:
    person.save(update_fields=["stand_in", "away_until"])
    record(action, person, actor=actor, **details)
    record_stops(person)
    jobs.enqueue(RECHECK_CARDS, person.id)
