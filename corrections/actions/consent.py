"""Records and withdraws a legal basis. It is in this app because a withdrawal closes the subject's cards."""

from typing import Annotated
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from audit.actions import record
from corrections.cards import lifecycle
from corrections.cards.proposals import Prose
from corrections.models import UNDECIDED
from corrections.queries import cards
from memgov.core import jobs, ledger
from memgov.core.errors import Conflict, Forbidden, Invalid, NotFound
from memgov.core.inputs import Input, NotBlank, parse
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.scopes import lock_scopes
from memgov.store.content import Naming
from memgov.store.models import Basis, Consent, Subject
from memgov.store.screening import screened
from memgov.store.sessions.life import end_sessions_about
from memgov.store.subjects import has_objected, require_purpose, subjects_called, undeclared
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import RECORD_CONSENT, Handle

NOTE = "ledger.withdrawal"


class NewConsent(Input):
    purpose: Handle
    basis: Basis
    evidence: Annotated[Prose, NotBlank] = Field(description="Such as where and when it was given.")


def _require_recorder(purpose: str, actor: Actor) -> None:
    if not (actor.is_compliance or RECORD_CONSENT in actor.principal.capabilities):
        raise Forbidden("not_recorder", "This needs the compliance role, or an agent's capability record_consent.")
    require_purpose(purpose, actor)


def _validated_ref(ref: str) -> str:
    parse(Naming, {"subject": ref})
    return ref


@transaction.atomic
def record_consent(ref: str, new: NewConsent, *, actor: Actor) -> Consent:
    """Records a basis, creating the subject if it is new. If the same basis is in force, that one is returned."""
    _require_recorder(new.purpose, actor)
    if fault := undeclared(new.purpose):
        raise Invalid.field("purpose", fault)
    new, seen = screened(new, None), Subject.objects.get_or_create(ref=_validated_ref(ref))[0]
    subject = lock(Subject.objects.all(), [seen.id])[seen.id]
    if subject.erased_at:
        raise Conflict("being_erased", "That subject is being erased. Try again once the erasure has finished.")
    last = subject.consents.filter(purpose=new.purpose).order_by("created_at").last()
    was_stopped = last.end if last else subjects_called(ref).exclude(erased_at=None).exists()
    if was_stopped and not actor.is_compliance:
        raise Forbidden("basis_withdrawn", "After a withdrawal or an erasure, only compliance records a new basis.")
    if last and not last.end:
        if (last.basis, last.evidence) == (new.basis, new.evidence):
            return last
        end_consent(last, Consent.End.REPLACED, actor=actor)
    consent = subject.consents.create(**new.model_dump(), recorded_by=actor.principal)
    record("consent.recorded", subject, actor=actor, consent=consent.id, purpose=new.purpose, basis=new.basis)
    return consent


def end_consent(consent: Consent, end: Consent.End, *, actor: Actor) -> None:
    consent.end, consent.ended_at, consent.ended_by = end, timezone.now(), actor.principal
    consent.save(update_fields=["end", "ended_at", "ended_by"])


@transaction.atomic
def withdraw_consent(ref: str, purpose: str, *, actor: Actor) -> Consent:
    """Withdraws a basis from the next read on, and closes the undecided cards that need it. Nothing is erased."""
    _require_recorder(purpose, actor)
    subjects = lock(Subject.objects.all(), Subject.objects.filter(ref=_validated_ref(ref)).values_list("id", flat=True))
    consent = Consent.objects.filter(subject__in=subjects, purpose=purpose).order_by("created_at").last()
    if consent is None:
        raise NotFound("basis for that subject and purpose")
    if not consent.end:
        withdraw(consent, actor=actor)
        jobs.run_after_commit(NOTE, consent.id)
    return consent


def withdraw(consent: Consent, *, actor: Actor) -> None:
    end_consent(consent, Consent.End.WITHDRAWN, actor=actor)
    waiting = cards().filter(state__in=UNDECIDED, subjects__subject=consent.subject, subjects__purpose=consent.purpose)
    lock_scopes(waiting.values_list("scope", flat=True))
    for card in waiting:
        lifecycle.close(card, lifecycle.NO_BASIS, actor=actor)
    if has_objected(consent.subject.ref):
        end_sessions_about(consent.subject, actor=actor)
    record("consent.withdrawn", consent.subject, actor=actor, consent=consent.id, purpose=consent.purpose)
    send_webhook("consent.withdrawn", consent=str(consent.id), purpose=consent.purpose)


def note_withdrawal(consent_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        consent = Consent.objects.get(id=consent_id)
    about = {"subject": consent.subject_id, "purpose": consent.purpose}
    ledger.append(type="withdrawal", at=consent.ended_at, tenant=consent.tenant_id, **about)
