"""An owner's care of one entry, inside a review or out of one, and a reader's word that one is wrong."""

from uuid import UUID

from django.db import transaction

from corrections.actions.move import move_entry
from corrections.actions.write import Written, write_entry
from corrections.models import Verb
from corrections.proposals import Evidence, Reason
from corrections.upkeep.tending import Tending, changes_for, owned_entry
from corrections.upkeep.wording import evidence_of_review
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import Number
from memgov.gateway.visibility import access_entry
from memgov.notify.inbox import settle_notices, tell
from memgov.notify.webhooks import announce
from memgov.store.actions.marks import clear_flags, mark_flagged, mark_kept
from memgov.store.actions.scopes import lock_scope
from memgov.store.models import Entry, Flag
from memgov.store.queries import owners_of
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor

FLAGGED = "flagged:"


class Objection(Reason):
    version: Number | None = None  # the one that the reader was served


@transaction.atomic
def flag_entry(entry_id: str | UUID, why: Objection, *, actor: Actor) -> Flag:
    """Any reader may. The entry is still served, marked, and its owners are told."""
    scope = lock_scope(access_entry(entry_id, actor=actor).scope_id)
    entry = access_entry(entry_id, actor=actor)
    if entry.retired or entry.is_expired:
        raise NotFound("live entry")
    if why.version not in (None, entry.version):
        detail = f"Entry {entry.id} is at version {entry.version}, not {why.version}. See whether it is still wrong."
        raise Conflict("version_conflict", detail, entry=str(entry.id), version=entry.version)
    flag, is_new = mark_flagged(scope, entry, reason=screened(why, scope).reason, actor=actor)
    if is_new:
        message = f"{actor.principal} flagged an entry in {scope} as wrong."
        tell(set(owners_of(scope)) - {actor.principal}, message, topic=f"{FLAGGED}{entry.id}", path=entry.path)
        announce("entry.flagged", entry=str(entry.id), scope=scope.address, version=entry.version)
    return flag


@transaction.atomic
def keep_entry(entry_id: str, *, version: int, actor: Actor) -> Entry:
    """Its owner holds that it is right: that moves its review date and answers its flags, with no new version."""
    scope = lock_scope(owned_entry(entry_id, version, actor=actor).scope_id)
    entry = owned_entry(entry_id, version, actor=actor)
    mark_kept(scope, [entry], until=scope.next_review(), actor=actor)
    if entry.flagged_at:
        clear_flags(scope, entry)
        settle_notices(entry.path, topic_prefix=FLAGGED)
    return entry


@transaction.atomic
def tend_entry(tending: Tending, *, actor: Actor) -> list[Written]:
    """At once in a person's or an agent's scope, and by card in any other."""
    if tending.verb == Verb.KEEP:
        return [Written(entry=keep_entry(tending.entry, version=tending.version, actor=actor))]
    entry = owned_entry(tending.entry, tending.version, actor=actor)
    if tending.verb == Verb.MOVE:
        return [move_entry(entry, tending.scope or "", actor=actor)]
    is_tidying = entry.scope.is_governed and tending.verb != Verb.EDIT
    evidence = evidence_of_review(entry.scope, [tending.verb]) if is_tidying else Evidence()
    return [
        write_entry(entry.scope, change, evidence, needs_cases=not is_tidying, actor=actor)
        for _, _, change in changes_for(tending, entry, actor=actor)
    ]
