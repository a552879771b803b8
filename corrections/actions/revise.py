"""Editing and reopening a card. Either makes a new revision, which no approval covers."""

import uuid
from uuid import UUID

from django.db import transaction

from corrections.lifecycle import lock_card, take_card
from corrections.models import Card, Revision, State
from corrections.proposals import CardEdit
from corrections.queries import access_card
from corrections.revisions import (
    CARRIED_OVER,
    checked_case_ids,
    checked_changes,
    makes_author,
    start_revision,
    stored_cases,
)
from corrections.standing import Standing
from memgov.core.errors import Invalid
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope
from memgov.store.actions.scopes import ensure_own_scope
from memgov.store.models import Level, Scope
from memgov.store.queries import reader_ids
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


@transaction.atomic
def revise_card(card_id: str | UUID, edit: CardEdit, *, actor: Actor) -> Card:
    seen = access_card(card_id, actor=actor)
    Standing(seen, actor).check_revise()
    target_id = _target(seen, edit.scope, actor).id if edit.scope else seen.scope_id
    card, scopes = lock_card(seen, also=[target_id])
    standing = Standing(card, actor)
    standing.check_revise()
    standing.check_revision(edit.revision)

    old, target, given = card.current, scopes[target_id], edit.model_fields_set
    new = _following(old)
    for name in given & {"correction", "source"}:
        setattr(new, name, getattr(edit, name) or "")
    if "checked_at" in given:
        new.checked_at = edit.checked_at
    if (new.source, new.checked_at) != (old.source, old.checked_at):
        new.checked_by = actor.principal if new.source or new.checked_at else None
    if "cases" in given:
        new.cases = stored_cases(edit.cases, old.cases, actor=actor)

    moves = target.id != card.scope_id
    if moves and "changes" not in given and old.entries:
        raise Invalid.field("scope", "A card that replaces or retires entries stays in their scope; give new changes.")
    if moves or "changes" in given:
        new.changes = checked_changes(target, edit.changes if "changes" in given else old.load_changes())
    if moves or "retire_cases" in given:
        new.retire_cases = checked_case_ids(target, edit.retire_cases if "retire_cases" in given else old.retire_cases)
    manifest_id = card.manifest_id
    if "manifest" in given:
        manifest_id = access_manifest(edit.manifest, actor=actor)[0].id if edit.manifest else None

    unchanged = all(getattr(new, name) == getattr(old, name) for name in CARRIED_OVER)
    if unchanged and not moves and manifest_id == card.manifest_id and card.state != State.STALE:
        return card
    if makes_author(old, new, actor=actor) or (moves and not _narrows(card.scope, target)):
        card.authors = sorted({*card.authors, actor.id, actor.user_id or actor.id})
    card.scope, card.manifest_id = target, manifest_id
    start_revision(card, new, "card.revised", actor=actor)
    return card


@transaction.atomic
def reopen_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    card, standing = take_card(card_id, actor=actor)
    standing.check_reopen()
    standing.check_revision(revision)
    new = _following(card.current)
    if card.rollback_receipt:
        # The rollback put the old content back under new version numbers, and used up the cases' ids.
        restored = {each["entry"]: each["after"] for each in card.rollback_receipt.versions}
        new.changes = [each | {"version": restored[each["entry"]]} if "entry" in each else each for each in new.changes]
        new.cases = [case | {"id": str(uuid.uuid4())} for case in new.cases]
    start_revision(card, new, "card.reopened", actor=actor)
    return card


def _following(revision: Revision) -> Revision:
    return Revision(number=revision.number + 1, **{name: getattr(revision, name) for name in CARRIED_OVER})


def _target(card: Card, address: str, actor: Actor) -> Scope:
    """A scope that the editor reads. A governed card may also go back to where it came from."""
    if card.scope.is_governed:
        for origin in filter(None, (card.proposer, card.proposed_for)):
            level = Level.AGENT if origin.kind == Principal.Kind.AGENT else Level.USER
            if address == f"{level}/{origin.handle}":
                return ensure_own_scope(origin, actor=actor)
    return access_scope(address, actor=actor)


def _narrows(old: Scope, new: Scope) -> bool:
    return new.reach < old.reach or (new.reach == old.reach and reader_ids(new) <= reader_ids(old))
