from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from corrections import lifecycle
from corrections.models import Card, Case, State
from corrections.queries import access_card, counted_approvers
from corrections.receipts import issue_receipt
from corrections.replay.run import is_current, scopes_replayed_for
from corrections.standing import Standing
from memgov.store.actions.entries import write_versions
from memgov.store.plans import plan
from memgov.tenancy.actor import Actor


@transaction.atomic
def publish_card(card_id: str | UUID, *, revision: int, actor: Actor) -> Card:
    """The named writer's step. If its replay is out of date it is run again, and a pass then publishes the card."""
    seen = access_card(card_id, actor=actor)
    card, scopes = lifecycle.lock_card(seen, also=[scope.id for scope in scopes_replayed_for(seen.scope)])
    standing = Standing(card, actor)
    standing.check_publish()
    standing.check_revision(revision)
    lifecycle.resettle(card, actor=actor)
    if card.state == State.READY:
        if card.replay and is_current(card.replay, list(scopes.values())):
            put_live(card, writer=actor)
        else:
            card.publish_asked_by = actor.principal
            lifecycle.replay_again(card, actor=actor)
    return card


def put_live(card: Card, *, writer: Actor) -> None:
    """Publishes a locked, settled card whose deciding replay passed at the scope's present head."""
    scope, revision = card.scope, card.current
    steps = plan(scope, revision.load_changes())
    entries = write_versions(scope, steps, actor=writer, sources=[revision.source] * len(steps), card_id=card.id)
    card.receipt = issue_receipt(
        card,
        entries,
        writer=writer,
        approvers=[person.handle for person in counted_approvers(card)],
        replay=card.replay,
        cases_added=[case["id"] for case in revision.cases],
        cases_retired=revision.retire_cases,
    )
    scope.cases.filter(id__in=revision.retire_cases).update(live=False)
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
        )
        for number, case in enumerate(revision.cases)
    )
    lifecycle.move(card, State.PUBLISHED, actor=writer)
    lifecycle.log("card.published", card, actor=writer, receipt=card.receipt.id)
    lifecycle.entries_changed(scope, entries, actor=writer)
