"""Changes a scope's policy. It is in this app because the scope's undecided cards must be checked again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db import transaction

from audit.actions import record
from corrections.cards import lifecycle
from corrections.models import State
from memgov.core import jobs
from memgov.core.errors import Conflict, Invalid
from memgov.notify.inbox import send_notice
from memgov.store.actions.scopes import lock_scope, store_policy
from memgov.store.models import Scope
from memgov.store.policy import Policy, ScopeSpec, is_laxer, policy_of, policy_snapshot, weakenings
from memgov.store.queries import approving_people
from memgov.store.restrictions import record_policy, record_tenant
from memgov.tenancy.access import Of, ask_second_person, needs_second_person, note_wider_access
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import compliance_officers, current_tenant


@dataclass(frozen=True)
class SavedScope:
    scope: Scope
    created: bool
    changed: list[str]
    weakened: list[str]
    is_waiting: bool = False  # the approvers stay as they were until a second person agrees


@transaction.atomic
def save_scope(spec: ScopeSpec, *, actor: Actor, must_be_new: bool = False) -> SavedScope:
    actor.require_admin()
    lock_tenant()
    level, _, name = spec.address.partition("/")
    new = spec.policy()
    existing = Scope.objects.filter(level=level, name=name).first()
    was_on_call = {each.handle for each in existing.on_call} if existing else set()
    if actor.handles & set(spec.on_call) and actor.handles.isdisjoint(was_on_call) and needs_second_person(actor):
        raise Invalid.field("on_call", "You could then publish alone, so another admin or the fleet file must do this.")
    if existing is None:
        return _create(Scope(level=level, name=name), new, actor=actor)
    if must_be_new:
        raise Conflict("address_taken", f"The scope {spec.address} exists. Edit it, or choose another name.")

    scope = lock_scope(existing.id)
    old, old_approvers = policy_of(scope), approving_people(scope)
    joins = actor.principal not in old_approvers and not actor.handles.isdisjoint(new["approvers"])
    if is_waiting := joins and needs_second_person(actor):
        ask_second_person(Of.APPROVERS, actor.principal, [scope.address, *new["approvers"]], actor=actor)
        new["approvers"] = old["approvers"]
    return replace(change_policy(scope, new, actor=actor), is_waiting=is_waiting)


def _create(scope: Scope, policy: Policy, *, actor: Actor) -> SavedScope:
    others = [each for each in policy["approvers"] if each not in actor.handles]
    if is_waiting := others != policy["approvers"] and needs_second_person(actor):
        ask_second_person(Of.APPROVERS, actor.principal, [scope.address, *policy["approvers"]], actor=actor)
        policy["approvers"] = others
    store_policy(scope, policy)
    record("scope.created", scope, actor=actor, scope_id=scope.id, policy=policy_snapshot(policy))
    note_wider_access(Of.SCOPE, actor.principal, [scope.address], actor=actor)
    return SavedScope(scope, True, [], [], is_waiting)


def change_policy(scope: Scope, new: Policy, *, actor: Actor) -> SavedScope:
    """Gives a locked scope a new policy. The caller has checked that the actor may."""
    old, old_approvers, tenant = policy_of(scope), approving_people(scope), current_tenant()
    changed = [setting for setting in new if new[setting] != old[setting]]
    if not changed:
        return SavedScope(scope, False, [], [])
    store_policy(scope, new)
    weakened = weakenings(old, new, tenant_contacts=tenant.contacts)
    record(
        "scope.weakened" if weakened else "scope.changed",
        scope,
        actor=actor,
        scope_id=scope.id,
        before={setting: policy_snapshot(old)[setting] for setting in changed},
        after={setting: policy_snapshot(new)[setting] for setting in changed},
    )
    if weakened:
        who = "A fleet file" if actor.is_system else actor.principal.handle
        send_notice(
            {*old_approvers, *approving_people(scope), *compliance_officers()},
            f"{who} weakened the policy of {scope}: {'; '.join(weakened)}.",
            topic=f"weakened:{scope.stamp}",
            urgent=True,
        )
    lifecycle.policy_changed(scope, actor=actor)
    record_policy(scope)
    return SavedScope(scope, False, changed, weakened)


@transaction.atomic
def set_tenant_contacts(contacts: str, *, allowed: Sequence[str] | None = None, actor: Actor) -> bool:
    """Sets the rule for emails and phone numbers in scopes with none of their own. Returns whether it changed."""
    actor.require_admin()
    tenant = lock_tenant()
    was, tenant.contacts = tenant.contacts, contacts
    listed, tenant.allowed_contacts = (
        tenant.allowed_contacts,
        sorted(set(tenant.allowed_contacts if allowed is None else allowed)),
    )
    if (was, listed) == (contacts, tenant.allowed_contacts):
        return False
    tenant.save()
    counted = {"allowed_contacts": len(tenant.allowed_contacts)} if listed != tenant.allowed_contacts else {}
    record("tenant.changed", None, actor=actor, before={"contacts": was}, after={"contacts": contacts, **counted})
    record_tenant()
    if is_laxer(contacts, was):
        following = Scope.objects.filter(holder=None, is_active=True, contacts="")
        message = f"The tenant's rule for emails and phone numbers is now to {contacts} them."
        people = [person for scope in following for person in approving_people(scope)]
        send_notice(people, message, topic=f"contacts:{contacts}", urgent=True)
    return True


@transaction.atomic
def set_scope_active(scope: Scope, active: bool, *, actor: Actor) -> None:
    """Deactivates or reactivates a scope. A deactivated one keeps its entries and cards, and is hidden from all."""
    actor.require_admin()
    scope = lock_scope(scope.id)
    if scope.is_active == active:
        return
    scope.is_active = active
    scope.save(update_fields=["is_active"])
    scope.move_head()
    record("scope.reactivated" if active else "scope.deactivated", scope, actor=actor, scope_id=scope.id)
    record_policy(scope)
    if active:
        for card in scope.cards.filter(state=State.APPROVED):  # their jobs did nothing while it was off
            jobs.enqueue(lifecycle.DECIDE, card.id, lane=scope.id)
        lifecycle.policy_changed(scope, actor=actor)
