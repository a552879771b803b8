"""Edits or reopens a card, and decides who counts as its author. Each new revision needs new approvals."""

import json
import uuid
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import transaction

from corrections.cards.lifecycle import is_baseline, lock_card
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import CardEdit
from corrections.cards.revisions import (
    CARRIED_OVER,
    attribute_source,
    check_changes,
    checked_case_ids,
    draft_of,
    following,
    inherit_from_origins,
    initial_comparison,
    present_approvers,
    start_revision,
    stored_cases,
    stored_changes,
    with_triples_following,
)
from corrections.checks import conflicts
from corrections.comparison.exact import names_in, rivals_of
from corrections.comparison.neighbours import STATES_OLD_VALUE
from corrections.comparison.values import Value, values_in
from corrections.models import Card, Revision, State
from corrections.queries import access_card
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import Input, parse
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope, may_read, unreadable
from memgov.store import setup
from memgov.store.actions.scopes import ensure_own_scope
from memgov.store.conditions import Applies, in_words, is_narrower
from memgov.store.content import DEFAULTS, Add, Change, Replace, Retire, dump_changes, edits_in
from memgov.store.models import Level, Scope
from memgov.store.queries import reader_ids, versions_at
from memgov.store.rules import check_data_is_seen
from memgov.store.screening import screened
from memgov.store.sentences import triple_after
from memgov.store.sessions.access import access_session, own_sessions
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


@transaction.atomic
def revise_card(card_id: str | UUID, edit: CardEdit, *, actor: Actor) -> Card:
    seen = conflicts.refresh_comparison(access_card(card_id, actor=actor))
    _check_may_revise(seen, edit.revision, actor)
    old, target = seen.current, _target_scope(seen, edit, actor)
    moves = target.id != seen.scope_id
    if moves:
        edit = _with_carried_fields(old, edit)
    edit = screened(edit, target)
    if edit.changes:
        edit = edit.model_copy(update={"changes": with_triples_following(edit.changes, old.changes)})
    given, new = edit.model_fields_set, _edited(old, edit, actor)
    comparison = initial_comparison(target, new.changes) if moves or new.changes != old.changes else old.comparison

    card, scopes = lock_card(seen, also=[target.id])
    _check_may_revise(card, edit.revision, actor)
    target = scopes[target.id]
    if "changes" in given:
        check_data_is_seen(target, edit.changes, actor=actor)
        check_changes(target, edit.changes, actor=actor)
    if "retire_cases" in given:
        new.retire_cases = checked_case_ids(target, edit.retire_cases, known=[] if moves else old.retire_cases)
    manifest_id = card.manifest_id
    if "manifest" in given:
        manifest_id = access_manifest(edit.manifest, actor=actor)[0].id if edit.manifest else None
    if "session" in given:  # it changes where the card shows and not what it says, so approvals stand
        mine = set(own_sessions(actor).filter(id__in=card.sessions).values_list("id", flat=True))
        named = [access_session(edit.session, actor=actor).id] if edit.session is not None else []
        card.sessions = [each for each in card.sessions if each not in mine] + named
        card.save()
        inherit_from_origins(card, named, None)

    unchanged = (
        not moves and manifest_id == card.manifest_id and all(getattr(new, n) == getattr(old, n) for n in CARRIED_OVER)
    )
    if unchanged and card.state != State.STALE and not card.sent_back:
        return card
    if makes_author(old, new, may_drop=bool(card.arrival), actor=actor) or (moves and not narrows(card.scope, target)):
        card.authors = sorted({*card.authors, actor.id, actor.user_id or actor.id})
    if moves:
        card.first_approvers = present_approvers(target)
        new.needs_cases = new.needs_cases or not is_baseline(card, target)
    card.scope, card.manifest_id = target, manifest_id
    inherit_from_origins(card, [], manifest_id)
    start_revision(card, new, "card.revised", actor=actor, comparison=comparison)
    return card


def drop_changes(card_id: str | UUID, numbers: Collection[int], *, revision: int, actor: Actor) -> Card:
    """Takes changes out of a card, by their positions from 0."""
    card = access_card(card_id, actor=actor)
    _check_may_revise(card, revision, actor)
    changes = card.current.changes
    if not numbers or not set(numbers) <= set(range(len(changes))):
        raise Invalid.field("changes", "Choose which of the card's changes to drop.")
    kept = [change for number, change in enumerate(changes) if number not in numbers]
    return revise_card(card_id, parse(CardEdit, {"revision": revision, "changes": kept}), actor=actor)


def supersede_entry(card_id: str | UUID, entry_id: str, *, revision: int, actor: Actor) -> Card:
    """Resolves a conflict in the card's favour: its text replaces the entry, or else it retires the entry too."""
    card = conflicts.refresh_comparison(access_card(card_id, actor=actor))
    _check_may_revise(card, revision, actor)
    in_scope = (each for each in card.current.comparison.related if each["scope"] == str(card.scope_id))
    related = next((each for each in in_scope if each["entry"] == entry_id), None)
    if related is None:
        raise NotFound("related entry in the card's scope")
    changes, named = list(card.current.changes), {"entry": entry_id, "version": related["version"]}
    stored = card.scope.entries.only("subject", "applies", "text", "triple").get(id=entry_id)
    if changes[related["change"]]["action"] == "add" and changes[related["change"]].get("subject") == stored.subject:
        # A default, such as the kind `fact`, is nobody's choice, so there the entry keeps what it has.
        given = changes[related["change"]].items()
        content = {name: value for name, value in given if value not in (None, DEFAULTS.get(name))}
        if stored.applies:  # the card's condition takes the entry's place, even where the card has none
            content = {"applies": None, "overrides": None} | content
        if stored.triple and not triple_after(stored.triple, stored.text, content["text"], setup.ontology()):
            content = {"triple": None} | content  # the card's sentence no longer says what the graph drew
        changes[related["change"]] = content | named | {"action": "replace"}
    else:
        changes.append(named | {"action": "retire"})
    return revise_card(card_id, parse(CardEdit, {"revision": revision, "changes": changes}), actor=actor)


def narrow_card(card_id: str | UUID, applies: Any, *, revision: int, actor: Actor) -> Card:
    """Limits a card to some places. A change to an entry becomes an exception there, and the entry stays elsewhere."""
    card = access_card(card_id, actor=actor)
    _check_may_revise(card, revision, actor)
    condition = parse(_Narrowing, {"applies": applies}).applies
    if not (condition and card.current.changes) or any(each["action"] == "retire" for each in card.current.changes):
        raise Invalid.field("applies", "Name a place, for a card that adds or rewords entries and retires none.")
    earlier = versions_at((each["entry"], each["version"]) for each in card.current.changes if "entry" in each)
    changes = []
    for change in card.current.changes:
        old = earlier[change["entry"], change["version"]] if "entry" in change else None
        had = change.get("applies", old and old.applies)
        if not is_narrower(narrowed := (had or {}) | condition, had):
            raise Invalid.field("applies", f"The card is already only for {in_words(had)}. Name a part of that.")
        stays_elsewhere = old and had == old.applies
        changes.append((_as_exception(change, old) if stays_elsewhere else change) | {"applies": narrowed})
    edit = {"revision": revision, "changes": changes, "retire_cases": []}
    return revise_card(card_id, parse(CardEdit, edit), actor=actor)


class _Narrowing(Input):
    applies: Applies


def _as_exception(change: dict[str, Any], old: Any) -> dict[str, Any]:
    """Returns the addition that says, as an exception to an entry, what a change to that entry says."""
    names = ("kind", "text", "section", "tags", "data", "pinned", "uncertain", "main_only", "subject", "purpose")
    kept = {name: getattr(old, name) for name in names} | {"expires_at": old.expires_at and old.expires_at.isoformat()}
    given = {name: value for name, value in change.items() if name not in ("entry", "version", "revive", "key")}
    return kept | given | {"action": "add", "overrides": change["entry"]}


def make_exception(card_id: str | UUID, entry_id: str, *, revision: int, actor: Actor) -> Card:
    """Resolves a conflict with a more general entry, by making the card's entry override it where it applies."""
    card = conflicts.refresh_comparison(access_card(card_id, actor=actor))
    _check_may_revise(card, revision, actor)
    related = next((each for each in card.current.comparison.related if each["entry"] == entry_id), None)
    if related is None:
        raise NotFound("related entry in the card's scope")
    changes = [
        each | {"overrides": entry_id} if n == related["change"] else each
        for n, each in enumerate(card.current.changes)
    ]
    return revise_card(card_id, parse(CardEdit, {"revision": revision, "changes": changes}), actor=actor)


def carry_value_to_entry(card_id: str | UUID, entry_id: str, *, revision: int, actor: Actor) -> Card:
    """Makes the card also replace an entry that still states the value which it changes, with the new value."""
    card = conflicts.refresh_comparison(access_card(card_id, actor=actor))
    _check_may_revise(card, revision, actor)
    in_scope = (each for each in card.current.comparison.related if each["scope"] == str(card.scope_id))
    found = (carried_change(card.current, each) for each in in_scope if each["entry"] == entry_id)
    if (change := next(filter(None, found), None)) is None:
        raise Invalid("invalid", "The new value cannot be put into that entry automatically. Edit the card instead.")
    edit = {"revision": revision, "changes": [*card.current.changes, change]}
    return revise_card(card_id, parse(CardEdit, edit), actor=actor)


def carried_change(revision: Revision, related: conflicts.Related) -> dict[str, Any] | None:
    """Returns the change that gives a related entry the revision's new value, if it is plain what that would be."""
    change = revision.changes[related["change"]]
    if related["reason"] != STATES_OLD_VALUE or not {"entry", "text"} <= set(change):
        return None
    named = [(each["entry"], each["version"]) for each in (change, related)]
    history = versions_at(named)
    old, stored = (history[each] for each in named)
    text = _with_values_swapped(stored.text, old.text, change["text"])
    if text == stored.text or stored.triple or stored.subject:
        return None
    return {"action": "replace", "entry": related["entry"], "version": related["version"], "text": text}


def _with_values_swapped(text: str, old: str, new: str) -> str:
    def stated(words: str) -> list[Value]:
        found = [*(each for each in values_in(words) if not each.is_implied), *names_in(words)]
        return sorted(found, key=lambda each: each.start)

    before, after = stated(old), stated(new)
    lost, gained = [each for each in before if not each.is_in(after)], [e for e in after if not e.is_in(before)]
    rivals = [rivals_of(each, before, after) for each in lost]
    if len(lost) == len(gained) and all(map(Value.competes_with, lost, gained)):
        rivals = [[each] for each in gained]
    for value in reversed(stated(text)):
        options = {rival.text for was, its in zip(lost, rivals, strict=True) if was.equals(value) for rival in its}
        if len(options) == 1:
            words = options.pop()
            if value.unit and "-" in value.text and " " not in value.text:  # as in "a thirty-day guarantee"
                words = words.replace(" ", "-").removesuffix("s")
            text = text[: value.start] + words + text[value.start + len(value.text) :]
    return text


@transaction.atomic
def reopen_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    seen = access_card(card_id, actor=actor)
    comparison = initial_comparison(seen.scope, seen.current.changes)
    card, _ = lock_card(seen)
    permissions = CardPermissions(card, actor)
    permissions.check_reopen()
    permissions.check_revision(revision)
    CardPermissions(seen, actor).check_revision(revision)
    new = following(card.current)
    if card.rollback_receipt:
        # The rollback put the old content back under new version numbers, and used up the cases' ids.
        restored = card.restored
        new.changes = [each | {"version": restored[each["entry"]]} if "entry" in each else each for each in new.changes]
        new.cases = [case | {"id": str(uuid.uuid4())} for case in new.cases]
    start_revision(card, new, "card.reopened", actor=actor, comparison=comparison)
    return card


def origins_of(card: Card) -> dict[str, Principal]:
    """Returns the card's proposers by their own scope's address: the only user or agent scopes it may move to."""
    people = [each for each in (card.proposed_for, card.proposer) if each and not each.is_external]
    return {
        f"{Level.AGENT if each.kind == Principal.Kind.AGENT else Level.USER}/{each.handle}": each for each in people
    }


def _check_may_revise(card: Card, revision: int, actor: Actor) -> None:
    permissions = CardPermissions(card, actor)
    permissions.check_revise()
    permissions.check_revision(revision)


def _target_scope(card: Card, edit: CardEdit, actor: Actor) -> Scope:
    if edit.scope in ("", card.scope.address):
        return card.scope
    origin = origins_of(card).get(edit.scope)
    scope = ensure_own_scope(origin, actor=actor) if origin else access_scope(edit.scope, actor=actor)
    if not (origin or scope.is_governed):
        raise Invalid.field("scope", "A card moves to a workflow or shared scope, or to its own proposer's.")
    # Someone who cannot read the scope hands the card over as it is. Checking their changes would reveal its entries.
    if not may_read(scope, actor=actor) and (
        edit.model_fields_set - {"revision", "scope"} or not card.scope.is_governed
    ):
        raise unreadable()
    return scope


def _with_carried_fields(old: Revision, edit: CardEdit) -> CardEdit:
    """Fills the edit with all of the old revision, so that a move checks it all under the new scope's policy."""
    if (old.entries and "changes" not in edit.model_fields_set) or (
        old.retire_cases and "retire_cases" not in edit.model_fields_set
    ):
        raise Invalid.field("scope", "A card that names entries or golden cases stays in their scope.")
    carried = {
        "correction": old.correction,
        "source": old.source,
        "changes": old.changes,
        "cases": [draft_of(case) for case in old.cases],
        "retire_cases": [],
    }
    return parse(CardEdit, carried | edit.model_dump(exclude_unset=True))


def _edited(old: Revision, edit: CardEdit, actor: Actor) -> Revision:
    new, given = following(old), edit.model_fields_set
    for name in given & {"correction", "source"}:
        setattr(new, name, getattr(edit, name) or "")
    for name in given & {"checked_at", "publish_at"}:
        setattr(new, name, getattr(edit, name))
    attribute_source(old, new, actor.principal, gives_date="checked_at" in given)
    if "cases" in given:
        new.cases = stored_cases(edit.cases, old.cases, actor=actor)
    if "changes" in given:
        new.changes = stored_changes(edit.changes)
        new.needs_cases = old.needs_cases or not only_drops(old, new)
    return new


def makes_author(old: Revision, new: Revision, *, may_drop: bool, actor: Actor) -> bool:
    """Returns whether the edit makes the actor an author: it changes the proposed text or removes a case.

    Rewording a case of one's own does not count. Nor does dropping lines from an import, if `may_drop`.
    """
    kept = {case["id"] for case in new.cases}
    return (
        not (_proposes_the_same(old, new) or (may_drop and only_drops(old, new)))
        or (old.is_early and (new.publish_at is None or new.publish_at < (old.publish_at or new.publish_at)))
        or len(new.cases) < len(old.cases)
        or any(case["id"] not in kept and case["author"] != str(actor.id) for case in old.cases)
        or not set(new.retire_cases) <= set(old.retire_cases)
    )


def only_drops(old: Revision, new: Revision) -> bool:
    had = {json.dumps(change, sort_keys=True) for change in old.changes}
    return all(json.dumps(change, sort_keys=True) in had for change in new.changes)


def narrows(old: Scope, new: Scope) -> bool:
    return new.reach < old.reach or (new.reach == old.reach and reader_ids(new) <= reader_ids(old))


def _proposes_the_same(old: Revision, new: Revision) -> bool:
    """Returns whether the edit at most resolves conflicts, by replacing or retiring related entries.

    Carrying the card's value to a conflicting entry is such an edit. A merely similar entry may be another rule.
    """
    pointed_out = {each["entry"] for each in old.comparison.related}
    conflicting = {each["entry"] for each in old.comparison.related if each["relation"] != "similar"}
    before, after = old.load_changes(), new.load_changes()
    extra = after[len(before) :]
    return (
        len(after) >= len(before)
        and all(_is_same_change(*pair, pointed_out, conflicting) for pair in zip(before, after, strict=False))
        and all((isinstance(each, Retire) and each.entry in conflicting) or _carries_value(old, each) for each in extra)
    )


def _carries_value(old: Revision, change: Change) -> bool:
    if not isinstance(change, Replace):
        return False
    named = (each for each in old.comparison.related if each["entry"] == change.entry)
    carried = (carried_change(old, each) for each in named if each["relation"] == "conflict")
    return any(each and edits_in(change) == {"text": each["text"]} for each in carried)


def _is_same_change(before: Change, after: Change, pointed_out: set[str], conflicting: set[str]) -> bool:
    if isinstance(before, Add) and isinstance(after, Replace) and after.entry in pointed_out:
        return after.text == before.text and all(
            value == getattr(before, name) for name, value in edits_in(after).items()
        )
    if isinstance(before, Replace) and isinstance(after, Add) and after.overrides == before.entry:
        old = versions_at([(before.entry, before.version)])[before.entry, before.version]
        exception = _as_exception(dump_changes([before])[0], old) | {
            "applies": edits_in(before).get("applies", old.applies)
        }
        before = parse(Add, exception)
    if isinstance(before, Add | Replace) and isinstance(after, Add | Replace):  # narrowing a card is a reviewer's job
        if isinstance(before, Replace) and after.applies:
            old = versions_at([(before.entry, before.version)])[before.entry, before.version]
            if edits_in(before).get("applies", old.applies) == old.applies != after.applies:
                return False  # it would take a live entry away from the other places
        if is_narrower(after.applies, before.applies):
            before = before.model_copy(update={"applies": after.applies})
        if before.overrides is None and after.overrides in conflicting:
            before = before.model_copy(update={"overrides": after.overrides})
    return _comparable(before) == _comparable(after)


def _comparable(change: Change) -> Any:
    return change.model_dump() if isinstance(change, Add) else (change.action, change.entry, edits_in(change))
