from uuid import UUID

from django.db.models import QuerySet

from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.privacy.models import Erasure
from memgov.store.models import Subject
from memgov.store.subjects import subjects_called
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Role


def subject_named(ref: str) -> Subject:
    """Returns the latest subject with that reference, which may be an erased one."""
    subject = subjects_called(ref).last()
    if subject is None:
        raise NotFound("subject")
    return subject


def person_named(handle: str) -> Principal:
    person = Principal.objects.filter(handle=handle).first()
    if person is None:
        raise NotFound("person")
    if person.kind not in (Principal.Kind.PERSON, Principal.Kind.EXTERNAL):
        raise Invalid.field("principal", f"{handle} is {person.a_kind}, and this takes a person.")
    return person


def erasures_seen_by(actor: Actor) -> QuerySet[Erasure]:
    erasures = Erasure.objects.select_related("subject", "principal", "requested_by").defer("found")
    return erasures if actor.has_role(Role.COMPLIANCE, Role.AUDITOR) else erasures.filter(requested_by=actor.id)


def access_erasure(erasure_id: str | UUID, *, actor: Actor) -> Erasure:
    erasure = erasures_seen_by(actor).filter(id=parse_id(erasure_id, "erasure")).first()
    if erasure is None:
        raise NotFound("erasure")
    return erasure
