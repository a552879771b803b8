"""Finds the cards that an agent is trying, and lays them over its reads."""

from contextlib import suppress
from dataclasses import replace

from django.db.models import F, QuerySet
from django.utils import timezone

from corrections.models import Trial
from corrections.models.card import ON_TRIAL
from corrections.queries.subjects import lacking_basis
from corrections.replay.cases import overlay_of
from memgov.core.errors import Conflict
from memgov.gateway.index import Overlay
from memgov.tenancy.actor import Actor


def running_trials() -> QuerySet[Trial]:
    """An edit ends a trial, since the approver chose to try the words that they saw."""
    current = Trial.objects.filter(until__gt=timezone.now(), revision__card__current=F("revision"))
    return current.filter(revision__card__state__in=ON_TRIAL).exclude(revision__card__in=lacking_basis())


def overlays_for(actor: Actor) -> list[Overlay]:
    until, overlays = actor.principal.trial_until, list[Overlay]()
    if until is None or until <= timezone.now():  # so that an ordinary read makes no query for this
        return overlays
    for trial in running_trials().filter(agent=actor.id).select_related("revision__card__scope__writer"):
        with suppress(Conflict):  # a write has just made the card stale
            overlay = overlay_of(trial.revision, trial.revision.card.scope)
            for entry in overlay.entries:
                entry.is_on_trial = True
            overlays.append(replace(overlay, trial_of=trial.revision.card_id))
    return overlays
