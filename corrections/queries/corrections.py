"""Finds corrections, as an actor may see them."""

from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Q, QuerySet

from corrections.models import Correction
from corrections.queries.subjects import lacking_basis
from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.store.models import Consent
from memgov.store.queries import ids_of, scopes_approved_by
from memgov.store.subjects import in_force
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode


def _corrections() -> QuerySet[Correction]:
    """Leaves out those about a subject who has withdrawn every basis, and those whose card lacks one."""
    withdrawn = Consent.objects.exclude(subject__in=in_force().values("subject")).values("subject")
    hidden = Q(card__in=lacking_basis()) | Q(subjects__overlap=ArraySubquery(withdrawn))
    return Correction.objects.select_related("sender", "user", "scope", "card").exclude(hidden)


def _sent_by(actor: Actor) -> Q:
    """An agent that acts for one person does not see what it sent for another, nor a subagent what the main one did."""
    in_mode = Q() if actor.mode == Mode.MAIN else ~Q(mode=Mode.MAIN)
    if actor.user:
        return Q(sender=actor.id) & (Q(user=actor.user) | Q(user=None)) & in_mode
    return (Q(sender=actor.id) | Q(user=actor.id)) & in_mode


def _approved_by(actor: Actor) -> Q:
    return Q(scope__in=ids_of(scopes_approved_by, actor))


def visible_corrections(actor: Actor) -> QuerySet[Correction]:
    return _corrections().filter(_sent_by(actor) | _approved_by(actor))


def corrections_from(actor: Actor) -> QuerySet[Correction]:
    return _corrections().filter(_sent_by(actor))


def corrections_waiting_for(actor: Actor) -> QuerySet[Correction]:
    """Returns those that need a person: an approver of their scope, or their speaker if they have no scope."""
    theirs = _approved_by(actor) | (_sent_by(actor) & Q(scope=None))
    return _corrections().filter(theirs, state=Correction.State.NEEDS_PERSON)


def access_correction(correction_id: str | UUID, *, actor: Actor) -> Correction:
    if correction := visible_corrections(actor).filter(id=parse_id(correction_id, "correction")).first():
        return correction
    raise NotFound("correction")
