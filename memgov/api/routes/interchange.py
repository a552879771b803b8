import json
import tempfile
from dataclasses import asdict
from typing import Any, Literal

from django.http import FileResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from memgov.api import present, shapes
from memgov.api.requests import REPEATABLE, Request
from memgov.api.shapes import Shape
from memgov.gateway.visibility import access_scope
from memgov.interchange.exports import Layout, export_scope
from memgov.interchange.imports.actions import import_files, undo_import
from memgov.interchange.imports.shapes import Import
from memgov.interchange.outgoing import Item, count_effects
from memgov.interchange.sync.folder import stamp_of, sync_folder
from memgov.interchange.sync.shapes import FileState, Merged, Sync
from memgov.interchange.uploads import encode, encode_pieces

router = Router(tags=["Import, export and sync"], by_alias=True)


class LineRemark(Shape):
    path: str
    line: int | None = Field(description="From 1. Null when it is about the whole file.")
    reason: str
    settled_by: Literal["prefer", "same_name"] | None = Field(description="For a conflict: the field that settles it.")
    theirs: str | None = Field(description="For a conflict: what memgov has.")


class Counts(Shape):
    added: int
    changed: int
    removed: int
    unchanged: int


class FileImport(Counts):
    path: str
    read_as: str | None
    state: FileState | None = Field(description="What a first sync of this file should start from.")


class Imported(Counts):
    id: str | None = Field(description="By which to undo it. Null if nothing was done.")
    digest: str = Field(description="Of what it does. Send a dry run's as `previewed`.")
    scope: str
    cases: int = Field(description="How many of those added are cases.")
    pending: int = Field(description="How many of them all wait in the card.")
    refused: list[LineRemark]
    flagged: list[LineRemark]
    notes: list[LineRemark]
    files: list[FileImport]
    card: shapes.Card | None
    notice: str | None


class ImportUndone(Shape):
    scope: str
    undone: int
    changed_since: list[str] = Field(description="The entries that were left, as they have changed since.")
    withdrawn: list[str] = Field(description="Its cards that were undecided.")
    published: list[str] = Field(description="Its cards that are published, and have to be rolled back.")
    card: str | None = Field(description="Holds what the caller may not undo at once.")


class ExportQuery(BaseModel):
    scope: str
    layout: Layout = "markdown"


class ExportedFile(Shape):
    path: str
    content_base64: str


class Exported(Shape):
    files: list[ExportedFile]
    notes: list[str]


class Happening(Shape):
    line: int | None
    what: Literal["down", "live", "card", "waiting", "conflict", "refused", "note"]
    detail: str
    theirs: str | None = None


class FileSync(Shape):
    path: str
    write: bool = Field(description="Whether to put `content_base64` on disk, or with null to delete the file.")
    content_base64: str | None
    state: FileState | None
    report: list[Happening]


class SyncedCard(Shape):
    id: str
    state: str
    missing: list[str]


class Stamp(Shape):
    stamp: str


class Synced(Shape):
    files: list[FileSync]
    card: SyncedCard | None


@router.post("/imports", response=Imported)
def import_to_scope(request: Request, body: Import) -> dict[str, Any]:
    """What the caller may write is live at once, and the rest is one card."""
    done = import_files(body, actor=request.actor)
    counts, by_path = count_effects(done.items), _by_path(done.items)
    return {
        "id": done.id and str(done.id),
        "digest": done.digest,
        "scope": done.scope.address,
        **counts,
        "added": counts["added"] + len(done.cases),
        "unchanged": done.unchanged,
        "cases": len(done.cases),
        "pending": done.pending,
        "refused": [asdict(each) for each in done.refused],
        "notes": [asdict(each) for reading in done.readings for each in reading.notes],
        "flagged": [asdict(each) for each in done.flagged],
        "files": [
            {
                "path": path,
                "read_as": done.modes.get(path),
                **(effects := count_effects(by_path.get(path, []))),
                "added": effects["added"] + len(reading.cases),
                "unchanged": reading.unchanged,
                "state": FileState(seen=done.seen[path]) if path in done.seen else None,
            }
            for path, reading in ((each.path, each) for each in done.readings)
        ],
        "card": done.proposed and present.card(done.proposed.card, request.actor),
        "notice": done.proposed and done.proposed.notice,
    }


@router.post("/imports/{id}/undo", response=ImportUndone)
def undo(request: Request, id: str) -> dict[str, Any]:
    """Undoes an import that the caller made, except for entries that have changed since."""
    done = undo_import(id, actor=request.actor)
    cards = {name: [str(card.id) for card in getattr(done, name)] for name in ("withdrawn", "published")}
    counts = {"undone": done.undone, "changed_since": done.changed_since}
    return {"scope": done.scope.address, **counts, **cards, "card": done.card and str(done.card.id)}


def _by_path(items: list[Item]) -> dict[str, list[Item]]:
    grouped: dict[str, list[Item]] = {}
    for item in items:
        grouped.setdefault(item.reading.path, []).append(item)
    return grouped


@router.get("/exports", response=Exported)
def export(request: Request, query: Query[ExportQuery]) -> FileResponse:
    # By way of a file, so that no transaction stays open for a slow reader.
    reply, notes = tempfile.SpooledTemporaryFile(1024 * 1024), list[str]()  # noqa: SIM115 (the response closes it)
    reply.write(b'{"files": [')
    for number, (path, pieces) in enumerate(export_scope(query.scope, query.layout, notes, actor=request.actor)):
        reply.write(b"," * bool(number) + b'{"path": %s, "content_base64": "' % json.dumps(path).encode())
        for piece in encode_pieces(pieces):
            reply.write(piece)
        reply.write(b'"}')
    reply.write(b'], "notes": %s}' % json.dumps(notes).encode())
    reply.seek(0)
    return FileResponse(reply, content_type="application/json")


@router.get("/sync", response=Stamp)
def get_stamp(request: Request, scope: str) -> dict[str, str]:
    """Returns a stamp that changes with the scope or its cards, so a watcher need not send its files to find out."""
    return {"stamp": stamp_of(access_scope(scope, actor=request.actor))}


@router.post("/sync", response=Synced, tags=[REPEATABLE])
def sync(request: Request, body: Sync) -> dict[str, Any]:
    """Merges a folder for `memgov sync`. Send every file of the folder, each with the state that it last got."""
    done = sync_folder(body, actor=request.actor)
    sent, waiting, card = _by_path(done.out.items), _by_path(done.out.waiting), done.proposed and done.proposed.card
    return {
        "files": [
            _synced(file, sent.get(file.reading.path, []), waiting.get(file.reading.path, [])) for file in done.files
        ],
        "card": card and {"id": str(card.id), "state": card.state, "missing": card.missing},
    }


def _synced(file: Merged, sent: list[Item], waiting: list[Item]) -> dict[str, Any]:
    remarks = {"down": file.came_down, "refused": file.reading.refused, "note": file.reading.notes}
    report = [
        *({"line": item.line, "what": "card" if item.by_card else "live", "detail": item.effect} for item in sent),
        *({"line": item.line, "what": "waiting", "detail": item.effect} for item in waiting),
        *({"line": each.line, "what": what, "detail": each.reason} for what in remarks for each in remarks[what]),
        *(
            {"line": each.line, "what": "conflict", "detail": each.reason, "theirs": each.theirs}
            for each in file.clashes
        ),
    ]
    content = encode(file.new) if file.new not in (None, file.old) and file.new is not None else None
    return {
        "path": file.reading.path,
        "write": file.new != file.old,
        "content_base64": content,
        "state": file.state,
        "report": report,
    }
