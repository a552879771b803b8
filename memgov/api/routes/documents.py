from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Func, IntegerField
from ninja import Query, Router, Status
from pydantic import BaseModel

from corrections.actions.keyed import Handoff, handoff_markdown, put_file, put_handoff
from corrections.cards.proposals import Evidence
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.core.errors import NotFound
from memgov.core.inputs import Number
from memgov.core.pages import page, slice_of
from memgov.gateway.reads import entries_in, read_by_key, record_agent_read, served_page
from memgov.gateway.skills import skills_of
from memgov.gateway.visibility import scope_for_records, scope_or_own
from memgov.store.kinds import Kind

router = Router(tags=["Files, handoffs and skills"])


class InScope(BaseModel):
    scope: str | None = None


class ScopeFilter(Paging, InScope):
    pass


class FileFilter(ScopeFilter):
    prefix: str = ""


class Put(Evidence):
    scope: str | None = None
    version: Number | None = None


class FileText(Put):
    text: str


class HandoffBody(Put, Handoff):
    pass


class File(shapes.Shape):
    id: UUID
    scope: str
    path: str
    version: int
    bytes: int
    served_as: Kind
    updated_at: datetime


class ServedHandoff(shapes.ServedEntry):
    markdown: str


class Skill(shapes.Shape):
    id: UUID
    version: int
    scope: str
    name: str
    description: str


class Skills(shapes.Listing[Skill]):
    manifest: UUID | None


@router.get("/files", response=shapes.Listing[File])
def list_files(request: Request, query: Query[FileFilter]) -> dict[str, Any]:
    """Lists files, without their text."""
    files = entries_in(query.scope, actor=request.actor).filter(kind=Kind.FILE, key__startswith=query.prefix)
    sized = files.defer("text").annotate(bytes=Func("text", function="octet_length", output_field=IntegerField()))
    found = page(sized, limit=query.limit, cursor=query.cursor)
    plain = ("id", "version", "bytes", "served_as", "updated_at")
    items = [
        {**{n: getattr(each, n) for n in plain}, "scope": each.scope.address, "path": each.key} for each in found.items
    ]
    return {"items": items, "next_cursor": found.next_cursor}


@router.get("/files/{path:path}", response=shapes.ServedEntry)
def get_file(request: Request, path: str, query: Query[InScope]) -> dict[str, Any]:
    """Returns a file from the scope that is named, or else from the caller's own."""
    scope = scope_or_own(query.scope, browsing=True, actor=request.actor)
    entry, manifest = read_by_key(scope, path, Kind.FILE, actor=request.actor)
    return {**present.entry(entry, request.actor), "manifest": manifest}


@router.put("/files/{path:path}", response=shapes.WRITTEN)
def write_file(request: Request, path: str, body: FileText) -> Status[Any]:
    """Replacing a file takes its `version`. To delete one, retire its entry."""
    actor, scope = request.actor, scope_or_own(body.scope, actor=request.actor)
    return present.written(
        put_file(scope, path, body.text, version=body.version, evidence=body.evidence(), actor=actor), actor
    )


@router.get("/handoffs", response=shapes.ServedEntries)
def list_handoffs(request: Request, query: Query[ScopeFilter]) -> dict[str, Any]:
    handoffs = entries_in(query.scope, actor=request.actor).filter(kind=Kind.HANDOFF)
    return present.served(
        *served_page(handoffs, limit=query.limit, cursor=query.cursor, actor=request.actor), request.actor
    )


@router.get("/handoffs/{path:task}", response=ServedHandoff)
def get_handoff(request: Request, task: str, query: Query[InScope]) -> dict[str, Any]:
    scope = scope_for_records(query.scope, browsing=True, actor=request.actor)
    entry, manifest = read_by_key(scope, task, Kind.HANDOFF, actor=request.actor)
    return {**present.entry(entry, request.actor), "manifest": manifest, "markdown": handoff_markdown(entry)}


@router.put("/handoffs/{path:task}", response=shapes.WRITTEN)
def write_handoff(request: Request, task: str, body: HandoffBody) -> Status[Any]:
    """Writes the next version of a task's one handoff in a scope. With `version`, a write that is behind gets 409."""
    actor, scope = request.actor, scope_for_records(body.scope, actor=request.actor)
    return present.written(
        put_handoff(scope, task, body, version=body.version, evidence=body.evidence(), actor=actor), actor
    )


@router.get("/skills", response=Skills)
def list_skills(request: Request, query: Query[ScopeFilter]) -> dict[str, Any]:
    """Lists skills' names and descriptions, widest scope first."""
    skills = skills_of(query.scope, actor=request.actor)
    found = slice_of([each.entry for each in skills], limit=query.limit, cursor=query.cursor)
    items = [
        {"id": e.id, "version": e.version, "scope": e.scope.address, "name": each.name, "description": each.description}
        for each in skills
        if (e := each.entry) in found.items
    ]
    return {"items": items, "next_cursor": found.next_cursor, "manifest": record_agent_read(found.items, request.actor)}


@router.get("/skills/{path:name}", response=shapes.ServedEntry)
def get_skill(request: Request, name: str, query: Query[InScope]) -> dict[str, Any]:
    """Returns a skill's body. Of two with one name it takes the wider scope's, unless `scope` says which."""
    entry = next((each.entry for each in skills_of(query.scope, actor=request.actor) if each.name == name), None)
    if entry is None:
        raise NotFound("skill")
    return {**present.entry(entry, request.actor), "manifest": record_agent_read([entry], request.actor)}
