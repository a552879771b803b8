from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit.actions import record
from corrections.actions.review import withdraw_card
from corrections.actions.write_many import Batch, write_entries
from corrections.cards.proposals import Evidence, Reason
from corrections.models import UNDECIDED, Arrival, Card, ImportRecord, State
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import parse_id
from memgov.gateway.reads import record_agent_read
from memgov.gateway.visibility import access_scope, may_read
from memgov.interchange.imports.archives import unpacked
from memgov.interchange.imports.reader import Reader
from memgov.interchange.imports.shapes import Import, Imported
from memgov.interchange.uploads import contents_of, decode_all
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Change, Replace, Retire, content_of, same_content
from memgov.store.models import Entry, Scope
from memgov.store.queries import versions_at, visible_to
from memgov.tenancy.actor import Actor


@transaction.atomic
def import_files(asked: Import, *, actor: Actor) -> Imported:
    scope = access_scope(asked.scope, actor=actor)
    contents, archives = unpacked(contents_of(asked.files))
    texts = {path: text or "" for path, text in decode_all(contents).items()}
    reader = Reader(scope, texts, asked, actor)
    if not asked.dry_run:
        reader.out.embed()
        if not scope.is_governed and (locked := lock_scope(scope.id)).stamp != scope.stamp:
            reader = Reader(locked, texts, asked, actor)  # or the same import, sent twice, would add twice
    result = reader.result
    result.readings += archives
    if reader.out.quoted:
        record_agent_read(reader.out.quoted, actor)
    if asked.dry_run:
        return result
    if asked.previewed not in (None, result.digest):
        raise Conflict("changed_since_preview", "This would do something other than was previewed. Preview it again.")
    cases = [*asked.cases, *result.cases] if result.pending else []
    batch = reader.out.send(asked.evidence().model_copy(update={"cases": cases}))
    result.proposed, result.id = batch.proposed, _record(result, batch, asked.part_of, actor)
    return result


def _record(result: Imported, batch: Batch, part_of: str | None, actor: Actor) -> UUID | None:
    own = ImportRecord.objects.select_for_update().filter(scope=result.scope, by=actor.id, undone_at=None)
    kept = own.filter(id=part_of).first() if part_of else ImportRecord(scope=result.scope, by=actor.principal)
    if kept is None:
        raise NotFound("import")
    is_new_card = batch.proposed and not batch.proposed.is_repeat
    if not (batch.written or is_new_card or part_of):
        return None
    live = (item for item in result.items if not item.by_card)
    kept.versions += [
        {"entry": str(entry.id), "before": item.step.entry and item.step.entry.version, "after": entry.version}
        for item, entry in zip(live, batch.written, strict=True)
    ]
    kept.cards += [batch.proposed.card.id] if batch.proposed and is_new_card else []
    kept.save()
    return kept.id


@dataclass(frozen=True)
class Undone:
    scope: Scope
    undone: int
    changed_since: list[str]  # the ids of the entries that were therefore left
    withdrawn: list[Card]
    published: list[Card]  # for someone who answers for the scope to roll back
    card: Card | None  # holds what the actor may not undo at once


@transaction.atomic
def undo_import(import_id: str | UUID, *, actor: Actor) -> Undone:
    """Puts back what the actor's import wrote, as new versions, and withdraws its card if that is undecided."""
    own = ImportRecord.objects.filter(id=parse_id(import_id, "import"), by=actor.id).select_related("scope")
    if (seen := own.first()) is None or not may_read(seen.scope, actor=actor):
        raise NotFound("import")
    scope, kept = lock_scope(seen.scope_id), own.get()
    if kept.undone_at:
        raise Conflict("already_undone", "That import has been undone already.")
    entries = scope.entries.filter(visible_to(actor)).in_bulk([each["entry"] for each in kept.versions])
    history = versions_at((each["entry"], each[side]) for each in kept.versions for side in ("before", "after"))
    spans: dict[str, tuple[Any, Any]] = {}
    for each in kept.versions:
        before = spans[each["entry"]][0] if each["entry"] in spans else history.get((each["entry"], each["before"]))
        spans[each["entry"]] = before, history[each["entry"], each["after"]]
    changes, sources, left = [], [], []
    for entry in entries.values():
        before, after = spans[str(entry.id)]
        if entry.retired != after.retired or not same_content(content_of(entry), content_of(after)):
            left.append(str(entry.id))
        elif before or not entry.retired:
            changes.append(_back_to(before, entry))
            sources.append((before or entry).source)

    cards = list(Card.objects.filter(id__in=kept.cards))
    why = Reason(reason="Its import was undone.")
    withdrawn = [withdraw_card(card.id, why, actor=actor) for card in cards if card.state in UNDECIDED]
    batch = write_entries(scope, changes, Evidence(), sources=sources, arrival=Arrival.IMPORT, actor=actor)
    own.update(undone_at=timezone.now())
    record("scope.import_undone", scope, actor=actor, scope_id=scope.id, undone=len(batch.written), left=len(left))
    published = [card for card in cards if card.state == State.PUBLISHED]
    return Undone(
        scope, len(batch.written), left, withdrawn, published, batch.proposed.card if batch.proposed else None
    )


def _back_to(version: Any, entry: Entry) -> Change:
    named: dict[str, Any] = {"entry": str(entry.id), "version": entry.version}
    if version is None:
        return Retire(action="retire", from_file=True, **named)
    other = {name: value for name, value in content_of(version).items() if value != getattr(entry, name)}
    return Replace.model_construct(action="replace", revive=entry.retired, **named, **other)
