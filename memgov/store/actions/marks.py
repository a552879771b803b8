"""Marks entries as quarantined, kept, cold or flagged. A mark makes no new version, and needs the scope's lock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from audit.actions import commitment, event, record, record_all
from memgov.store.models import Entry, Flag, Scope
from memgov.tenancy.actor import Actor


def mark_quarantine(scope: Scope, entry: Entry, *, on: bool, reason: str, actor: Actor) -> None:
    entry.quarantined_at, entry.quarantine_reason = timezone.now() if on else None, reason
    Entry.objects.filter(id=entry.id).update(quarantined_at=entry.quarantined_at, quarantine_reason=reason)
    scope.move_head()
    record(
        "entry.quarantined" if on else "entry.released", entry, actor=actor, scope_id=scope.id, version=entry.version
    )


def mark_kept(scope: Scope, entries: Sequence[Entry], *, until: datetime, actor: Actor) -> None:
    for entry in entries:
        entry.kept_version = entry.version
    set_review_at(scope, entries, until, kept_version=F("version"))
    record_all(event("entry.kept", each, actor=actor, scope_id=scope.id, version=each.version) for each in entries)


def set_review_at(scope: Scope, entries: Sequence[Entry], time: datetime, **also: Any) -> None:
    for entry in entries:
        entry.review_at = time
    Entry.objects.filter(id__in=[entry.id for entry in entries]).update(review_at=time, **also)
    scope.move_marks()


def mark_cold(scope: Scope, entries: Sequence[Entry], *, actor: Actor) -> None:
    Entry.objects.filter(id__in=[entry.id for entry in entries]).update(cold_at=timezone.now())
    scope.move_head()
    record_all(event("entry.went_cold", each, actor=actor, scope_id=scope.id) for each in entries)


def mark_flagged(scope: Scope, entry: Entry, *, reason: str, actor: Actor) -> tuple[Flag, bool]:
    """Saves a reader's one flag on an entry, with their latest reason. Returns the flag and whether it is new."""
    whose: dict[str, Any] = {"reader": actor.principal, "user": actor.user}
    is_new, now = not entry.open_flags.filter(**whose).exists(), timezone.now()
    fields = {"reason": reason, "version": entry.version, "answered": False, **({"created_at": now} if is_new else {})}
    flag, _ = Flag.objects.update_or_create(entry=entry, **whose, defaults=fields)
    if is_new:
        _set_flagged_at(scope, entry, now)
    details = {"version": entry.version, "commitment": commitment(entry.salt, reason)}
    record("entry.flagged", entry, actor=actor, scope_id=scope.id, **details)
    return flag, is_new


def clear_flags(scope: Scope, entry: Entry) -> None:
    entry.flags.update(answered=True)
    _set_flagged_at(scope, entry, None)


def reopen_flags(scope: Scope, entry: Entry, ids: Sequence[UUID]) -> None:
    if entry.flags.filter(id__in=ids).update(answered=False):
        _set_flagged_at(scope, entry, entry.open_flags.latest("created_at").created_at)


def _set_flagged_at(scope: Scope, entry: Entry, time: datetime | None) -> None:
    entry.flagged_at = time
    Entry.objects.filter(id=entry.id).update(flagged_at=time)
    scope.move_marks()
