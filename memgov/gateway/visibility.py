"""Fetches scopes and entries for an actor. What is hidden looks the same as what is missing."""

import re
from collections.abc import Collection
from typing import Any
from uuid import UUID

from audit.actions import record
from memgov.core.errors import Forbidden, Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.store.actions.scopes import ensure_own_scope
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import Subjects, ids_of, may_see, overseen_notes, readable_scopes, scopes_read_by
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import HANDLE_PATTERN, Mode, Principal


def unreadable(level: str = "", actor: Actor | None = None) -> Forbidden:
    fix = "An admin can add readers."
    if level in (Level.USER, Level.AGENT):
        fix = "A person's memory is their own, and an agent's is open to its owner."
    elif actor and actor.is_admin:
        fix = "The admin role reads no scope by itself. You can add readers under Scopes."
    return Forbidden("scope_forbidden", f"That scope does not exist, or you may not read it. {fix}")


def access_scope(address: str, *, actor: Actor, browsing: bool = False) -> Scope:
    """Returns a scope that the actor reads. With `browsing`, compliance may also open a person's, which is audited."""
    level, slash, name = address.partition("/")
    if not slash:
        raise Invalid.field("scope", "Must be an address such as workflow/kyc or user/asha.")
    for scope in scopes_read_by(actor, address):
        return scope
    handle, colon, project = name.partition(":")
    is_open = not colon or (re.fullmatch(HANDLE_PATTERN, project) and actor.project in ("", project))
    if is_open and (holder := _holder_of_own_scope(level, handle, actor)):
        return ensure_own_scope(holder, project=project, actor=actor)
    if browsing and level == Level.USER and actor.is_compliance:
        person = Principal.objects.filter(
            handle=handle, kind__in=[Principal.Kind.PERSON, Principal.Kind.EXTERNAL]
        ).first()
        if person and (kept := Scope.objects.filter(holder=person, name=name).first()):
            return _browse(kept, actor)
        if person and not colon:
            return _browse(ensure_own_scope(person, actor=actor), actor)
    raise unreadable(level, actor)


def access_scopes(addresses: Collection[str] | None, *, actor: Actor) -> list[Scope]:
    """Returns the scopes named, or else all that the actor reads."""
    addresses = addresses and set(addresses)
    if addresses and len(addresses) == 1:
        return [access_scope(*addresses, actor=actor)]
    readable = {scope.address: scope for scope in scopes_read_by(actor)}
    if addresses is None:
        return list(readable.values())
    scopes = [readable.get(address) or access_scope(address, actor=actor) for address in addresses]
    return sorted(scopes, key=lambda scope: scope.id)


def may_open(entry: Any, *, actor: Actor) -> bool:
    """Says whether a person may be shown an entry, or a version of one, that somebody else was served."""
    if entry.scope_id in ids_of(readable_scopes, actor) and may_see(entry, actor, Subjects.ANY):
        return True
    return entry.scope.level == Level.BOARD and overseen_notes(actor).filter(id=entry.id).exists()


def own_address(actor: Actor) -> str:
    return _for_project(f"{Level.AGENT if actor.is_agent else Level.USER}/{actor.principal.handle}", actor)


def _for_project(address: str, actor: Actor) -> str:
    return f"{address}:{actor.project}" if actor.project else address


def scope_or_own(address: str | None, *, actor: Actor, browsing: bool = False) -> Scope:
    """In a project, an agent's own address means its memory of that project, so that no note strays into another."""
    is_own = actor.is_agent and address == f"{Level.AGENT}/{actor.principal.handle}"
    return access_scope(own_address(actor) if is_own or address is None else address, actor=actor, browsing=browsing)


def scope_for_records(address: str | None, *, actor: Actor, browsing: bool = False) -> Scope:
    """Returns the scope for a record. It defaults to the user's, since an agent's is served to its other users too."""
    if address is not None or actor.user is None:
        return scope_or_own(address, actor=actor, browsing=browsing)
    if actor.mode != Mode.MAIN:
        raise Invalid.field("scope", f"A {actor.mode} token cannot use its user's scope. Name another.")
    return access_scope(_for_project(f"{Level.USER}/{actor.user.handle}", actor), actor=actor)


def may_read(scope: Scope, *, actor: Actor) -> bool:
    return bool(scopes_read_by(actor, scope.address))


def access_entry(entry_id: str | UUID, *, actor: Actor, browsing: bool = False) -> Entry:
    """Returns an entry the actor may see, even a retired one. Agents never get an expired, quarantined or cold one.

    With `browsing`, compliance may open a person's entry, and an owner a board note that their agent is served.
    """
    entry = Entry.objects.select_related("scope", "writer").filter(id=parse_id(entry_id, "entry")).first()
    if entry is None or (actor.is_agent and (entry.is_expired or entry.quarantined_at or entry.cold_at)):
        raise NotFound("entry")
    if may_read(entry.scope, actor=actor) and may_see(entry, actor, Subjects.ANY):
        return entry
    if browsing and entry.scope.level == Level.USER and actor.is_compliance and may_see(entry, actor, Subjects.ANY):
        _browse(entry.scope, actor)
        return entry
    if browsing and entry.scope.level == Level.BOARD and overseen_notes(actor).filter(id=entry.id).exists():
        return entry
    raise NotFound("entry")


def _holder_of_own_scope(level: str, name: str, actor: Actor) -> Principal | None:
    if level == Level.USER and actor.mode == Mode.MAIN:
        person = actor.principal if actor.is_person else actor.user
        return person if person and person.handle == name else None
    if level == Level.AGENT:
        if actor.is_agent:
            return actor.principal if actor.principal.handle == name else None
        return actor.principal.agents.filter(handle=name).first()
    return None


def _browse(scope: Scope, actor: Actor) -> Scope:
    record("scope.browsed", scope, actor=actor, scope_id=scope.id)
    return scope
