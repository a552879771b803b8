from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.core.prepared import insert
from memgov.gateway.models import Manifest
from memgov.store.models import Entry
from memgov.store.queries import Subjects, ids_of, may_see, readable_scopes, scopes_approved_by, versions_at
from memgov.tenancy.actor import Actor

BUILT_ON = 3  # how many of a recall's first results an answer is taken to rest on


def record_manifest(served: Sequence[Any], *, actor: Actor, **asked: Any) -> Manifest:
    """Records which entry versions one read served. `served` holds entries or rows of their history."""
    stored = (each for each in served if not getattr(each, "is_on_trial", False))
    items = dict.fromkeys((each.id, each.version) for each in stored)  # a file may be served by several passages
    manifest = Manifest(
        reader=actor.principal,
        user=actor.user,
        entries=[entry for entry, _ in items],
        versions=[version for _, version in items],
        **asked,
    )
    insert([manifest])
    return manifest


def is_reader_of(manifest: Manifest, actor: Actor) -> bool:
    return manifest.reader_id == actor.id and manifest.user_id in (None, actor.user_id)


def access_manifest(manifest_id: str | UUID, *, actor: Actor) -> tuple[Manifest, list[tuple[UUID, int]]]:
    """Returns a manifest and the items the actor may see: all for its reader, their own scopes' for an approver."""
    manifest = Manifest.objects.select_related("reader", "user").filter(id=parse_id(manifest_id, "manifest")).first()
    if manifest is None:
        raise NotFound("manifest")
    items = list(zip(manifest.entries, manifest.versions, strict=True))
    if is_reader_of(manifest, actor):
        return manifest, items
    approved = Entry.objects.filter(id__in=manifest.entries, scope__in=scopes_approved_by(actor))
    visible = set(approved.values_list("id", flat=True))
    if not visible:
        raise NotFound("manifest")
    return manifest, [item for item in items if item[0] in visible]


def versions_shown(items: Iterable[tuple[UUID, int]], *, actor: Actor) -> list[Any]:
    """Returns the history rows that a manifest's items name, in order, leaving out any the actor cannot read today."""
    named = [(str(entry), version) for entry, version in items]
    history, readable = versions_at(named), ids_of(readable_scopes, actor)
    rows = (history[each] for each in named if each in history)
    return [row for row in rows if row.scope_id in readable and may_see(row, actor, Subjects.ANY)]
