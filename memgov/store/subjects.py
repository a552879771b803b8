"""Decides whether memory about a subject may be used: it needs a declared, allowed purpose and a basis in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.crypto import salted_hmac

from memgov.core.errors import Forbidden, Invalid
from memgov.core.tenant import current_tenant_id
from memgov.store.models import Consent, Subject
from memgov.store.setup import purposes
from memgov.tenancy.actor import Actor


class About(NamedTuple):
    subject: str
    purpose: str


def about_of(entry: Any) -> About | None:
    """Returns the subject and purpose of an entry, a version or a read, or None unless it has both."""
    return About(entry.subject, entry.purpose) if entry.subject and entry.purpose else None


def erased_ref(ref: str) -> str:
    """Returns the hash that starts an erased subject's `ref`: enough to recognise the reference, but not to read it."""
    return "#" + salted_hmac("subject", f"{current_tenant_id()}:{ref}", algorithm="sha256").hexdigest()


def subjects_called(ref: str) -> QuerySet[Subject]:
    """Returns the subjects with this reference, oldest first: the erased ones, then any that was made since."""
    return Subject.objects.filter(Q(ref=ref) | Q(erased_at__isnull=False, ref__startswith=erased_ref(ref))).order_by(
        "created_at"
    )


def has_objected(ref: str) -> bool:
    """Says whether a subject was erased or withdrew, with no basis in force since. One never asked has not objected."""
    consents = Consent.objects.filter(subject__ref=ref)
    was_stopped = consents.exists() or subjects_called(ref).exclude(erased_at=None).exists()
    return was_stopped and not consents.filter(end="").exists()


def in_force() -> QuerySet[Consent]:
    return Consent.objects.filter(end="")


def has_basis() -> Q:
    """Filters entries or versions to those with a basis in force. One with no subject needs none."""
    return Q(subject=None) | Q(Exists(in_force().filter(subject__ref=OuterRef("subject"), purpose=OuterRef("purpose"))))


def may_use_purpose(purpose: str, actor: Actor) -> bool:
    return actor.principal.purposes is None or purpose in actor.principal.purposes


def require_purpose(purpose: str, actor: Actor) -> None:
    if not may_use_purpose(purpose, actor):
        detail = f"{actor.principal.handle} may not use that purpose. Its purposes are listed in the fleet file."
        raise Forbidden("purpose_forbidden", detail)


def undeclared(purpose: str) -> str | None:
    declared = purposes()
    known = ", ".join(list(declared)[:30]) or "none yet"
    return None if purpose in declared else f"The fleet file declares no such purpose. It has: {known}."


def holds(about: About, actor: Actor) -> bool:
    """Says whether a basis is in force for this subject and purpose. It is looked up once in a request."""
    return actor.remembered(
        f"basis {about}", lambda: in_force().filter(subject__ref=about.subject, purpose=about.purpose).exists()
    )


def require_basis(about: About, actor: Actor) -> None:
    """Refuses a write unless its purpose is declared, is allowed to the actor and has a basis in force."""
    if fault := undeclared(about.purpose):
        raise Invalid.field("purpose", fault)
    require_purpose(about.purpose, actor)
    if not holds(about, actor):
        fix = "Record one with POST /subjects/{ref}/consents."
        raise Invalid.field("subject", f"No basis is in force for that purpose. {fix}", "subject_needs_consent")


@dataclass(frozen=True)
class SubjectAccess:
    """Says which entries about a subject one read may be served. If it asked for some in vain, `notice` says why."""

    about: frozenset[About] = frozenset()
    notice: str | None = None


NO_SUBJECT = SubjectAccess()


def subject_access_for(read: Any, *, actor: Actor) -> SubjectAccess:
    """Works out what a read may be served from its `subject` and `purpose`, either of which may be None."""
    if read.purpose:
        require_purpose(read.purpose, actor)
    if not (read.subject or read.purpose):
        return NO_SUBJECT
    if (about := about_of(read)) is None:
        why = "That takes both a subject and a purpose."
    elif not (why := undeclared(about.purpose) or ""):
        if holds(about, actor):
            return SubjectAccess(frozenset([about]))
        why = "No basis is in force for that subject and purpose."
    return SubjectAccess(notice=f"Nothing about a subject is served. {why}")


def records_for(entries: Sequence[Any]) -> dict[About | None, UUID]:
    """Returns the id of each entry's latest consent record, even an ended one: rollback and expiry write after that."""
    refs = {entry.subject for entry in entries if entry.subject}
    if not refs:
        return {}
    found = Consent.objects.filter(subject__ref__in=refs).order_by("created_at")
    return {About(ref, purpose): each for ref, purpose, each in found.values_list("subject__ref", "purpose", "id")}
