from typing import Any

from memgov.tenancy.actions.tokens import may_make_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode, Principal


def token_context(principal: Principal, actor: Actor) -> dict[str, Any]:
    """The result is the context that `parts/tokens.html` and `parts/deactivate.html` need."""
    return {
        "principal": principal,
        "tokens": principal.tokens.filter(revoked_at=None).select_related("created_by").order_by("created_at"),
        "may_make_token": may_make_token(principal, actor=actor),
        "modes": Mode.values,
        "manages": actor.is_admin and principal.id != actor.id,
    }
