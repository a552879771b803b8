from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from corrections.actions.write import Written, write_entry
from corrections.cards import lifecycle
from corrections.cards.proposals import Evidence, Reason
from memgov.core.errors import Forbidden, Invalid, NotFound
from memgov.core.inputs import parse, parse_id
from memgov.gateway.visibility import access_entry
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.marks import mark_quarantine
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Replace, content_of, without_fields
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import (
    Subjects,
    approving_people,
    hidden_fields,
    may_see,
    oversees_entry,
    scopes_rolled_back_by,
)
from memgov.store.restrictions import record_quarantine
from memgov.store.screening import masked_for
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import expand_teams


def may_quarantine(scope: Scope, *, actor: Actor) -> bool:
    return scopes_rolled_back_by(actor).filter(id=scope.id).exists()


def may_stop(entry: Entry, *, actor: Actor) -> bool:
    return oversees_entry(entry, actor) or (
        may_see(entry, actor, Subjects.ANY) and may_quarantine(entry.scope, actor=actor)
    )


@transaction.atomic
def set_quarantine(entry_id: str | UUID, on: bool, why: Reason, *, actor: Actor) -> Entry:
    """Quarantines or releases every version of an entry. It needs no approval, and holds from the next read."""
    entries = Entry.objects.select_related("scope", "writer").filter(id=parse_id(entry_id, "entry"))
    seen = entries.first()
    if seen is None:
        raise NotFound("entry")
    scope = lock_scope(seen.scope_id)
    if not may_stop(seen, actor=actor):
        access_entry(entry_id, actor=actor)
        who = "The scope's rollback owner, its approvers"
        who = "The owners of the agents that get this note," if scope.level == Level.BOARD else who
        raise Forbidden("not_rollback_owner", f"{who} and admins can do this.")
    entry = entries.get()
    if bool(entry.quarantined_at) != on:
        switch_quarantine(scope, entry, on=on, reason=masked_for(why.reason, scope), actor=actor)
        lifecycle.entries_changed(scope, [], actor=actor)
    return entry


def switch_quarantine(scope: Scope, entry: Entry, *, on: bool, reason: str, actor: Actor) -> None:
    """Marks an entry of a locked scope, and tells those who answer for it. The caller has checked the actor."""
    mark_quarantine(scope, entry, on=on, reason=reason, actor=actor)
    record_quarantine(entry)
    done = "quarantined" if on else "released"
    people = {*approving_people(scope), *expand_teams([scope.named_rollback_owner.id])}
    if scope.level == Level.BOARD:
        members = expand_teams(each.id for each in scope.readers).exclude(owner=None)
        people |= {each.owner for each in members if each.owner and may_see(entry, Actor(each), Subjects.ANY)}
    message = f"{actor.principal.handle} {done} an entry in {scope}."
    send_notice(people - {actor.principal}, message, topic=f"{done}:{entry.id}", path=entry.path, urgent=on)
    send_webhook(f"entry.{done}", entry=str(entry.id), scope=scope.address, version=entry.version)


def restore_version(entry_id: str | UUID, *, version: int, to: int, evidence: Evidence, actor: Actor) -> Written:
    """Writes an earlier version's content as the next one. In a workflow or shared scope that is a card."""
    entry = access_entry(entry_id, actor=actor)
    earlier = entry.history.filter(version=to).first()
    if earlier is None or earlier.retired:
        raise Invalid.field("to", "Must be a version of this entry at which it was live.")
    content = content_of(earlier) | {"kind": Kind(earlier.kind)} | ({"revive": True} if entry.retired else {})
    del content["origin"]  # it records what a file last said, which a restore does not alter
    hidden = hidden_fields(entry.scope, actor)
    if without_fields(earlier.data, hidden) != earlier.data or without_fields(entry.data, hidden) != entry.data:
        del content["data"]  # theirs to restore only if they see all of it
    if earlier.expires_at and earlier.expires_at <= timezone.now():  # or it would lapse again at once
        content["expires_at"] = entry.scope.default_expiry()
    change = Replace.model_construct(action="replace", entry=str(entry.id), version=version, **content)
    defaults: dict[str, Any] = {"source": earlier.source or None} | (
        {"correction": f"Restores version {to}."} if entry.scope.is_governed else {}
    )
    given = {name: value for name, value in evidence.given().items() if value}
    return write_entry(entry.scope, change, Evidence.model_construct(**(defaults | given)), actor=actor)


def rewrite_entry(entry: Entry, text: str, *, version: int, actor: Actor) -> Written:
    """Gives an entry new text, and brings it back if at that version it was retired or had expired."""
    change: dict[str, Any] = {"action": "replace", "entry": str(entry.id), "version": version, "text": text}
    change |= {"revive": True} if entry.retired else {}
    change |= {"expires_at": entry.scope.default_expiry()} if entry.is_expired else {}
    return write_entry(entry.scope, parse(Replace, change), Evidence(), actor=actor)
