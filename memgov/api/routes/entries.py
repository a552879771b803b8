from dataclasses import asdict
from typing import Any

from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions.entries import restore_version, set_quarantine
from corrections.actions.tend import Objection, flag_entry, keep_entry
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence, Reason
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Named, NamedPaging, Paging
from memgov.core.inputs import Input, Number
from memgov.core.pages import cursor_at, page, position_of
from memgov.gateway import reads
from memgov.gateway.readers import access_traced_entry, reads_of
from memgov.gateway.usage import readers_of
from memgov.gateway.visibility import access_entry, scope_or_own
from memgov.store.content import Add, Content, ContentEdit, Replace, Retire, edits_in
from memgov.store.subjects import SubjectAccess, subject_access_for

router = Router(tags=["Entries"])


class NewEntry(Content, Evidence):
    scope: str


class EntryEdit(ContentEdit, Evidence):
    version: Number


class AtVersion(Input):
    version: Number


class Restore(Evidence):
    version: Number
    to: Number


class ReadFilter(Paging):
    version: int | None = Field(None, ge=1, lt=2**31)


class EntryFilter(NamedPaging):
    scope: str | None = None
    key: str | None = None
    prefix: str | None = Field(None, description="Of the key.")


def _subject_access(request: Request, query: Named) -> SubjectAccess:
    return (request.replay_view.subject_access_for if request.replay_view else subject_access_for)(
        query, actor=request.actor
    )


@router.post("/entries", response=shapes.WRITTEN)
def add_entry(request: Request, body: NewEntry) -> Status[Any]:
    """Adds an entry. It is live at once where the caller may write, and otherwise becomes a card, with 202."""
    scope = scope_or_own(body.scope, actor=request.actor)
    change = Add.model_construct(action="add", **edits_in(body))
    return present.written(write_entry(scope, change, body.evidence(), actor=request.actor), request.actor)


@router.get("/entries", response=shapes.ServedEntries)
def list_entries(request: Request, query: Query[EntryFilter]) -> dict[str, Any]:
    """Lists live entries, oldest first. With no scope, it lists those of every scope that the caller reads."""
    subject_access = _subject_access(request, query)
    asked = {"subject_access": subject_access, **query.model_dump(include={"key", "prefix", "limit", "cursor"})}
    found, manifest = (
        (request.replay_view.page(query.scope, **asked), None)
        if request.replay_view
        else reads.list_entries(query.scope, **asked, actor=request.actor)
    )
    return present.served(found, manifest, request.actor) | {"notice": subject_access.notice}


@router.get("/entries/{id}", response=shapes.ServedEntry)
def get_entry(request: Request, id: str, query: Query[Named]) -> dict[str, Any]:
    subject_access = _subject_access(request, query)
    entry, manifest = (
        (request.replay_view.entry(id, subject_access), None)
        if request.replay_view
        else reads.read_entry(id, subject_access=subject_access, actor=request.actor)
    )
    return {**present.entry(entry, request.actor), "manifest": manifest}


@router.patch("/entries/{id}", response=shapes.WRITTEN)
def change_entry(request: Request, id: str, body: EntryEdit) -> Status[Any]:
    entry = access_entry(id, actor=request.actor)
    change = Replace.model_construct(action="replace", entry=id, version=body.version, **edits_in(body))
    return present.written(write_entry(entry.scope, change, body.evidence(), actor=request.actor), request.actor)


@router.delete("/entries/{id}", response=shapes.WRITTEN)
def retire_entry(request: Request, id: str, version: int) -> Status[Any]:
    """Retiring adds a version. The entry is no longer served, and its history stays."""
    entry = access_entry(id, actor=request.actor)
    change = Retire.model_construct(action="retire", entry=id, version=version)
    return present.written(write_entry(entry.scope, change, Evidence(), actor=request.actor), request.actor)


@router.get("/entries/{id}/versions", response=shapes.ServedEntries)
def list_versions(request: Request, id: str, query: Query[NamedPaging]) -> dict[str, Any]:
    """Lists an entry's versions, oldest first."""
    found, manifest = reads.list_versions(
        id, subject_access=_subject_access(request, query), limit=query.limit, cursor=query.cursor, actor=request.actor
    )
    return present.served(found, manifest, request.actor)


@router.post("/entries/{id}/restore", response=shapes.WRITTEN)
def restore(request: Request, id: str, body: Restore) -> Status[Any]:
    """Writes the content of version `to` as the next version, or proposes that where the scope needs a card."""
    written = restore_version(id, version=body.version, to=body.to, evidence=body.evidence(), actor=request.actor)
    return present.written(written, request.actor)


@router.post("/entries/{id}/quarantine", response=shapes.Entry)
def quarantine(request: Request, id: str, body: Reason) -> dict[str, Any]:
    """From the next read, agents get no version of the entry by any route."""
    return present.stopped_entry(set_quarantine(id, True, body, actor=request.actor), request.actor)


@router.post("/entries/{id}/release", response=shapes.Entry)
def release(request: Request, id: str, body: Reason) -> dict[str, Any]:
    return present.stopped_entry(set_quarantine(id, False, body, actor=request.actor), request.actor)


@router.post("/entries/{id}/flag", response=shapes.WrongFlag)
def flag(request: Request, id: str, body: Objection) -> dict[str, Any]:
    """Says that it is wrong, with no card. Its owner is told, and it is served marked until they answer."""
    return present.flag(flag_entry(id, body, actor=request.actor), request.actor)


@router.get("/entries/{id}/flags", response=shapes.Listing[shapes.WrongFlag])
def list_flags(request: Request, id: str, query: Query[Paging]) -> dict[str, Any]:
    flags = access_entry(id, actor=request.actor).open_flags
    found = page(flags, limit=query.limit, cursor=query.cursor)
    return {"items": [present.flag(each, request.actor) for each in found.items], "next_cursor": found.next_cursor}


@router.post("/entries/{id}/keep", response=shapes.Entry)
def keep(request: Request, id: str, body: AtVersion) -> dict[str, Any]:
    """Its owner says that it still holds. That moves review_at and answers its flags, with no new version."""
    return present.entry(keep_entry(id, version=body.version, actor=request.actor), request.actor)


@router.get("/entries/{id}/reads", response=shapes.Listing[shapes.Read])
def list_reads(request: Request, id: str, query: Query[ReadFilter]) -> dict[str, Any]:
    """Lists who was served the entry, oldest first."""
    entry = access_traced_entry(id, actor=request.actor)
    found, cursor = reads_of(entry, version=query.version, limit=query.limit, cursor=query.cursor)
    return {"items": [asdict(each) for each in found], "next_cursor": cursor}


@router.get("/entries/{id}/readers", response=shapes.Listing[shapes.Reader])
def list_readers(request: Request, id: str, query: Query[ReadFilter]) -> dict[str, Any]:
    """Lists each version's readers, which are kept for good. `/reads` goes back only as far as manifests are kept."""
    found = readers_of(access_traced_entry(id, actor=request.actor).id, query.version)
    start = max(position_of(query.cursor, int)[0], 0) if query.cursor else 0
    end = start + query.limit
    return {"items": list(map(asdict, found[start:end])), "next_cursor": cursor_at(end) if found[end:] else None}
