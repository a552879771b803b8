"""This is the only code that writes entries. Callers lock the scope, and decide whether the write is allowed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from audit.actions import commitment, event, new_salt, record_all
from audit.models import Event
from memgov.core.prepared import insert
from memgov.store.content import CONTENT_FIELDS
from memgov.store.indexing import embed_later, index_if_behind
from memgov.store.kinds import Kind, is_main_only
from memgov.store.models import Entry, Flag, Scope
from memgov.store.origins import claims_in
from memgov.store.plans import Step
from memgov.store.statefiles import rank_of, schema_version_of
from memgov.store.subjects import about_of, records_for
from memgov.store.vectors import is_large
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_today

_Version = Entry.history.model  # each use of `history` builds a class
_HIGHEST_CLAIMED_VERSION = 100_000
_WRITTEN = [
    *CONTENT_FIELDS,
    *("version", "retired", "writer", "source", "card_id", "consent_id"),
    *("updated_at", "review_at", "flagged_at", "salt"),
]


def write_versions(
    scope: Scope, steps: Sequence[Step], *, actor: Actor, sources: Sequence[str], card_id: UUID | None = None
) -> list[Entry]:
    """Makes one new version for each step, and moves the scope's head."""
    now, review_at = timezone.now(), scope.next_review()
    entries, reworded, migrations = [], [], []
    for number, (step, source) in enumerate(zip(steps, sources, strict=True)):
        # A microsecond apart, so that lists keep the order in which a card gave its entries.
        entry = step.entry or Entry(tenant_id=scope.tenant_id, created_at=now + timedelta(microseconds=number))
        was, now_is = schema_version_of(entry.text), schema_version_of(step.content["text"])
        if step.entry and rank_of(now_is) > rank_of(was):
            migrations.append(
                event(
                    "entry.migrated",
                    entry,
                    actor=actor,
                    scope_id=scope.id,
                    version=entry.version + 1,
                    schema=[was, now_is],
                )
            )
        content_changed = (entry.text, entry.data) != (step.content["text"], step.content["data"])
        if content_changed or card_id or entry.retired or step.entry is None:  # a pin or a tag is not a review
            entry.review_at = review_at
        if content_changed and entry.flagged_at:
            entry.flagged_at = None
            reworded.append(entry)
        claimed_before = claims_in(entry.origin)
        for name, value in step.content.items():
            setattr(entry, name, value)
        if step.entry is None:
            entry.expires_at = entry.expires_at or scope.default_expiry()
            entry.day = (entry.day or tenant_today()) if entry.kind == Kind.EPISODE else None
            entry.main_only = entry.main_only or (entry.kind == Kind.FILE and is_main_only(entry.key or ""))
        entry.scope = scope
        entry.version += 1
        entry.retired = step.retire
        entry.writer = actor.principal
        entry.source = source
        entry.card_id = card_id
        entry.updated_at = now
        entry.salt = new_salt()
        if (claimed := claims_in(entry.origin)) and claimed != claimed_before and (content_changed or not step.entry):
            _take_up_claims(entry, claimed, is_new=step.entry is None)
        entries.append(entry)

    added = [entry for entry, step in zip(entries, steps, strict=True) if step.entry is None]
    _remap_imported_ids(added)
    records = records_for(entries)
    for entry in entries:
        entry.consent_id = records.get(about_of(entry))
    insert(entries, or_update=_WRITTEN)
    written = list(zip(entries, steps, strict=True))
    insert([_history_row(entry, **fields) for entry, step in written for fields in _versions_of(entry, step)])
    record_all([*(_event(entry, step, actor) for entry, step in written), *migrations])
    if reworded:
        Flag.objects.filter(entry__in=reworded).update(answered=True)
    if any(entry.kind != Kind.EPISODE for entry in entries) and _review_clock_restarts(scope, added):
        scope.review_at = review_at
        scope.save(update_fields=["review_at"])
    if scope.review_at and scope.review_at > now and any(claims_in(each.origin) and each.is_stale for each in added):
        scope.review_at = now
        scope.save(update_fields=["review_at"])
    for entry_id in {entry.corrects for entry in entries if entry.corrects}:
        latest = scope.entries.filter(corrects=entry_id, retired=False).order_by("-created_at")
        scope.entries.filter(id=entry_id).update(corrected_by=latest.values("id")[:1])
    for entry in (each for each in entries if is_large(each.text) and not each.retired):
        embed_later(entry)
    scope.move_head()
    index_if_behind(scope, len(entries))
    return entries


def _take_up_claims(entry: Entry, claimed: dict[str, Any], *, is_new: bool) -> None:
    """Gives an imported entry the dates and the version number that it had. Approving a card counts as its review."""
    if is_new:
        entry.created_at = min(datetime.fromisoformat(claimed["created_at"]), entry.created_at)
        entry.version = min(max(claimed.get("version", 1), 1), _HIGHEST_CLAIMED_VERSION)
    # `updated_at` stays the time of this write, by which checks and replays tell what is new to them.
    entry.origin = {**(entry.origin or {}), "dated": entry.version}
    if entry.card_id is None:
        entry.review_at = entry.dated_at + timedelta(days=entry.scope.review_days)


def _versions_of(entry: Entry, step: Step) -> list[dict[str, Any]]:
    """Returns, for each history row that the step makes, the fields in which it differs from the entry."""
    earlier = {each["version"]: each for each in step.earlier if 0 < each["version"] < entry.version}
    return [*(earlier[number] | {"salt": ""} for number in sorted(earlier)), {}]


def _history_row(entry: Entry, **other: Any) -> Any:
    fields = {field.attname: getattr(entry, field.attname) for field in _Version.tracked_fields} | other
    return _Version(
        **fields,
        history_date=entry.updated_at,
        history_type="~" if fields["version"] > 1 else "+",
        history_user_id=entry.writer_id,
    )


def _remap_imported_ids(added: Sequence[Entry]) -> None:
    """Rewrites the references between entries imported from another memgov, from their old ids to their new ones."""
    new = [each for each in added if "id" in claims_in(each.origin)]
    ids = {claims_in(each.origin)["id"]: str(each.id) for each in new}
    for entry in new:
        entry.corrects = ids.get(entry.corrects, entry.corrects)
        entry.overrides = ids.get(entry.overrides, entry.overrides)
        entry.derived_from = [ids.get(each, each) for each in entry.derived_from]


def _review_clock_restarts(scope: Scope, added: Sequence[Entry]) -> bool:
    """Says whether the review clock should restart: it never started, or fell due with nothing to review."""
    if scope.review_at is None or scope.review_at > timezone.now():
        return scope.review_at is None
    earlier = scope.entries.filter(retired=False).exclude(id__in=[each.id for each in added])
    return not earlier.exclude(kind=Kind.EPISODE).exists()


def _event(entry: Entry, step: Step, actor: Actor) -> Event:
    action = "entry.retired" if entry.retired else "entry.changed" if step.entry else "entry.added"
    return event(
        action,
        entry,
        actor=actor,
        scope_id=entry.scope_id,
        version=entry.version,
        card=entry.card_id,
        commitment=commitment(entry.salt, entry.text),
    )
