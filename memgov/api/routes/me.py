from datetime import datetime
from typing import Any

from ninja import Router

from corrections.actions.away import Away, come_back, go_away
from memgov.api.requests import Request
from memgov.api.shapes import Shape
from memgov.gateway.visibility import access_scopes, own_address

router = Router(tags=["Agents"])


class Me(Shape):
    handle: str
    kind: str
    mode: str
    user: str | None
    scope: str
    scopes: list[str]
    capabilities: list[str]
    stand_in: str | None
    away_until: datetime | None


@router.get("/me", response=Me)
def who_am_i(request: Request) -> dict[str, Any]:
    """Returns whose token this is, their own scope, and the scopes that they read."""
    actor = request.actor
    return {
        "handle": actor.principal.handle,
        "kind": actor.principal.kind,
        "mode": actor.mode,
        "user": actor.user and actor.user.handle,
        "scope": own_address(actor),
        "capabilities": actor.principal.capabilities,
        "scopes": sorted(map(str, access_scopes(None, actor=actor))),
        "stand_in": actor.principal.stand_in and actor.principal.stand_in.handle,
        "away_until": actor.principal.away_until,
    }


@router.put("/me/away", response=Me)
def be_away(request: Request, body: Away) -> dict[str, Any]:
    """Names who approves, publishes and rolls back in the caller's place, in workflow and shared scopes."""
    go_away(body, actor=request.actor)
    return who_am_i(request)


@router.delete("/me/away", response=Me)
def be_back(request: Request) -> dict[str, Any]:
    come_back(actor=request.actor)
    return who_am_i(request)
