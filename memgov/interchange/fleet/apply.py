"""Makes a tenant match a fleet file, in one transaction and through the ordinary actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from django.conf import settings
from django.db import transaction

from corrections.actions.scopes import SavedScope, save_scope, set_scope_active, set_tenant_contacts
from memgov.core.errors import Refusal
from memgov.core.inputs import Location
from memgov.core.models import Job
from memgov.core.outbound import is_listed, not_listed
from memgov.core.tenant import in_tenant
from memgov.interchange.fleet.file import Fleet
from memgov.interchange.fleet.provider import has_left, how_to_bring_back, with_outside_changes
from memgov.store.actions.boards import BoardSpec, save_board
from memgov.store.models import Scope
from memgov.store.policy import runner_of
from memgov.store.queries import quorum_warning
from memgov.store.setup import configured_model, save_setup
from memgov.tenancy.access import ANNOUNCE
from memgov.tenancy.actions.agents import save_contract
from memgov.tenancy.actions.principals import Saved, save_agent, save_person, save_team, set_active
from memgov.tenancy.actions.tenants import ensure_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal
from memgov.tenancy.queries import admins, outbound_hosts
from memgov.tenancy.specs import PersonSpec


@dataclass
class Report:
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@transaction.atomic
def apply_fleet(fleet: Fleet, *, prune: bool = False, dry_run: bool = False) -> Report:
    report = Report()
    tenant, created = ensure_tenant(fleet.outline.tenant)
    if created:
        report.changes.append(f"+ tenant {tenant}")
    with in_tenant(tenant.id):
        actor = Actor.process()
        if set_tenant_contacts(fleet.outline.contacts, allowed=fleet.outline.allowed_contacts, actor=actor):
            report.changes.append(f"~ tenant {tenant}: contacts")
        if changed := save_setup(fleet.outline, actor=actor):
            report.changes.append(f"~ tenant {tenant}: {', '.join(changed)}")
        fleet = with_outside_changes(fleet, report.warnings)
        _apply_principals(fleet, report, actor)
        _apply_scopes(fleet, report, actor)
        if prune:
            _prune(fleet, report, actor)
        report.warnings += _warnings()
        if created:  # there is no memory yet, so nobody has anything to be told
            Job.objects.filter(name=ANNOUNCE).delete()
            AccessChange.objects.all().delete()
    transaction.set_rollback(dry_run)
    return report


@contextmanager
def _blaming(fleet: Fleet, at: Location) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        for error in refusal.extra.get("errors", []):
            raise fleet.fault((*at, error["field"]), error["message"]) from None
        raise fleet.fault(at, refusal.detail) from None


def _apply_principals(fleet: Fleet, report: Report, actor: Actor) -> None:
    def note(saved: Saved) -> None:
        principal = saved.principal
        if saved.created:
            report.changes.append(f"+ {principal.kind} {principal.handle}")
        elif saved.changed:
            report.changes.append(f"~ {principal.kind} {principal.handle}: {', '.join(saved.changed)}")
        if has_left(principal):
            fix = f"Take them out of the file, or to bring them back, {how_to_bring_back(principal)}"
            report.warnings.append(f"{principal.handle} has left, and stays deactivated. {fix}")
        elif not principal.is_active:
            set_active(principal, True, actor=actor)
            report.changes.append(f"~ {principal.kind} {principal.handle}: reactivated")

    # In this order, because an agent names people and a team names both.
    for number, person in enumerate(fleet.outline.people):
        with _blaming(fleet, ("people", number)):
            note(saved := save_person(person, actor=actor))
        if saved.principal.erased_at and (person.name or person.email):
            report.warnings.append(f"{person.handle} has been erased. Take their name and email out of the file.")
    # A team that an agent acts for must exist before the agent does, and gets its members with the others.
    acted_for = {handle for agent in fleet.outline.agents for handle in agent.acts_for}
    early = acted_for - set(Principal.objects.filter(handle__in=acted_for).values_list("handle", flat=True))
    for team in (each for each in fleet.outline.teams if each.handle in early):
        save_team(team.model_copy(update={"members": []}), actor=actor)
    for number, agent in enumerate(fleet.outline.agents):
        with _blaming(fleet, ("agents", number)):
            note(saved := save_agent(agent, actor=actor))
        with _blaming(fleet, ("agents", number, "contract")):
            if agent.contract and (contract := save_contract(saved.principal, agent.contract, actor=actor)):
                report.changes.append(f"~ agent {agent.handle}: contract, version {contract.version}")
    for number, team in enumerate(fleet.outline.teams):
        with _blaming(fleet, ("teams", number)):
            note(replace(saved := save_team(team, actor=actor), created=saved.created or team.handle in early))


def _apply_scopes(fleet: Fleet, report: Report, actor: Actor) -> None:
    for number, spec in enumerate(fleet.scopes):
        with _blaming(fleet, ("scopes", number)):
            saved = (
                SavedScope(*save_board(spec, actor=actor), [])
                if isinstance(spec, BoardSpec)
                else save_scope(spec, actor=actor)
            )
        if saved.created:
            report.changes.append(f"+ scope {spec.address}")
        elif saved.changed:
            report.changes.append(f"~ scope {spec.address}: {', '.join(saved.changed)}")
        if not saved.scope.is_active:
            set_scope_active(saved.scope, True, actor=actor)
            report.changes.append(f"~ scope {spec.address}: reactivated")
        if saved.weakened:
            report.warnings.append(
                f"{spec.address} is weakened, and its approvers are told: {'; '.join(saved.weakened)}."
            )


def _prune(fleet: Fleet, report: Report, actor: Actor) -> None:
    outline = fleet.outline
    handles = [spec.handle for spec in (*outline.people, *outline.teams, *outline.agents)]
    unlisted = [Principal.Kind.PROCESS, Principal.Kind.EXTERNAL]
    omitted = Principal.objects.filter(is_active=True).exclude(kind__in=unlisted).exclude(handle__in=handles)
    for person in omitted.exclude(provisioned="").exclude(roles=[]).order_by("handle"):
        save_person(PersonSpec(handle=person.handle, name=person.name, email=person.email), actor=actor)
        report.changes.append(f"~ person {person.handle}: roles")
    for principal in omitted.filter(provisioned="").order_by("handle"):
        set_active(principal, False, actor=actor, pruned=True)
        report.changes.append(f"- {principal.kind} {principal.handle}: deactivated")
    addresses = {spec.address for spec in fleet.scopes}
    for scope in _listed_scopes():
        if scope.address not in addresses:
            set_scope_active(scope, False, actor=actor)
            report.changes.append(f"- scope {scope}: deactivated")


def _listed_scopes() -> list[Scope]:
    return list(Scope.objects.filter(holder=None, is_active=True).order_by("level", "name"))


def _warnings() -> Iterator[str]:
    if not admins().exists():
        yield "Nobody has the admin role, so people and scopes can be managed only with a fleet file."
    hosts, model = outbound_hosts(), configured_model()
    if model and not is_listed(url := model.url or settings.MEMGOV_MODEL_URL, hosts):
        yield f"The model will not be called: {not_listed(url)}"
    for scope in (each for each in _listed_scopes() if each.is_governed):
        spec = runner_of(scope)
        if spec.runner != "retrieval" and not is_listed(url := spec.url or settings.MEMGOV_MODEL_URL, hosts):
            yield f"Replays in {scope} will fail: {not_listed(url)}"
        if warning := quorum_warning(scope):
            yield warning
        for duty, principal in (("writer", scope.named_writer), ("rollback owner", scope.named_rollback_owner)):
            if not principal.is_active:
                yield f"The {duty} of {scope}, {principal.handle}, is deactivated. Name another."
