from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db import transaction

from audit.actions import record
from memgov.core.errors import Conflict, Forbidden, Invalid
from memgov.core.locks import lock
from memgov.core.prepared import Given, Prepared
from memgov.store.models import Grant, Level, Scope
from memgov.store.policy import LATER_SETTINGS, Policy, ReviewSchedule
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import PUBLISHER, SYSTEM, Principal
from memgov.tenancy.queries import named

Kind = Principal.Kind
MAX_PROJECTS = 500
WITH_PEOPLE = ("holder__owner", "writer", "rollback_owner")


def lock_scopes(ids: Iterable[UUID]) -> dict[UUID, Scope]:
    """Locks scopes and returns them by id. The lock also covers their entries and cases: nothing writes without it."""
    return lock(Scope.objects.select_related(*WITH_PEOPLE), ids)


_locked = Prepared(lambda: Scope.objects.filter(id=Given("id")).select_for_update(no_key=True))


def lock_scope(scope_id: UUID) -> Scope:
    return _locked(id=scope_id)[0]


@transaction.atomic
def ensure_own_scope(holder: Principal, *, project: str = "", actor: Actor) -> Scope:
    """Returns a person's or an agent's own scope, or theirs for one project, creating it on first use."""
    level = Level.AGENT if holder.kind == Kind.AGENT else Level.USER
    scope, created = Scope.objects.get_or_create(
        holder=holder,
        level=level,
        name=f"{holder.handle}:{project}" if project else holder.handle,
        defaults={"main_only": level == Level.USER},
    )
    if created and project and Scope.objects.filter(holder=holder).count() > MAX_PROJECTS:
        raise Conflict(
            "too_many_projects", f"{holder.handle} has memory for {MAX_PROJECTS} projects, which is the limit."
        )
    if created:
        record("scope.created", scope, actor=actor, scope_id=scope.id)
    return scope


def store_policy(scope: Scope, policy: Policy) -> None:
    """Saves a new or locked scope with this policy, and moves its head."""
    people, policy = [Kind.PERSON, Kind.TEAM], LATER_SETTINGS | policy
    if policy["writer"] == SYSTEM:
        raise Invalid.field("writer", f"Must be a person, a team or {PUBLISHER}.")
    (scope.writer,) = named([policy["writer"]], kinds=[*people, Kind.PROCESS], field="writer")
    (scope.rollback_owner,) = named([policy["rollback_owner"]], kinds=people, field="rollback_owner")
    grants = {
        Grant.Right.APPROVE: named(policy["approvers"], kinds=people, field="approvers"),
        Grant.Right.ON_CALL: named(policy["on_call"], kinds=people, field="on_call"),
        Grant.Right.READ: named(policy["readers"], kinds=[*people, Kind.AGENT], field="readers"),
    }
    for handles in policy["restricted"].values():
        named(handles, kinds=[*people, Kind.AGENT], field="restricted")
    for name in ("quorum", "self_approval", "require", "main_only", "contacts", "replay", "schema", "restricted"):
        setattr(scope, name, policy[name])
    for name in LATER_SETTINGS.keys() - {"on_call"}:
        setattr(scope, name, policy[name])
    _set_review_schedule(scope, policy)
    scope.save()
    scope.grants.all().delete()
    Grant.objects.bulk_create(
        Grant(scope=scope, principal=principal, right=right) for right in grants for principal in grants[right]
    )
    scope.move_head()


@transaction.atomic
def set_own_review_schedule(scope: Scope, review_schedule: ReviewSchedule, *, actor: Actor) -> None:
    """Changes the review schedule of a user or agent scope, which only its keeper may do."""
    scope = lock_scope(scope.id)
    if not scope.holder_id or scope.keeper.id != actor.id:
        raise Forbidden("not_owner", "Only the person who keeps this memory changes how it is reviewed.")
    before, after = {name: getattr(scope, name) for name in ReviewSchedule.model_fields}, review_schedule.model_dump()
    if before != after:
        _set_review_schedule(scope, after)
        scope.save()
        scope.move_head()
        record("scope.changed", scope, actor=actor, scope_id=scope.id, before=before, after=after)


def _set_review_schedule(scope: Scope, review_schedule: Policy) -> None:
    """Sets the schedule. A shorter interval brings the next review forward; a longer one starts after that review."""
    if scope.review_at and review_schedule["review_days"] < scope.review_days:
        scope.review_at -= timedelta(days=scope.review_days - review_schedule["review_days"])
    for name in ReviewSchedule.model_fields:
        setattr(scope, name, review_schedule[name])
