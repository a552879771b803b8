from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions import sources as actions
from corrections.actions.findings import draft_mending_card
from corrections.actions.sources import NewSource, SourceFile, TextToCheck
from corrections.models import Finding as StoredFinding
from corrections.models import Source as StoredSource
from corrections.queries.sources import access_source, findings_of, listed_sources, readable_passages, scopes_sourced_by
from memgov.api import present, shapes
from memgov.api.requests import READS, Request
from memgov.api.routes.paging import Paging
from memgov.core.inputs import Input
from memgov.core.pages import page

router = Router(tags=["Sources"])


class NewEdition(Input):
    file: SourceFile


class Source(shapes.Shape):
    id: UUID
    name: str
    scopes: list[str]
    state: Literal["processing", "ready", "failed"]
    edition: int = Field(description="The newest edition's number, from 1.")
    passages: int = Field(description="How many the edition in use has.")
    error: str | None
    url: str | None
    refresh_hours: int | None
    retired: bool


class SourceFinding(shapes.Shape):
    id: UUID
    entry: UUID
    result: StoredFinding.Result
    reason: str
    passage: shapes.Passage | None
    old_passage: shapes.Passage | None
    card: UUID | None


class TextChecked(shapes.Shape):
    result: Literal["supported", "contradicted", "not_found"]
    reason: str | None
    passages: list[shapes.Passage]


def _source(row: StoredSource) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "name", "state", "refresh_hours")},
        "scopes": sorted(scope.address for scope in row.scopes.all()),
        "edition": max(row.latest, 1),
        "passages": row.current.passage_count if row.current else 0,
        "error": row.error or None,
        "url": row.url or None,
        "retired": row.retired_at is not None,
    }


@router.post("/sources", response={201: Source})
def add_source(request: Request, body: NewSource) -> Status[Any]:
    """Adds a document that cards are checked against. It takes an admin, or a person who approves every scope named."""
    return Status(201, _source(actions.add_source(body, actor=request.actor)))


@router.get("/sources", response=shapes.Listing[Source])
def list_sources(request: Request, query: Query[Paging]) -> dict[str, Any]:
    """Lists the sources in use that the caller may read. An agent reads none."""
    found = page(listed_sources(request.actor), limit=query.limit, cursor=query.cursor)
    return {"items": [_source(each) for each in found.items], "next_cursor": found.next_cursor}


@router.post("/sources/check", response=TextChecked, tags=[READS])
def check_text(request: Request, body: TextToCheck) -> dict[str, Any]:
    """Says whether a scope's sources support a text, and keeps nothing. Only their readers get the passages."""
    answer, actor = actions.check_text(body, actor=request.actor), request.actor
    passages = readable_passages(answer["passages"], actor)
    reads_sources = body.scope in {scope.address for scope in scopes_sourced_by(actor)}
    shown = [present.passage(passages[each]) for each in answer["passages"] if each in passages]
    return {"result": answer["result"], "reason": answer["reason"] if reads_sources else None, "passages": shown}


@router.get("/sources/{id}", response=Source)
def get_source(request: Request, id: str) -> dict[str, Any]:
    return _source(access_source(id, actor=request.actor))


@router.delete("/sources/{id}", response=Source)
def retire_source(request: Request, id: str) -> dict[str, Any]:
    """Retires the source. Receipts still reach the editions that they name."""
    return _source(actions.retire_source(id, actor=request.actor))


@router.post("/sources/{id}/editions", response={201: Source, 200: Source})
def add_edition(request: Request, id: str, body: NewEdition) -> Status[Any]:
    """Adds the next edition. The same bytes as the newest answer 200, and make none."""
    source, is_new = actions.add_edition(id, body.file, actor=request.actor)
    return Status(201 if is_new else 200, _source(source))


@router.get("/sources/{id}/findings", response=shapes.Listing[SourceFinding])
def list_findings(request: Request, id: str, query: Query[Paging]) -> dict[str, Any]:
    """Lists the live entries that are at odds with the newest edition."""
    source = access_source(id, actor=request.actor)
    found = page(findings_of(source, request.actor), limit=query.limit, cursor=query.cursor)
    cited = (passage for each in found.items for passage in (each.passage_id, each.old_passage_id))
    passages = {key: present.passage(each) for key, each in readable_passages(cited, request.actor).items()}
    items = [
        {
            **{name: getattr(each, name) for name in ("id", "result", "reason")},
            "entry": each.entry_id,
            "passage": passages.get(str(each.passage_id)),
            "old_passage": passages.get(str(each.old_passage_id)),
            "card": each.card_id,
        }
        for each in found.items
    ]
    return {"items": items, "next_cursor": found.next_cursor}


@router.post("/sources/{id}/findings/{finding}/card", response={201: shapes.Card}, by_alias=True)
def draft_card_for_finding(request: Request, id: str, finding: str) -> Status[shapes.Card]:
    """Drafts the card that mends the entry. The caller is its proposer."""
    return Status(201, present.card(draft_mending_card(id, finding, actor=request.actor), request.actor))
