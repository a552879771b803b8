"""Lets an owner keep or edit one entry, inside a review or not, and lets a reader flag one as wrong."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction

from corrections.actions.move import move_entry
from corrections.actions.propose import Proposed, propose_card
from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence, Proposal, Reason
from corrections.models import Verb
from corrections.upkeep.edits import OwnerEdit, changes_for, evidence_of_review, owned_entry
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import Number, parse
from memgov.gateway.visibility import access_entry
from memgov.notify.inbox import clear_notices, send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.marks import clear_flags, mark_flagged, mark_kept
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Change, dump_changes
from memgov.store.models import Entry, Flag, Scope
from memgov.store.queries import Subjects, may_see, owners_of
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor

FLAGGED = "flagged:"


class Objection(Reason):
    version: Number | None = None  # the one that the reader was served


@transaction.atomic
def flag_entry(entry_id: str | UUID, why: Objection, *, actor: Actor) -> Flag:
    """Flags an entry as wrong and tells its owners. Any reader may, and the entry is still served, marked."""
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
        owners = {each for each in owners_of(scope) if may_see(entry, Actor(each), Subjects.ANY)}
        send_notice(owners - {actor.principal}, message, topic=f"{FLAGGED}{entry.id}", path=entry.path)
        send_webhook("entry.flagged", entry=str(entry.id), scope=scope.address, version=entry.version)
    return flag


@transaction.atomic
def keep_entry(entry_id: str, *, version: int, seen_at: datetime | None = None, actor: Actor) -> Entry:
    """Records that its owner still trusts an entry, which moves its review date and clears its flags."""
    scope = lock_scope(owned_entry(entry_id, version, actor=actor).scope_id)
    entry = owned_entry(entry_id, version, seen_at=seen_at, actor=actor)
    mark_kept(scope, [entry], until=scope.next_review(), actor=actor)
    if entry.flagged_at:
        clear_flags(scope, entry)
        clear_notices(entry.path, topic_prefix=FLAGGED)
    return entry


@transaction.atomic
def edit_own_entry(tending: OwnerEdit, *, actor: Actor) -> list[Written]:
    """Applies an owner's edit: at once in a person's or an agent's scope, and by card in any other."""
    if tending.verb == Verb.KEEP:
        return [Written(entry=keep_entry(tending.entry, version=tending.version, seen_at=tending.seen_at, actor=actor))]
    entry = owned_entry(tending.entry, tending.version, actor=actor)
    if tending.verb == Verb.MOVE:
        choices = tending.model_dump(include={"kind", "with_section", "with_main_only"})
        return [move_entry(entry, tending.scope or "", **choices, actor=actor)]
    scope, changes = entry.scope, changes_for(tending, entry, actor=actor)
    if scope.is_governed:
        proposed = propose_tidying(scope, [(verb, change) for verb, _, change in changes], actor=actor)
        return [Written(card=proposed.card, notice=proposed.notice)]
    # Of a merge's two writes, the second is made under the lock that the first took.
    return [
        write_entry(scope, change, Evidence(), embed=n == 0, actor=actor) for n, (_, _, change) in enumerate(changes)
    ]


def propose_tidying(
    scope: Scope,
    changes: Sequence[tuple[Verb, Change]],
    *,
    source: str | None = None,
    helpers: Collection[UUID] = (),
    actor: Actor,
) -> Proposed:
    verbs = [verb for verb, _ in changes]
    fields = {"scope": scope.address, "changes": dump_changes([change for _, change in changes])}
    proposal = parse(Proposal, fields | evidence_of_review(scope, verbs, source).given())
    return propose_card(proposal, needs_cases=Verb.EDIT in verbs, helpers=helpers, actor=actor)
