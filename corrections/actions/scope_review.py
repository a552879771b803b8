"""The periodic review of a whole scope.

In a person's or an agent's scope each decision holds at once. In any other, changes wait, and become one card.
"""

from collections import Counter
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from corrections.actions.entries import restore_version
from corrections.actions.propose import Proposed, propose_card
from corrections.actions.tend import tend_entry
from corrections.models import Decision, Review, Verb
from corrections.proposals import Evidence, Proposal
from corrections.upkeep.progress import Progress, access_reviewed_scope
from corrections.upkeep.tending import Tending, changes_for, owned_entry
from corrections.upkeep.wording import evidence_of_review
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import parse, parse_id
from memgov.notify.inbox import settle_notices
from memgov.notify.webhooks import announce
from memgov.store.actions.marks import mark_kept, set_review_at
from memgov.store.actions.scopes import lock_scope, lock_scopes
from memgov.store.content import dump_changes
from memgov.store.models import Entry, Scope
from memgov.store.queries import readable_scopes
from memgov.tenancy.actor import Actor

DUE = "review-due:"


def open_review(scope: Scope) -> Review:
    """On a locked scope."""
    return Review.objects.get_or_create(scope=scope, finished_at=None)[0]


@transaction.atomic
def decide_entry(tending: Tending, *, actor: Actor) -> None:
    entry = owned_entry(tending.entry, tending.version, actor=actor)
    if tending.verb == Verb.EDIT and tending.text == entry.text:
        tending = tending.model_copy(update={"verb": Verb.KEEP})
    if tending.verb == Verb.MOVE:  # it takes another scope's lock too
        level, _, name = (tending.scope or "").partition("/")
        lock_scopes([entry.scope_id, *(each.id for each in readable_scopes(actor).filter(level=level, name=name))])
    if tending.verb in (Verb.KEEP, Verb.MOVE):
        (written,) = tend_entry(tending, actor=actor)
        _note(tending.verb, entry, actor, card=written.card)
    elif entry.scope.is_governed:
        _stage(tending, entry, actor)
    else:
        changes = changes_for(tending, entry, actor=actor)
        tend_entry(tending, actor=actor)
        for verb, changed, _ in changes:
            _note(verb, changed, actor)


def _stage(tending: Tending, entry: Entry, actor: Actor) -> None:
    decisions = Progress(lock_scope(entry.scope_id)).decisions
    entry = owned_entry(tending.entry, tending.version, actor=actor)
    if tending.into and (into := decisions.get(parse_id(tending.into, "entry"))) and into.is_staged_to_go:
        raise Conflict("entry_retired", "This review already retires the other entry. Undo that first.")
    for verb, changed, change in changes_for(tending, entry, actor=actor):
        (staged,), earlier = dump_changes([change]), decisions.get(changed.id)
        if verb == Verb.ABSORB and earlier and earlier.staged:
            tags = [*earlier.staged.get("tags", []), *staged.get("tags", [])]
            verb, staged = Verb(earlier.verb), earlier.staged | staged | ({"tags": sorted(set(tags))} if tags else {})
        _note(verb, changed, actor, staged=staged)


def _note(verb: Verb, was: Entry, actor: Actor, **particulars: Any) -> None:
    """`was` is the entry before the decision, on a scope that is now locked."""
    version = Entry.objects.values_list("version", flat=True).get(id=was.id)
    review = open_review(was.scope)
    earlier = review.decisions.filter(entry=was, version=was.version).first()
    since = {"was_version": was.version, "was_review_at": earlier.was_review_at if earlier else was.review_at}
    fields = {"verb": verb, "by": actor.principal, "version": version, "staged": None, "card": None}
    Decision.objects.update_or_create(review=review, entry=was, defaults=fields | since | particulars)
    record("review.decided", was, actor=actor, scope_id=was.scope_id, review=review.id, verb=verb, version=version)


@transaction.atomic
def undo_decision(scope_id: UUID, entry_id: str, *, actor: Actor) -> None:
    """Puts the entry back as it was, review date included. A move is undone where it went."""
    scope = lock_scope(access_reviewed_scope(scope_id, actor=actor).id)
    decision = Progress(scope).decisions.get(parse_id(entry_id, "decision"))
    if decision is None:
        raise NotFound("decision")
    if decision.verb == Verb.MOVE:
        raise Conflict("moved", "A move is undone by withdrawing its card, or by moving the entry back.")
    entry = decision.entry
    if entry.version == decision.version != decision.was_version:
        restore_version(entry.id, version=entry.version, to=decision.was_version, evidence=Evidence(), actor=actor)
    set_review_at(lock_scope(scope.id), [entry], decision.was_review_at)
    record("review.undone", entry, actor=actor, scope_id=scope.id, review=decision.review_id, verb=decision.verb)
    decision.delete()


@transaction.atomic
def keep_the_rest(scope_id: UUID, *, seen_at: datetime, actor: Actor) -> int:
    """Not what others wrote after the page was drawn. A flag stands until its entry is kept by itself."""
    scope = lock_scope(access_reviewed_scope(scope_id, actor=actor).id)
    review = open_review(scope)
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
def finish_review(scope_id: UUID, *, source: str | None = None, actor: Actor) -> Proposed | None:
    """Sets the next date. Returns the card that holds the changes to a workflow or shared scope."""
    progress = Progress(access_reviewed_scope(scope_id, actor=actor))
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
    settle_notices(scope.review_path, topic_prefix=DUE)
    announce("review.finished", scope=scope.address)
    return proposed


def _require_all_decided(progress: Progress) -> None:
    if progress.left:
        what = "1 entry has" if progress.left == 1 else f"{progress.left} entries have"
        raise Conflict("review_unfinished", f"{what} no decision yet. Decide, or keep the rest.")
    if not progress.decisions:
        raise Conflict("review_empty", "There is nothing to review.")


def _propose(progress: Progress, source: str | None, actor: Actor) -> Proposed:
    verbs = [Verb(each.verb) for each in progress.staged]
    evidence = evidence_of_review(progress.scope, verbs, source)
    fields = {"scope": progress.scope.address, "changes": [each.staged for each in progress.staged]}
    return propose_card(parse(Proposal, fields | evidence.given()), needs_cases=Verb.EDIT in verbs, actor=actor)
