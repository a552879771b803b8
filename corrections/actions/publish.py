"""Publishes a card: writes its entries and golden cases, and issues its receipt."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from corrections.cards import lifecycle, notifications
from corrections.cards.permissions import CardPermissions
from corrections.checks.impact import queue_impact
from corrections.checks.run import is_checked
from corrections.checks.verdict import check_run_of, checks_of, verdict_of
from corrections.models import Card, Case, Receipt, State
from corrections.models.case import identity_of
from corrections.queries import access_card, golden_set
from corrections.queries.quorum import Quorum
from corrections.queries.subjects import subjects_of
from corrections.replay.run import is_current, scopes_replayed_for
from memgov.notify.inbox import clear_notices
from memgov.store.actions.entries import write_versions
from memgov.store.models import Entry
from memgov.store.origins import claims_in
from memgov.store.plans import plan
from memgov.store.policy import policy_of, policy_snapshot
from memgov.store.queries import versions_at
from memgov.tenancy.actor import Actor


@transaction.atomic
def publish_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    """Publishes a card as its named writer. If its replay or checks are out of date, new ones must pass first.

    Before its `publish_at`, this only gives the writer's consent to publish it then.
    """
    seen = access_card(card_id, actor=actor)
    card, scopes = lifecycle.lock_card(seen, also=[scope.id for scope in scopes_replayed_for(seen.scope)])
    permissions = CardPermissions(card, actor)
    permissions.check_publish()
    permissions.check_revision(revision)
    lifecycle.refresh_state(card, actor=actor)
    if card.state == State.READY and card.current.is_early:
        card.publish_asked_by = actor.principal
        card.save()
        clear_notices(card.path, topic_prefix="state:")
        lifecycle.log("card.scheduled", card, actor=actor, publish_at=card.held_until)
    elif card.state == State.READY:
        if card.replay and is_current(card.replay, list(scopes.values())) and is_checked(card):
            apply_card(card, writer=actor)
        else:
            card.publish_asked_by = actor.principal
            lifecycle.replay_again(card, actor=actor)
    return card


def apply_card(card: Card, *, writer: Actor) -> None:
    """Publishes a locked, approved card whose deciding replay passed at the scope's present head."""
    scope, revision = card.scope, card.current
    card.verdict, checks, run = verdict_of(card) or "", checks_of(card), check_run_of(card)
    steps, quorum = plan(scope, revision.load_changes()), Quorum(card)
    on_call = quorum.urgent.approver if quorum.urgent else None
    approvers = list(dict.fromkeys([*quorum.counted, *filter(None, [on_call])]))
    card.confirm_by = timezone.now() + timedelta(hours=scope.confirm_hours) if on_call and not quorum.is_met else None
    entries = write_versions(scope, steps, actor=writer, sources=[revision.source] * len(steps), card_id=card.id)
    cases = list({identity_of(case): case for case in revision.cases}.values())
    retired = sorted({*revision.retire_cases, *_repeated_cases(card)})
    card.receipt = issue_receipt(
        card,
        entries,
        writer=writer,
        approvers=[person.handle for person in approvers],
        approvers_added_later=[
            person.handle for person in card.added_later(e for e in quorum.counted if e not in quorum.stood_in)
        ],
        stood_in={person.handle: away.handle for person, away in quorum.stood_in.items()},
        urgent_by=on_call.handle if on_call else "",
        confirm_by=card.confirm_by,
        replay=card.replay,
        verdict=card.verdict,
        checks=[asdict(check) for check in checks],
        editions=run.editions if run and not run.not_run else [],
        cases_added=[case["id"] for case in cases],
        cases_retired=retired,
    )
    scope.cases.filter(id__in=retired).update(live=False)
    now = timezone.now()
    Case.objects.bulk_create(
        Case(
            id=case["id"],
            created_at=now + timedelta(microseconds=number),
            scope=scope,
            receipt=card.receipt,
            kind=case["kind"],
            question=case["question"],
            assertions=case["assert"],
            top=case["top"],
            where=case.get("where"),
            context=case.get("context", False),
        )
        for number, case in enumerate(cases)
    )
    lifecycle.move(card, State.PUBLISHED, actor=writer)
    lifecycle.log("card.published", card, actor=writer, receipt=card.receipt.id, verdict=card.verdict or None)
    if on_call:
        lifecycle.log("card.published_urgently", card, actor=Actor(on_call), confirm_by=card.confirm_by)
        notifications.tell_everyone(card, "urgent", f"{on_call}, who is on call, published an urgent card in {scope}.")
    lifecycle.entries_changed(scope, entries, actor=writer)
    if len(revision.entries) < len(revision.changes):  # the outcome of a new entry is judged on the questions up to now
        queue_impact(card)


def _repeated_cases(card: Card) -> list[UUID]:
    """Returns the golden cases that the card's own repeat. These take their place, so a rollback brings them back."""
    own = {identity_of(case) for case in card.current.cases}
    golden = golden_set([card.scope]).select_related(None) if own else Case.objects.none()
    same = {case.id: case.card_id for case in golden if identity_of(case.draft) in own}  # type: ignore[attr-defined]
    about = subjects_of([card.id, *same.values()])
    return [case_id for case_id, its_card in same.items() if about[its_card] == about[card.id]]


def issue_receipt(card: Card, entries: Sequence[Entry], *, writer: Actor, **particulars: Any) -> Receipt:
    """Records that `entries` were just written for the card, under its scope's present policy."""
    scope = card.scope
    # An entry from another memgov starts here with the number that it had there, and nothing before it.
    imported = {each.id: each.version - 1 for each in entries if claims_in(each.origin)}
    new = imported.keys() - {UUID(entry_id) for entry_id, _ in versions_at(imported.items())}
    before = {each.id: None if each.id in new else each.version - 1 or None for each in entries}
    return Receipt.objects.create(
        card=card,
        revision=card.current,
        scope=scope,
        versions=[{"entry": str(each.id), "before": before[each.id], "after": each.version} for each in entries],
        writer=writer.principal,
        rollback_owner=scope.named_rollback_owner,
        policy=policy_snapshot(policy_of(scope)),
        head=scope.head,
        review_at=entries[0].review_at if entries else scope.next_review(),
        **particulars,
    )
