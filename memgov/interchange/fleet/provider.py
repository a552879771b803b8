"""Keeps a fleet file from undoing a deactivation, the handing on of duties, or what the identity provider manages."""

from dataclasses import dataclass, replace

from django.conf import settings
from django.db.models import Q

from audit.models import Event
from memgov.core.links import console_path
from memgov.interchange.fleet.file import Fleet, FleetAgent
from memgov.store.actions.boards import BoardSpec
from memgov.store.policy import ScopeSpec
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.specs import PersonSpec, TeamSpec

Kind = Principal.Kind


def has_left(principal: Principal) -> bool:
    """Says whether someone stays deactivated though a file lists them. A file undoes only what `--prune` did."""
    return not principal.is_active and (bool(principal.provisioned) or not _was_pruned(principal))


def _was_pruned(principal: Principal) -> bool:
    last = Event.objects.filter(target_id=principal.id, action="principal.deactivated").order_by("id").last()
    # The first release's events do not say, and there the command line deactivated by pruning.
    return bool(last and last.details.get("pruned", last.actor_id == Actor.process().id))


def how_to_bring_back(principal: Principal) -> str:
    if principal.provisioned == Principal.Provisioned.INACTIVE:
        return "reactivate them at the identity provider"
    return f"have an admin press Reactivate at {settings.MEMGOV_URL}{console_path('principal', principal.id)}"


def with_outside_changes(fleet: Fleet, warnings: list[str]) -> Fleet:
    outline = fleet.outline
    known = Principal.objects.filter(~Q(provisioned="") | ~Q(successors={}) | Q(handle__in=outline.sign_in.teams))
    listed = {each.handle for each in outline.people}
    returning = {each for each in known if each.successors and each.handle in listed and not has_left(each)}
    merge = _Merge(fleet, {each.handle: each for each in known if each not in returning}, warnings)
    lists = {
        "people": [merge.person(number, each) for number, each in enumerate(outline.people)],
        "teams": [merge.team(each) for each in outline.teams],
        "agents": [merge.agent(each) for each in outline.agents],
    }
    scopes = [each if isinstance(each, BoardSpec) else merge.scope(each) for each in fleet.scopes]
    return replace(fleet, outline=outline.model_copy(update=lists), scopes=scopes)


@dataclass(frozen=True)
class _Merge:
    fleet: Fleet
    known: dict[str, Principal]
    warnings: list[str]

    def managed(self, handle: str, kind: str) -> Principal | None:
        found = self.known.get(handle)
        return found if found and found.kind == kind and self.fleet.outline.sign_in.manages(found) else None

    def holder(self, duty: str, named: str) -> str:
        """Returns who has a duty that the file gives to `named`. A successor may have left in turn."""
        handle, seen = named, set()
        while handle not in seen and handle in self.known and duty in self.known[handle].successors:
            seen.add(handle)
            handle = self.known[handle].successors[duty]
        warning = f"{duty} was handed on from {named} to {handle}, and stays so. Name {handle} in the file."
        if handle != named and warning not in self.warnings:
            self.warnings.append(warning)
        return handle

    def person(self, number: int, spec: PersonSpec) -> PersonSpec:
        if not (person := self.managed(spec.handle, Kind.PERSON)) or person.erased_at:
            return spec
        if spec.email and spec.email.lower() != person.email.lower():
            differs = f"The identity provider gives {spec.handle} another email"
            if any(role not in person.roles for role in spec.roles):  # the handle may have gone to a namesake
                fix = "Check that this is who should get the role, then take the email out."
                raise self.fleet.fault(("people", number, "email"), f"{differs}. {fix}")
            self.warnings.append(f"{differs}, which stays.")
        return spec.model_copy(update={"name": person.name, "email": person.email})

    def team(self, spec: TeamSpec) -> TeamSpec:
        if not (team := self.managed(spec.handle, Kind.TEAM)):
            successors = [self.holder(f"team/{spec.handle}", each) for each in spec.members]
            return spec.model_copy(update={"members": [*spec.members, *successors]})
        people = Principal.objects.filter(kind=Kind.PERSON)
        listed = {*people.filter(handle__in=spec.members).values_list("handle", flat=True)}
        listed |= {each.handle for each in self.fleet.outline.people} & set(spec.members)
        if listed:
            self.warnings.append(f"The identity provider fills {spec.handle}, so the people listed in it are ignored.")
        members = [*(set(spec.members) - listed), *people.filter(teams=team).values_list("handle", flat=True)]
        is_mapped = spec.handle in self.fleet.outline.sign_in.teams
        return spec.model_copy(update={"members": members, "name": spec.name if is_mapped else team.name})

    def agent(self, spec: FleetAgent) -> FleetAgent:
        return spec.model_copy(update={"owner": self.holder(f"agent/{spec.handle}", spec.owner)})

    def scope(self, spec: ScopeSpec) -> ScopeSpec:
        return spec.model_copy(
            update={
                "writer": self.holder(spec.address, spec.writer),
                "rollback_owner": self.holder(spec.address, spec.rollback_owner),
                "approvers": [self.holder(spec.address, each) for each in spec.approvers],
                "on_call": [self.holder(spec.address, each) for each in spec.on_call],
            }
        )
