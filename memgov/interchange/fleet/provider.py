"""Keeps a fleet file from undoing what the identity provider manages, or the handing on of a leaver's duties."""

from dataclasses import dataclass, replace

from django.db.models import Q

from memgov.interchange.fleet.file import Fleet, FleetAgent
from memgov.store.actions.boards import BoardSpec
from memgov.store.policy import ScopeSpec
from memgov.tenancy.models import Principal
from memgov.tenancy.specs import PersonSpec, TeamSpec

Kind = Principal.Kind


def has_left(principal: Principal) -> bool:
    """Says whether someone is deactivated in a way that being listed in a file does not undo."""
    return not principal.is_active and bool(principal.provisioned or principal.successors)


def with_outside_changes(fleet: Fleet, warnings: list[str]) -> Fleet:
    outline = fleet.outline
    known = Principal.objects.filter(~Q(provisioned="") | ~Q(successors={}) | Q(handle__in=outline.sign_in.teams))
    merge = _Merge(fleet, {each.handle: each for each in known}, warnings)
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
