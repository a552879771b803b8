"""Gives the demo a past. Entries are written in the usual way and then dated back; the audit log is not."""

from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from corrections.actions.tend import Objection, flag_entry
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence
from memgov.core.inputs import parse
from memgov.gateway.models import Manifest
from memgov.gateway.visibility import access_scope
from memgov.store.content import Add
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


def actor_named(handle: str, user: str | None = None) -> Actor:
    return Actor(Principal.objects.get(handle=handle), Principal.objects.filter(handle=user).first())


def date_back(entry: Entry, days: int) -> None:
    earlier = {name: F(name) - timedelta(days=days) for name in ("created_at", "updated_at", "review_at")}
    Entry.objects.filter(id=entry.id).update(**earlier)
    Entry.history.filter(id=entry.id).update(**earlier)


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
