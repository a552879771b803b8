from typing import Any

from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions.boards import Note, write_note
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.gateway import reads
from memgov.gateway.visibility import access_scope

router = Router(tags=["Boards"])


class Changes(shapes.ServedEntries):
    cursor: str = Field(description="Keep it, and send it next time to get only what has changed since.")


@router.post("/boards/{name}/notes", response={200: shapes.Live, 201: shapes.Live})
def write_to_board(request: Request, name: str, body: Note) -> Status[Any]:
    """Merges a note with what its key holds, by the key's rule. Read a board with `GET /entries?scope=board/NAME`."""
    board = access_scope(f"board/{name}", actor=request.actor)
    return present.written(write_note(board, body, actor=request.actor), request.actor)


@router.get("/boards/{name}/changes", response=Changes)
def follow_board(request: Request, name: str, query: Query[Paging]) -> dict[str, Any]:
    """Lists every version in the order written, retirements included."""
    board = access_scope(f"board/{name}", actor=request.actor)
    rows, cursor, manifest = reads.list_changes(board, limit=query.limit, cursor=query.cursor, actor=request.actor)
    items = [present.entry(row, request.actor) for row in rows]
    return {
        "items": items,
        "cursor": cursor,
        "next_cursor": cursor if len(rows) == query.limit else None,
        "manifest": manifest,
    }
