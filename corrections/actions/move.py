"""Moves an entry to another scope. The original is retired only once the copy is live."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction

from corrections.actions.entries import restore_version
from corrections.actions.revise import revise_card
from corrections.actions.write import Written, write_entry
from corrections.cards import lifecycle
from corrections.cards.proposals import CardEdit, Evidence
from corrections.models import UNDECIDED, Move, State, Verb
from corrections.upkeep.edits import destinations, evidence_of_review
from memgov.core import jobs
from memgov.core.errors import Conflict, Invalid
from memgov.core.inputs import parse
from memgov.core.tenant import in_tenant
from memgov.gateway.index import index_of
from memgov.gateway.visibility import access_scope, may_read
from memgov.store.actions.scopes import lock_scopes
from memgov.store.content import Add, Retire, content_of, dump_changes
from memgov.store.indexing import embed_now
from memgov.store.kinds import RECORDS
from memgov.store.models import Entry, Level, Scope
from memgov.tenancy.actor import Actor


@transaction.atomic
def move_entry(
    entry: Entry,
    address: str,
    *,
    kind: str | None = None,
    with_section: bool | None = None,
    with_main_only: bool | None = None,
    actor: Actor,
) -> Written:
    """Moves an entry that the actor owns. Returns the copy, or the card that proposes it.

    If their card for that move is still waiting, it is brought up to date and keeps its evidence.
    """
    target = access_scope(address, actor=actor)
    if target not in destinations(entry.scope, actor=actor):
        raise Invalid.field("scope", f"An entry of {entry.scope} cannot move there. Choose another scope.")
    if entry.quarantined_at:
        raise Conflict(
            "quarantined", f"Entry {entry.id} is in quarantine, and a copy would be served. Release it first."
        )
    if kind and entry.kind in RECORDS:
        raise Invalid.field("kind", f"A {entry.kind} cannot become a {kind}.")
    content = content_of(entry) | {"action": "add", "kind": kind or entry.kind, "origin": None, "overrides": None}
    # In personal memory these two mostly come from an imported file, and its owner never chose them.
    for name, is_wanted in (("section", with_section), ("main_only", with_main_only)):
        if not (entry.scope.is_governed if is_wanted is None else is_wanted):
            del content[name]
    index_of(target)  # both embed, so they come before the locks
    embed_now(entry.text, entry.kind, target)
    lock_scopes([entry.scope_id, target.id])  # both at once, in the usual order

    origin = "somebody's own memory" if entry.scope.level == Level.USER else entry.scope
    correction = {"correction": f"Moved from {origin}."} if target.is_governed else {}
    # The source of a personal entry is private, and its owner was not shown it when they chose to move it.
    source = None if entry.scope.level == Level.USER else entry.source or None
    evidence = parse(Evidence, {"source": source, **correction})
    copy = parse(Add, content)
    written = _revise_waiting_card(entry, copy, target, actor) or write_entry(target, copy, evidence, actor=actor)
    if written.card is None:
        _retire(entry, entry.version, actor)
        return written
    if written.card.state not in UNDECIDED:
        raise Conflict("already_decided", f"It was not moved. {written.notice}", card=str(written.card.id))
    Move.objects.update_or_create(
        entry=entry, card=written.card, defaults={"version": entry.version, "mover": actor.principal}
    )
    return replace(written, notice=f"It stays in {entry.scope} until the card is published.")


def _revise_waiting_card(entry: Entry, copy: Add, target: Scope, actor: Actor) -> Written | None:
    waiting = Move.objects.filter(entry=entry, card__scope=target, card__proposer=actor.id, card__state__in=UNDECIDED)
    if not (move := waiting.select_related("card__current").first()):
        return None
    waiting.update(version=entry.version)
    edit = parse(CardEdit, {"revision": move.card.revision, "changes": dump_changes([copy])})
    return Written(card=revise_card(move.card_id, edit, actor=actor))


def finish_move(move_id: UUID, lease: jobs.Lease) -> None:
    """Retires the original, or restores it after a rollback, as its mover. One that was reworded is left.

    While the card waits, this only makes it stale if the original has changed.
    """
    moves = Move.objects.filter(id=move_id).select_related("entry__scope", "card", "mover")
    with in_tenant(lease.job.tenant_id):
        if seen := moves.first():
            lock_scopes([seen.entry.scope_id, seen.card.scope_id])
        move = moves.first()
        if move and move.card.state in UNDECIDED:
            if move.card.state != State.STALE and move.is_outdated:
                lifecycle.refresh_state(lifecycle.lock_card(move.card)[0], actor=Actor.process())
            return
        if move is None or not (move.mover.is_active and may_read(move.entry.scope, actor=Actor(move.mover))):
            return
        entry, actor = move.entry, Actor(move.mover)
        was_brought_back = entry.history.filter(
            version__gt=move.version, retired=True, updated_at__gte=move.card.moved_at
        ).exists()
        if move.card.state == State.PUBLISHED and not (entry.retired or move.is_outdated or was_brought_back):
            _retire(entry, entry.version, actor)
            moves.update(version=entry.version)
        elif move.card.state == State.ROLLED_BACK and entry.retired and entry.version == move.version + 1:
            with suppress(Conflict), transaction.atomic():  # its key has been taken since
                restore_version(entry.id, version=entry.version, to=move.version, evidence=Evidence(), actor=actor)
                moves.update(version=entry.version + 1)  # for a card that is reopened


def _retire(entry: Entry, version: int, actor: Actor) -> None:
    evidence = evidence_of_review(entry.scope, [Verb.MOVE]) if entry.scope.is_governed else Evidence()
    change = Retire(action="retire", entry=str(entry.id), version=version)
    write_entry(entry.scope, change, evidence, needs_cases=False, actor=actor)
