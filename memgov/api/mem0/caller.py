"""Calls the REST routes with a mem0 client's token, so that their limits, rules, manifests and audit all apply."""

import json
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

from django.core.handlers.wsgi import WSGIRequest
from django.urls import resolve

from audit.actions import record_refusal
from memgov.api.problems import PREFIX
from memgov.core.errors import Refusal, Unauthenticated
from memgov.core.inputs import parse_id
from memgov.core.tenant import in_tenant
from memgov.store.models import Entry, Level
from memgov.tenancy import credentials
from memgov.tenancy.actions.tokens import find_token
from memgov.tenancy.actor import Actor


class Relayed(Refusal):
    """A route's refusal, which the route has already counted and audited."""

    def __init__(self, status: int, code: str, detail: str, **extra: Any) -> None:
        super().__init__(code, detail, **extra)
        self.status = status


@dataclass(frozen=True)
class Caller:
    secret: str
    tenant_id: int
    mode: str = ""
    user: str = ""

    @classmethod
    def of(cls, headers: Any) -> "Caller":
        scheme, _, secret = headers.get("Authorization", "").partition(" ")
        tenant_id = credentials.tenant_of(secret) if scheme.lower() in ("token", "bearer") else None
        if tenant_id is None:
            raise Unauthenticated("no_valid_token", _REWORDED["no_valid_token"])
        return cls(secret, tenant_id, headers.get("Token-Mode", ""))

    def acting_for(self, user: str) -> "Caller":
        return replace(self, user=user)

    def send(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self.exchange(method, path, body, **query)[1]

    def exchange(self, method: str, path: str, body: Any = None, **query: Any) -> tuple[int, Any]:
        """Returns the route's status and reply, or raises its refusal."""
        content = b"" if body is None else json.dumps(body, ensure_ascii=False).encode()
        request = WSGIRequest(
            {
                "REQUEST_METHOD": method,
                "PATH_INFO": f"{PREFIX}{path}",
                "QUERY_STRING": urlencode({name: value for name, value in query.items() if value is not None}),
                "CONTENT_LENGTH": str(len(content)),
                "HTTP_AUTHORIZATION": f"Bearer {self.secret}",
                "HTTP_ON_BEHALF_OF": self.user,
                "HTTP_TOKEN_MODE": self.mode,
                "wsgi.input": BytesIO(content),
            }
        )
        request.resolver_match = match = resolve(request.path_info)
        response = match.func(request, **match.kwargs)
        reply = json.loads(response.content)
        if response.status_code >= 400:
            extra = {name: reply[name] for name in ("retry_after", "entry") if name in reply}
            raise Relayed(reply["status"], reply["code"], _REWORDED.get(reply["code"], reply["detail"]), **extra)
        return response.status_code, reply

    def get_entry(self, memory_id: str, part: str = "", **query: Any) -> tuple["Caller", Any]:
        """Reads by id, for which mem0 sends no user. Also returns the caller as acting for the entry's person.

        Looking that person up grants nothing: the route still decides whether this token may act for them.
        """
        entry_id = parse_id(memory_id, "memory")
        with in_tenant(self.tenant_id):
            held = Entry.objects.filter(id=entry_id, scope__level=Level.USER).values_list(
                "scope__holder__handle", flat=True
            )
            caller = self.acting_for(held.first() or "")
        try:
            return caller, caller.send("GET", f"entries/{entry_id}{part}", **query)
        except Relayed as refusal:
            if refusal.code in ("not_acting_for", "not_found"):  # what is hidden looks the same as what is missing
                raise Relayed(404, "not_found", "There is no such memory, or you may not see it.") from None
            raise

    def record(self, refusal: Refusal, attempted: str) -> None:
        with in_tenant(self.tenant_id):
            if token := find_token(self.secret):
                record_refusal(refusal, actor=Actor(token.principal), attempted=attempted)


# The routes' own wording names headers that a mem0 client's user never sees.
_REWORDED = {
    "no_valid_token": "Give a memgov token that is in force as api_key.",
    "not_acting_for": (
        "user_id: This token may not act for that person. An agent's acts_for lists its users, "
        'and "*" there never covers staff.'
    ),
    "scope_forbidden": (
        "This token may not use that memory. An agent_id with no user_id must be the token's own agent, "
        "and a user_id needs a main token."
    ),
}
