"""Starts an erasure. Its one commit empties all that a read can reach, and `sweep` does the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.db import transaction
from pydantic import Field, StrictBool, model_validator

from audit.actions import record
from corrections.actions.consent import end_consent
from memgov.core import jobs, ledger
from memgov.core.errors import Conflict, Forbidden, NotFound
from memgov.core.inputs import Input
from memgov.core.locks import lock
from memgov.core.tenant import in_tenant
from memgov.gateway.visibility import access_entry
from memgov.notify.webhooks import send_webhook
from memgov.privacy.actions.holds import hold_on
from memgov.privacy.clearing import agents_that_read, count, make_unreadable, widen_and_lock
from memgov.privacy.mentions import MentionId, covered_by, require_existing
from memgov.privacy.models import Erasure, Hold
from memgov.privacy.plan import ErasurePlan, add_entity, add_memory_of, widen
from memgov.privacy.queries import person_named, subject_named
from memgov.store.content import SubjectRef
from memgov.store.models import Consent, Scope, Subject
from memgov.store.triples import Name
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.specs import Handle

DESTROY, NOTE = "erasures.destroy", "ledger.erasure"
Of = Erasure.Of


class ErasureRequest(Input):
    subject: SubjectRef | None = None
    principal: Handle | None = None
    entity: Name | None = Field(None, description="Of the graph, as type:name.")
    entry: str | None = Field(None, description="Forgets one entry of the caller's own memory, or their agent's.")
    include: list[MentionId] = Field([], max_length=5000, description="Ids from POST /mentions.")
    dry_run: StrictBool = False

    @property
    def named(self) -> list[Of]:
        return [each for each in (Of.SUBJECT, Of.PRINCIPAL, Of.ENTITY, Of.ENTRY) if getattr(self, each) is not None]

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if len(self.named) > 1 or not (self.named or self.include) or (self.entry is not None and self.include):
            raise ValueError("Give one of subject, principal, entity or entry, or some mentions to include")
        return self


@dataclass(frozen=True)
class Erased:
    erasure: Erasure
    found: ErasurePlan
    hold: Hold | None = None  # that a dry run found in the way


@transaction.atomic
def erase(request: ErasureRequest, *, actor: Actor) -> Erased:
    plan = _own_entry(request.entry, actor) if request.entry is not None else _requested(request, actor)
    erasure = Erasure(
        of=next(iter(request.named), Of.MENTIONS),
        subject=plan.subject,
        principal=plan.principal,
        requested_by=actor.principal,
    )
    if not request.dry_run:
        start_erasure(erasure, plan, actor=actor)
        return Erased(erasure, plan)
    widen(plan, derived=erasure.takes_derived)
    erasure.state, erasure.counts, erasure.readers = Erasure.State.DRY_RUN, count(plan), agents_that_read(plan)
    erasure.save()
    record("erasure.counted", erasure, actor=actor, of=erasure.of, counts=erasure.counts)
    return Erased(erasure, plan, hold_on(plan))


def _own_entry(entry_id: str, actor: Actor) -> ErasurePlan:
    entry = access_entry(entry_id, actor=actor)
    if not (entry.scope.holder_id and actor.is_person and entry.scope.keeper.id == actor.id):
        raise Forbidden("not_owner", "A person forgets entries of their own memory or their agents'. Ask compliance.")
    plan = ErasurePlan()
    plan["entries"].add(entry.id)
    return plan


def _requested(request: ErasureRequest, actor: Actor) -> ErasurePlan:
    actor.require_compliance()
    plan = ErasurePlan(
        subject=subject_named(request.subject) if request.subject else None,
        principal=person_named(request.principal) if request.principal else None,
    )
    if request.entity:
        add_entity(plan, request.entity)
        if not (plan["entries"] or plan["cards"] or request.include):
            raise NotFound("entity in the graph")
    if plan.principal:
        add_memory_of(plan, plan.principal)
    if request.include:  # one that goes anyway is left out, since naming a replay would take all of its answers
        require_existing(request.include)
        widen(plan, derived=True)
        for sort, _, row_id in (each.partition(":") for each in set(request.include) - covered_by(plan)):
            plan[sort].add(UUID(row_id))
    return plan


def why_held(hold: Hold, actor: Actor) -> str:
    """Says that a legal hold blocks an erasure. Only compliance is told why, as others may not be meant to know."""
    if not actor.is_compliance:
        return "This is under a legal hold, so it cannot be erased. Ask compliance."
    return f"There is a legal hold on {hold.on}, placed by {hold.placed_by.handle}: {hold.reason}"


def start_erasure(erasure: Erasure, found: ErasurePlan, *, actor: Actor) -> None:
    scopes = take_locks(erasure, found)
    if hold := hold_on(found):
        raise Conflict("legal_hold", why_held(hold, actor), hold=str(hold.id))
    commit(erasure, found, scopes, actor=actor)
    jobs.enqueue(DESTROY, erasure.id)
    jobs.run_after_commit(NOTE, erasure.id)


def take_locks(erasure: Erasure, found: ErasurePlan) -> list[Scope]:
    lock_tenant()
    if found.subject:
        lock(Subject.objects.all(), [found.subject.id])
    if found.principal:
        lock(Principal.objects.all(), [found.principal.id])
    return widen_and_lock(found, derived=erasure.takes_derived)


def commit(erasure: Erasure, found: ErasurePlan, scopes: Sequence[Scope], *, actor: Actor) -> None:
    erasure.state, erasure.found = Erasure.State.UNREADABLE, found.as_json()
    erasure.counts, erasure.readers = count(found), agents_that_read(found)
    if found.subject:
        Subject.objects.filter(id=found.subject.id, erased_at=None).update(erased_at=erasure.created_at)
        for consent in found.subject.consents.filter(end=""):
            end_consent(consent, Consent.End.ERASED, actor=actor)
    if found.principal:
        Principal.objects.filter(id=found.principal.id).update(erased_at=erasure.created_at)
    make_unreadable(found, scopes, actor=actor)
    erasure.save()
    record("erasure.started", erasure, actor=actor, of=erasure.of, counts=erasure.counts)
    send_webhook("erasure.started", erasure=str(erasure.id))


def write_note(erasure_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        erasure = Erasure.objects.get(id=erasure_id)
    named = {"subject": erasure.subject_id, "principal": erasure.principal_id, "found": erasure.found}
    ledger.append(
        type="erasure", at=erasure.created_at, tenant=erasure.tenant_id, id=erasure.id, of=erasure.of, **named
    )
