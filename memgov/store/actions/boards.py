"""Saves a board's settings. Its notes are written through `corrections`, like any entry."""

from typing import Annotated

from django.db import transaction
from pydantic import Field

from audit.actions import record
from memgov.core.errors import Conflict
from memgov.core.inputs import Input, described_as
from memgov.store.actions.scopes import lock_scope
from memgov.store.models import Grant, Level, Scope
from memgov.store.policy import Days
from memgov.store.restrictions import record_policy
from memgov.tenancy.access import Of, note_wider_access
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import named
from memgov.tenancy.specs import HANDLE_RULE, Handle

Kind = Principal.Kind


class BoardSpec(Input):
    address: Annotated[str, Field(pattern=r"^board/[a-z0-9_.-]{1,64}$"), described_as(f"{HANDLE_RULE}, after board/")]
    members: list[Handle] = []
    lifetime_days: Days | None = None


@transaction.atomic
def save_board(spec: BoardSpec, *, actor: Actor, must_be_new: bool = False) -> tuple[Scope, bool, list[str]]:
    """Creates or updates a board. Returns it, whether it is new, and the settings that changed."""
    actor.require_admin()
    lock_tenant()
    members = named(spec.members, kinds=[Kind.PERSON, Kind.TEAM, Kind.AGENT], field="members")
    nobody = Actor.process().principal  # a board has no writer or rollback owner of its own
    name = spec.address.partition("/")[2]
    board, created = Scope.objects.get_or_create(
        level=Level.BOARD, name=name, defaults={"writer": nobody, "rollback_owner": nobody}
    )
    if must_be_new and not created:
        raise Conflict("address_taken", f"The board {spec.address} exists. Edit it, or choose another name.")
    board = lock_scope(board.id)
    before = set(board.readers)
    old = {"members": sorted(each.handle for each in before), "lifetime_days": board.lifetime_days}
    new = {"members": [each.handle for each in members], "lifetime_days": spec.lifetime_days}
    changed = [setting for setting in new if new[setting] != old[setting]]
    if created or changed:
        board.lifetime_days = spec.lifetime_days
        board.save()
        board.grants.all().delete()
        Grant.objects.bulk_create(Grant(scope=board, principal=each, right=Grant.Right.READ) for each in members)
        board.move_head()
        record(
            "scope.created" if created else "scope.changed",
            board,
            actor=actor,
            scope_id=board.id,
            before=old,
            after=new,
        )
    if changed and not created:
        record_policy(board)
        for member in set(members) - before:
            note_wider_access(Of.BOARD, member, [spec.address], actor=actor)
    return board, created, changed
