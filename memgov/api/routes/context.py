from typing import Any
from uuid import UUID

from ninja import Router
from pydantic import Field

from corrections.cards.context import ContextRequest, context_for, context_in_replay
from memgov.api.requests import READS, Request
from memgov.api.shapes import Shape
from memgov.gateway.context.lines import Line, Section

router = Router(tags=[READS])
OMISSIONS_NAMED = 200


class ContextItem(Shape):
    id: UUID
    version: int
    scope: str
    section: Section
    line: int = Field(description="Where it starts in `text`, from 1.")
    labels: list[str]
    why: str


class Omission(Shape):
    reason: str
    count: int = 1
    section: Section | None = None
    id: UUID | None = None
    version: int | None = None
    key: str | None = Field(None, description="Of a session's value.")
    card: str | None = None


class Context(Shape):
    text: str
    tokens: int = Field(description="An estimate: a third of its bytes.")
    stable_chars: int = Field(description="This much of `text` seldom changes between calls, so cache it.")
    items: list[ContextItem]
    omitted: list[Omission]
    manifest: UUID
    notice: str | None


def _named(line: Line) -> dict[str, Any]:
    entry = (
        {"id": line.entry.id, "version": line.entry.version, "scope": line.entry.scope.address} if line.entry else {}
    )
    return {**entry, "section": line.section, "key": line.key, "card": line.card}


@router.post("/context", response=Context)
def get_context(request: Request, body: ContextRequest = ContextRequest()) -> dict[str, Any]:
    """Returns everything that an agent needs at the start of a session, as one text that fits a budget."""
    replay_view = request.replay_view
    context = (
        context_in_replay(replay_view, body, actor=request.actor)
        if replay_view
        else context_for(body, actor=request.actor)
    )
    counted = {"over_budget": len(context.over_budget[OMISSIONS_NAMED:]), **context.withheld}
    return {
        "text": context.text,
        "tokens": context.tokens,
        "stable_chars": context.stable_chars,
        "items": [
            {**_named(line), "line": number, "labels": line.labels, "why": line.why}
            for number, line in context.served
            if line.entry
        ],
        "omitted": [
            *({**_named(line), "reason": "over_budget"} for line in context.over_budget[:OMISSIONS_NAMED]),
            *({"reason": reason, "count": count} for reason, count in counted.items() if count),
        ],
        "manifest": context.manifest.id,
        "notice": context.notice,
    }
