from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import Conflict, Forbidden, Invalid
from memgov.tenancy.access import Of, ask_second_person, needs_second_person, note_wider_access
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal, Role
from memgov.tenancy.queries import current_tenant, named
from memgov.tenancy.sign_in_policy import chat_that_finds_by_email, sign_in_of
from memgov.tenancy.specs import ANYONE, AgentSpec, PersonSpec, PrincipalSpec, TeamSpec
from memgov.tenancy.stops import record_stops

Kind = Principal.Kind
RECHECK_CARDS = "cards.recheck"  # who may approve has changed
REPORT_LEAVER = "people.report_leaver"


@dataclass(frozen=True)
class Saved:
    principal: Principal
    created: bool
    changed: list[str]
    is_waiting: bool = False  # what the actor gave themselves is left out until a second person agrees


@transaction.atomic
def save_person(spec: PersonSpec, *, actor: Actor, must_be_new: bool = False) -> Saved:
    actor.require_admin()
    roles = sorted({role.value for role in spec.roles})
    if spec.handle == actor.principal.handle and actor.is_person and Role.ADMIN not in roles:
        raise Forbidden("own_admin_role", "You cannot give up your own admin role. Ask another admin to take it.")
    if not actor.is_system and sign_in_of(current_tenant()).oidc:  # or an admin could give them an address of their own
        known = Principal.objects.filter(handle=spec.handle, last_login__isnull=False, identity="")
        if known.exclude(email=spec.email).exists():
            raise Invalid.field("email", "Single sign-on will find them by this, so it changes only by fleet file.")
    if not actor.is_system and (chat := chat_that_finds_by_email()):
        known = Principal.objects.filter(handle=spec.handle, last_login__isnull=False)
        if known.exclude(email=spec.email).exists():
            raise Invalid.field("email", f"{chat} finds them by this, so it changes only by fleet file.")
    gained = sorted(set(roles) - set(actor.principal.roles)) if spec.handle == actor.principal.handle else []
    if is_waiting := bool(gained) and needs_second_person(actor):
        ask_second_person(Of.ROLES, actor.principal, gained, actor=actor)
        roles = [role for role in roles if role not in gained]
    saved = _save(Kind.PERSON, spec, {"email": spec.email, "roles": roles}, {}, actor, must_be_new)
    return replace(saved, is_waiting=is_waiting)


@transaction.atomic
def save_team(spec: TeamSpec, *, actor: Actor, must_be_new: bool = False, is_agreed: bool = False) -> Saved:
    """Saves a team. `is_agreed` says that a second person has agreed to the actor's joining it, if they do."""
    actor.require_admin()
    members = named(spec.members, kinds=[Kind.PERSON, Kind.AGENT], field="members")
    joined = Principal.objects.filter(handle=spec.handle, kind=Kind.TEAM).exclude(members=actor.principal).first()
    if joined and actor.principal in members and not is_agreed and needs_second_person(actor):
        ask_second_person(Of.TEAM, joined, [actor.principal.handle], actor=actor)
        members.remove(actor.principal)
        return replace(_save(Kind.TEAM, spec, {}, {"members": members}, actor, must_be_new), is_waiting=True)
    return _save(Kind.TEAM, spec, {}, {"members": members}, actor, must_be_new)


def save_agent(spec: AgentSpec, *, actor: Actor, must_be_new: bool = False) -> Saved:
    actor.require_admin()
    # An admin can make an agent's token, so choosing its users or taking it over would open their memory.
    if not actor.is_system and (spec.acts_for or not must_be_new):
        raise Forbidden("fleet_file_only", "An agent's owner and users are changed in the fleet file.")
    (owner,) = named([spec.owner], kinds=[Kind.PERSON], field="owner")
    users = named(set(spec.acts_for) - {ANYONE}, kinds=[Kind.PERSON, Kind.TEAM], field="acts_for")
    fields = {
        "owner": owner,
        "capabilities": sorted(set(spec.capabilities)),
        "purposes": spec.purposes and sorted(set(spec.purposes)),
        "acts_for_anyone": ANYONE in spec.acts_for,
        "writes_reviewed": spec.writes == "reviewed",
        "is_staging": spec.staging,
    }
    return _save(Kind.AGENT, spec, fields, {"acts_for": users}, actor, must_be_new)


@transaction.atomic
def replace_owner(agent: Principal, owner: Principal, *, actor: Actor) -> None:
    """Gives another owner to an agent whose own has left. The caller gets a second person's word if that is needed."""
    actor.require_admin()
    if not agent.owner or agent.owner.is_active:
        raise Forbidden("fleet_file_only", "An agent's owner and users are changed in the fleet file.")
    _save(Kind.AGENT, PrincipalSpec(handle=agent.handle, name=agent.name), {"owner": owner}, {}, actor, False)


def ensure_external(handle: str, *, actor: Actor) -> Principal | None:
    """Returns an application's end user, made on first use, or None if deactivated or the handle is somebody else's."""
    person, created = Principal.objects.get_or_create(
        handle=handle, defaults={"kind": Kind.EXTERNAL, "password": make_password(None)}
    )
    if created:
        record("principal.created", person, actor=actor, external=True)
    return person if person.is_external and person.is_active else None


@transaction.atomic
def set_active(principal: Principal, active: bool, *, actor: Actor, pruned: bool = False) -> None:
    """Deactivates or reactivates. Their tokens, links and browser sessions end for good; their record stays.

    `pruned` says that a fleet file left them out, which is the one deactivation that a fleet file undoes.
    """
    lock_tenant()
    principal.refresh_from_db()
    actor.require_admin()
    if principal.id == actor.id:
        raise Forbidden("own_account", "You cannot deactivate yourself. Ask another admin.")
    if principal.is_active == active:
        return
    principal.is_active = active
    if not active:
        principal.deactivations += 1
        principal.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        principal.links.all().delete()
        Principal.objects.filter(Q(id=principal.id) | Q(stand_in=principal)).update(stand_in=None, away_until=None)
        if principal.kind == Kind.PERSON:
            jobs.enqueue(REPORT_LEAVER, principal.id)
    elif principal.provisioned == Principal.Provisioned.DELETED:  # the provider no longer answers for them
        principal.provisioned = ""
    principal.successors = {}
    principal.save(update_fields=["is_active", "deactivations", "provisioned", "successors"])
    if active:
        record("principal.reactivated", principal, actor=actor)
    else:
        record("principal.deactivated", principal, actor=actor, pruned=pruned)
    record_stops(principal)
    if active:
        note_wider_access(Of.REACTIVATION, principal, actor=actor)
    jobs.enqueue(RECHECK_CARDS, principal.id)


@transaction.atomic
def _save(
    kind: Kind,
    spec: PrincipalSpec,
    fields: dict[str, Any],
    lists: dict[str, list[Principal]],
    actor: Actor,
    must_be_new: bool,
) -> Saved:
    lock_tenant()
    fields = {"name": spec.name, **fields}
    principal, created = Principal.objects.get_or_create(
        handle=spec.handle, defaults={"kind": kind, "password": make_password(None), **fields}
    )
    if principal.kind != kind:
        raise Invalid.field("handle", f"{spec.handle} is already the handle of {principal.a_kind}; choose another.")
    if must_be_new and not created:
        raise Conflict("handle_taken", f"The handle {spec.handle} is taken. Choose another.")

    if principal.erased_at:  # an admin may name them again, and a file that nobody has updated may not
        is_automatic = actor.is_system or actor.is_provider
        fields |= {"name": "", "email": ""} if is_automatic else dict[str, Any](erased_at=None)
    changed = [name for name, value in fields.items() if getattr(principal, name) != value]
    before, had_any_purpose = {} if created else _access_through(principal), principal.purposes is None
    held = _named_rights(principal)
    for name in changed:
        setattr(principal, name, fields[name])
    principal.save(update_fields=changed)
    for name, wanted in lists.items():
        if set(getattr(principal, name).all()) != set(wanted):
            getattr(principal, name).set(wanted)
            changed.append(name)

    if created or changed:
        record(
            "principal.created" if created else "principal.changed",
            principal,
            actor=actor,
            changed=changed,
            **({} if created else _differences(held, _named_rights(principal))),
            roles=principal.roles,
            owner=principal.owner_id,
            capabilities=principal.capabilities,
            purposes=principal.purposes,
            acts_for_anyone=principal.acts_for_anyone,
            **{name: [each.id for each in wanted] for name, wanted in lists.items()},
        )
        for of, names in _access_through(principal, with_purposes=not had_any_purpose).items():
            if (gained := names - before.get(of, set())) and not (created and of in (Of.OWNER, Of.TEAM, Of.RIGHTS)):
                note_wider_access(of, principal, gained, actor=actor)
        if not created and "email" in changed and (sign_in_of(current_tenant()).oidc or chat_that_finds_by_email()):
            note_wider_access(Of.EMAIL, principal, actor=actor)
    if changed and not created:
        record_stops(principal)
    if not created and {"members", "owner"} & set(changed):
        jobs.enqueue(RECHECK_CARDS, principal.id)
    return Saved(principal, created, changed)


def _named_rights(principal: Principal) -> dict[str, set[str]]:
    if principal.kind == Kind.TEAM:
        return {"members": set(principal.members.values_list("handle", flat=True))}
    if principal.owner:
        users = set(principal.acts_for.values_list("handle", flat=True))
        return {"owner": {principal.owner.handle}, "capabilities": set(principal.capabilities), "acts_for": users}
    return {"roles": set(principal.roles)}


def _differences(before: dict[str, set[str]], after: dict[str, set[str]]) -> dict[str, dict[str, list[str]]]:
    return {
        "added": {name: sorted(after[name] - before[name]) for name in after if after[name] - before[name]},
        "removed": {name: sorted(before[name] - after[name]) for name in after if before[name] - after[name]},
    }


def _access_through(principal: Principal, *, with_purposes: bool = True) -> dict[AccessChange.Of, set[str]]:
    """Returns a person's roles, a team's members, or an agent's owner, rights and the people whose memory it reads."""
    if principal.kind == Kind.TEAM:
        return {Of.TEAM: set(principal.members.values_list("handle", flat=True))}
    if principal.owner:
        users = {*principal.acts_for.values_list("handle", flat=True), *[ANYONE] * principal.acts_for_anyone}
        purposes = ["any purpose"] if principal.purposes is None else [f"the purpose {p}" for p in principal.purposes]
        rights = {*(f"the capability {each}" for each in principal.capabilities), *(purposes if with_purposes else ())}
        rights |= set() if principal.writes_reviewed else {"writes that are live at once"}
        rights |= {"trials of unapproved cards"} if principal.is_staging else set()
        return {Of.OWNER: {principal.owner.handle}, Of.USERS: users, Of.RIGHTS: rights}
    return {Of.ROLES: set(principal.roles)}
