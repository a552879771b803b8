from typing import Any

from ninja import Router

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
    }
