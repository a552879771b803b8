"""Runs a scope's periodic review. Decisions hold at once, but in a workflow or shared scope become one card."""

from collections import Counter
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from corrections.actions.entries import restore_version
from corrections.actions.propose import Proposed
from corrections.actions.tend import edit_own_entry, propose_tidying
from corrections.actions.write import Written
from corrections.cards.proposals import Evidence
from corrections.models import Decision, Review, Verb
from corrections.upkeep.edits import OwnerEdit, changes_for, owned_entry
from corrections.upkeep.progress import Progress, access_reviewed_scope
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import parse_id
from memgov.notify.inbox import clear_notices
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.marks import mark_kept, reopen_flags, set_review_at
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import dump_changes, load_changes
from memgov.store.models import Entry, Flag, Scope
from memgov.store.plans import triple_that_follows
from memgov.tenancy.actor import Actor

DUE = "review-due:"


def open_review(scope: Scope) -> Review:
    """Returns the scope's unfinished review, starting one if need be. The scope must be locked."""
    return Review.objects.get_or_create(scope=scope, finished_at=None)[0]


@transaction.atomic
def decide_entry(tending: OwnerEdit, *, actor: Actor) -> Written | None:
    entry = owned_entry(tending.entry, tending.version, actor=actor)
    if (
        tending.verb == Verb.EDIT
        and tending.text == entry.text
        and not triple_that_follows(entry, {"text": entry.text})
    ):
        tending = tending.model_copy(update={"verb": Verb.KEEP})
    flags = _flags_on(entry, tending.into)
    # A renewal cannot wait for the end of the review, so like a move it is a card of its own.
    if tending.verb in (Verb.KEEP, Verb.MOVE) or (tending.verb == Verb.RENEW and entry.scope.is_governed):
        (written,) = edit_own_entry(tending, actor=actor)
        _save_decision(tending.verb, entry, flags, actor, card=written.card)
        return written
    if entry.scope.is_governed:
        _stage_for_card(tending, entry, actor)
        return None
    changes = changes_for(tending, entry, actor=actor)
    written = edit_own_entry(tending, actor=actor)[-1]
    for verb, changed, _ in changes:
        _save_decision(verb, changed, flags, actor, absorbed=None if changed == entry else entry.id)
    return written


def _flags_on(entry: Entry, other: str | None) -> list[Flag]:
    return list(Flag.objects.filter(entry__in=[entry.id, parse_id(other or entry.id, "entry")], answered=False))


def _stage_for_card(edit: OwnerEdit, entry: Entry, actor: Actor) -> None:
    decisions = Progress(lock_scope(entry.scope_id)).decisions
    entry = owned_entry(edit.entry, edit.version, actor=actor)
    if edit.into and (into := decisions.get(parse_id(edit.into, "entry"))) and into.is_staged_to_go:
        raise Conflict("entry_retired", "This review already retires the other entry. Undo that first.")
    for verb, changed, change in changes_for(edit, entry, actor=actor):
        _save_decision(
            verb, changed, [], actor, staged=dump_changes([change])[0], absorbed=None if changed == entry else entry.id
        )


def _save_decision(verb: Verb, was: Entry, flags: list[Flag], actor: Actor, **particulars: Any) -> None:
    """Saves a decision. `was` is the entry before it, and `flags` include those that the entry had then."""
    review = open_review(lock_scope(was.scope_id))
    earlier = review.decisions.filter(entry=was, version=was.version).select_related("by").first()
    if earlier and earlier.staged:
        done = f"{earlier.by} has already decided on one of these entries ({earlier.get_verb_display().lower()})"
        raise Conflict("already_decided", f"{done}. Undo that first.")
    version = Entry.objects.values_list("version", flat=True).get(id=was.id)
    review.decisions.filter(entry=was).delete()
    review.decisions.create(
        entry=was,
        verb=verb,
        by=actor.principal,
        version=version,
        was_version=was.version,
        was_review_at=earlier.was_review_at if earlier else was.review_at,
        was_flags=[flag.id for flag in flags if flag.entry_id == was.id],
        **particulars,
    )
    record("review.decided", was, actor=actor, scope_id=was.scope_id, review=review.id, verb=verb, version=version)


@transaction.atomic
def undo_decision(scope_id: UUID, entry_id: str, *, actor: Actor) -> list[UUID]:
    """Puts the entry back as it was, with its flags and review date; of a merge, both. Returns their ids."""
    scope = lock_scope(access_reviewed_scope(scope_id, actor=actor).id)
    decisions = Progress(scope).decisions
    decision = decisions.get(parse_id(entry_id, "decision"))
    if decision is None:
        raise NotFound("decision")
    if decision.verb == Verb.MOVE or decision.card:
        raise Conflict("moved", "That is undone by withdrawing its card, or by moving the entry back.")
    gone = decision.absorbed or decision.entry_id
    # The entry that stayed goes first, since it may hold the other's key.
    undone = [each for each in decisions.values() if each.absorbed == gone]
    undone += [decisions[gone]] if gone in decisions else []
    for each in undone:
        entry = each.entry
        if each.version != each.was_version:
            restore_version(entry.id, version=entry.version, to=each.was_version, evidence=Evidence(), actor=actor)
        set_review_at(scope, [entry], each.was_review_at, kept_version=None)
        reopen_flags(scope, entry, each.was_flags)
        record("review.undone", entry, actor=actor, scope_id=scope.id, review=each.review_id, verb=each.verb)
        each.delete()
    return [each.entry_id for each in undone]


def _same_review(scope_id: UUID, seen_at: datetime, actor: Actor) -> Scope:
    scope = access_reviewed_scope(scope_id, actor=actor)
    if scope.reviews.filter(finished_at__gt=seen_at).exists():
        raise Conflict("review_finished", "That review has been finished since the page was drawn.")
    return scope


@transaction.atomic
def keep_the_rest(scope_id: UUID, *, seen_at: datetime, actor: Actor) -> int:
    """Keeps every undecided entry but those that others wrote after `seen_at`. Their flags stay unanswered."""
    scope = lock_scope(access_reviewed_scope(scope_id, actor=actor).id)
    review = open_review(_same_review(scope_id, seen_at, actor))
    rest = list(Progress(scope).undecided.filter(Q(updated_at__lte=seen_at) | Q(writer=actor.id)))
    review.decisions.filter(entry__in=rest).delete()  # those that no longer stand
    Decision.objects.bulk_create(
        (
            Decision(
                review=review,
                entry=entry,
                verb=Verb.KEEP,
                by=actor.principal,
                version=entry.version,
                was_version=entry.version,
                was_review_at=entry.review_at,
            )
            for entry in rest
        ),
        batch_size=1000,
    )
    mark_kept(scope, rest, until=scope.next_review(), actor=actor)
    return len(rest)


@transaction.atomic
def finish_review(scope_id: UUID, *, seen_at: datetime, source: str | None = None, actor: Actor) -> Proposed | None:
    """Finishes the review and sets the next date. Returns the card with its changes, if the scope needs one."""
    progress = Progress(_same_review(scope_id, seen_at, actor))
    _require_all_decided(progress)
    proposed = _propose(progress, source, actor) if progress.staged else None  # compares before it locks

    scope, staged = lock_scope(scope_id), [each.staged for each in progress.staged]
    progress = Progress(scope)
    _require_all_decided(progress)
    if staged != [each.staged for each in progress.staged]:
        raise Conflict("review_changed", "Somebody has just changed this review. Look at it again, then finish.")
    review, decisions = open_review(scope), list(progress.decisions.values())
    scope.review_at = scope.next_review()
    scope.save(update_fields=["review_at"])
    # So that what was kept on the first day of a slow review is not stale before the next one is due.
    set_review_at(scope, [each.entry for each in decisions if not (each.staged or each.entry.retired)], scope.review_at)
    review.finished_at, review.finished_by = timezone.now(), actor.principal
    review.card = proposed.card if proposed else None
    review.save()
    review.decisions.all().delete()

    counts = Counter(each.verb for each in decisions)
    record(
        "review.finished", review, actor=actor, scope_id=scope.id, card=review.card_id, next=scope.review_at, **counts
    )
    clear_notices(scope.review_path, topic_prefix=DUE)
    send_webhook("review.finished", scope=scope.address)
    return proposed


def _require_all_decided(progress: Progress) -> None:
    if progress.left:
        what = "1 entry has" if progress.left == 1 else f"{progress.left} entries have"
        raise Conflict("review_unfinished", f"{what} no decision yet. Decide, or keep the rest.")
    if not progress.decisions:
        raise Conflict("review_empty", "There is nothing to review.")


def _propose(progress: Progress, source: str | None, actor: Actor) -> Proposed:
    staged = progress.staged
    changes = list(
        zip((Verb(each.verb) for each in staged), load_changes([each.staged or {} for each in staged]), strict=True)
    )
    return propose_tidying(progress.scope, changes, source=source, helpers={each.by_id for each in staged}, actor=actor)
