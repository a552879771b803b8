from django.utils import timezone

from audit.actions import record
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor


def mark_quarantine(scope: Scope, entry: Entry, *, on: bool, reason: str, actor: Actor) -> None:
    """On a locked scope. The entry's content does not change, so this makes no version."""
    entry.quarantined_at, entry.quarantine_reason = timezone.now() if on else None, reason
    Entry.objects.filter(id=entry.id).update(quarantined_at=entry.quarantined_at, quarantine_reason=reason)
    scope.move_head()
    record(
        "entry.quarantined" if on else "entry.released", entry, actor=actor, scope_id=scope.id, version=entry.version
    )
