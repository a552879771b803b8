from django.db import transaction
from django.utils import timezone
from pydantic import Field

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import Conflict, Forbidden
from memgov.core.inputs import Input
from memgov.core.locks import lock
from memgov.core.scanning import masked
from memgov.core.scanning.inputs import screened_under
from memgov.tenancy.actor import Actor
from memgov.tenancy.contracts import ContractSpec, contract_of, spec_of
from memgov.tenancy.models import Contacts, Contract, Principal
from memgov.tenancy.queries import manages_agent
from memgov.tenancy.stops import record_stops

ANNOUNCE_PAUSE = "agents.announce_pause"


class Why(Input):
    reason: str | None = Field(None, max_length=8000)


def lock_agent(agent: Principal) -> Principal:
    return lock(Principal.objects.select_related("owner"), [agent.id])[agent.id]


def _lock_managed_agent(agent: Principal, actor: Actor) -> Principal:
    agent = lock_agent(agent)
    if not manages_agent(agent, actor=actor):
        raise Forbidden("not_agent_owner", "An agent is managed by its owner and by admins. Ask one of them.")
    return agent


@transaction.atomic
def save_contract(agent: Principal, spec: ContractSpec, *, version: int | None = None, actor: Actor) -> Contract | None:
    """Saves a contract version, or returns None if nothing differs. `version` is the one edited, 0 at first."""
    agent = _lock_managed_agent(agent, actor)
    old = contract_of(agent)
    current = old.version if old else 0
    if version not in (None, current):
        detail = f"The contract is at version {current}, not {version}. Read it again, then retry."
        raise Conflict("version_conflict", detail, version=current)
    was, spec = spec_of(old), screened_under(Contacts.ALLOW, spec)  # a contract may give contact details
    changed = [name for name in ContractSpec.model_fields if getattr(was, name) != getattr(spec, name)]
    if not changed:
        return None
    terms = spec.model_dump(exclude_defaults=True)
    contract = Contract.objects.create(agent=agent, version=current + 1, terms=terms, author=actor.principal)
    if {"schedule", "time_zone", "grace_minutes"} & set(changed):
        agent.run_due_at = spec.deadline_after(timezone.now())
        agent.save(update_fields=["run_due_at"])
    record("agent.contract_changed", agent, actor=actor, version=contract.version, changed=changed)
    return contract


@transaction.atomic
def set_paused(agent: Principal, paused: bool, why: Why, *, actor: Actor) -> Principal:
    """Pauses or resumes an agent from its next call. Secrets in the reason are masked, so they cannot block it."""
    agent = _lock_managed_agent(agent, actor)
    if bool(agent.paused_at) == paused:
        return agent
    now = timezone.now()
    agent.paused_at, agent.paused_by = now if paused else None, actor.principal
    agent.pause_reason = masked(why.reason or "")
    agent.run_due_at = spec_of(contract_of(agent)).deadline_after(now)
    agent.save(update_fields=["paused_at", "paused_by", "pause_reason", "run_due_at"])
    record("agent.paused" if paused else "agent.resumed", agent, actor=actor)
    record_stops(agent)
    jobs.enqueue(ANNOUNCE_PAUSE, agent.id, lane=agent.id)
    return agent
