"""Gives the demo a past. Entries and cards are made in the usual way and dated back; the audit log is not."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.db.models.signals import pre_save
from django.utils import timezone

from corrections.actions.approve import approve_card
from corrections.actions.propose import propose_card
from corrections.actions.review import reject_card
from corrections.actions.rollback import roll_back_card
from corrections.actions.tend import Objection, flag_entry
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence, Proposal, Reason
from corrections.models import Approval, Card, Receipt, Replay, Revision
from memgov.core import jobs
from memgov.core.inputs import parse
from memgov.gateway.models import Manifest
from memgov.gateway.visibility import access_scope
from memgov.store.content import Add
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Tenant


def actor_named(handle: str, user: str | None = None) -> Actor:
    return Actor(Principal.objects.get(handle=handle), Principal.objects.filter(handle=user).first())


def date_back(entry: Entry, days: float) -> None:
    earlier = {name: F(name) - timedelta(days=days) for name in ("created_at", "updated_at", "review_at")}
    Entry.objects.filter(id=entry.id).update(**earlier)
    Entry.history.filter(id=entry.id).update(**earlier)


@contextmanager
def _dated_back(age: timedelta) -> Iterator[None]:
    """Dates a card's rows back as they are made, since the database refuses any later change to a receipt."""

    def shift(instance: Any, **_: Any) -> None:
        if isinstance(instance, Card | Revision | Approval | Replay | Receipt) and instance._state.adding:
            instance.created_at -= age
            if isinstance(instance, Receipt):
                instance.review_at -= age

    pre_save.connect(shift)
    try:
        yield
    finally:
        pre_save.disconnect(shift)


def decide_long_ago(spec: dict[str, Any], tenant: Tenant) -> None:
    case = {"kind": "corrected", "question": spec["text"], "assert": [{"type": "icontains", "value": spec["says"]}]}
    change = {"action": "add", "kind": "rule", "text": spec["text"]}
    fields = {"scope": "workflow/payouts", "source": "Payouts desk notes", "changes": [change], "cases": [case]}
    with _dated_back(proposed := timedelta(days=spec["days"])):
        card = propose_card(parse(Proposal, fields), actor=actor_named("ben")).card
    approver = actor_named("meera" if spec["days"] % 2 else "tomas")
    with _dated_back(decided := proposed - timedelta(hours=spec["hours"])):
        if "rejected" not in spec or "fails" in spec:
            approve_card(card.id, revision=1, actor=approver)
        jobs.run_queued(tenant.id)
        if "rejected" in spec:
            reject_card(card.id, Reason(reason=spec["rejected"]), actor=approver)
        if "rolled_back" in spec:
            roll_back_card(card.id, Reason(reason=spec["rolled_back"]), actor=approver)
    Card.objects.filter(id=card.id).update(
        **{name: F(name) - decided for name in ("moved_at", "decided_at", "updated_at")}
    )
    for entry in Entry.objects.filter(scope=card.scope_id, text=spec["text"]):
        date_back(entry, decided / timedelta(days=1))


def remember_long_ago(note: dict[str, Any], *, person: str) -> None:
    days, served, flagged, by = note.pop("days"), note.pop("served", 0), note.pop("flagged", None), note.pop("by", None)
    writer = actor_named(by, person) if by else actor_named(person)
    scope = access_scope(f"user/{person}", actor=writer)
    entry = write_entry(scope, parse(Add, {"action": "add", **note}), Evidence(), actor=writer).entry
    assert entry
    date_back(entry, days)
    due = entry.review_at - timedelta(days=days)
    Scope.objects.filter(id=entry.scope_id, review_at__gt=due).update(review_at=due)
    reader = actor_named("morning-brief", person)
    Manifest.objects.bulk_create(
        Manifest(
            reader=reader.principal,
            user=reader.user,
            entries=[entry.id],
            versions=[1],
            created_at=timezone.now() - timedelta(days=days * (number + 1) / (served + 2)),
        )
        for number in range(served)
    )
    if flagged:
        flag_entry(entry.id, Objection(reason=flagged["reason"]), actor=actor_named(flagged["by"], person))
