"""Wraps every route: checks the token and the limits, enters the tenant, and audits a refusal."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import timedelta
from functools import partial, wraps
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.security import HttpBearer

from audit.actions import record_refusal
from corrections.replay import tokens as replay_tokens
from memgov.api import early_embedding, idempotency, reading
from memgov.api.problems import problem, unavailable
from memgov.core import throttle
from memgov.core.errors import Forbidden, Refusal, TooFast, Unauthenticated
from memgov.core.tenant import in_tenant
from memgov.gateway.replay_view import ReplayView
from memgov.tenancy import credentials
from memgov.tenancy.actions.tokens import actor_for, find_token, in_project, narrowed
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Token

_OPEN_TO_REPLAYS = {"POST /api/v1/recall", "POST /api/v1/context", "GET /api/v1/entries", "GET /api/v1/entries/<id>"}
READS = "Reading"  # the tag of routes that use POST and write nothing, so are never answered from a kept reply
REPEATABLE = "Safe to repeat"  # and of one whose reply is too large to keep, and which needs no key


class Request(HttpRequest):
    actor: Actor
    replay_view: ReplayView | None  # set for a replay's token, which reads through it and nothing else
    json: Any


class Bearer(HttpBearer):
    """Describes the scheme in OpenAPI. `guard` has checked the token by the time this runs."""

    def authenticate(self, request: Any, token: str) -> Actor:
        return request.actor


class ParsedBody(Parser):
    def parse_body(self, request: Any) -> Any:
        return request.json


def guard(run: Any) -> Callable[..., HttpResponse]:
    operation: Operation = run.__self__
    parameters = {name for model in operation.models for name in reading.query_names(model)}

    def perform(request: Request, **arguments: str) -> HttpResponse:
        reading.refuse_unstorable(
            {name: value for name, value in arguments.items() if name not in ("id", "handle", "finding", "entry")}
        )
        reading.check_query(request, parameters)
        request.json = reading.parse_body(request)
        respond = partial(run, request, **arguments)
        if request.method == "GET" or {READS, REPEATABLE} & set(operation.tags or []):
            return respond()
        return idempotency.once(request, request.json, request.actor, respond)

    @wraps(run)
    def guarded(request: Request, **arguments: str) -> HttpResponse:
        attempted = f"{request.method} /{request.resolver_match.route if request.resolver_match else ''}"
        try:
            return _authenticated(request, partial(perform, request, **arguments), attempted, arguments.get("id", ""))
        except (OperationalError, InterfaceError):
            return problem(unavailable())

    return guarded


def no_token() -> Unauthenticated:
    return Unauthenticated("no_valid_token", "Send `Authorization: Bearer <token>` with a token that is in force.")


def bearer_of(authorization: str) -> tuple[str, int | None]:
    """Returns the bearer token's secret, and the tenant that it names."""
    scheme, _, secret = authorization.partition(" ")
    return secret, credentials.tenant_of(secret) if scheme.lower() == "bearer" else None


def _authenticated(request: Request, perform: Callable[[], HttpResponse], attempted: str, target: str) -> HttpResponse:
    secret, tenant_id = bearer_of(request.headers.get("Authorization", ""))
    if tenant_id is None:
        return problem(no_token())
    # Outside the transaction, or one token's requests would queue on the counter's row.
    limit, digest = settings.MEMGOV_MAX_REQUESTS_PER_MINUTE, credentials.digest(secret)
    calls, seconds = throttle.number_of(f"token:{digest}", limit=limit, window=timedelta(minutes=1))

    try:
        with (
            early_embedding.for_call(request, attempted, digest) if calls <= limit else nullcontext(),
            in_tenant(tenant_id),
        ):
            is_replays = secret.startswith(f"{replay_tokens.PREFIX}_")
            if (token := (replay_tokens.find_replay_token if is_replays else find_token)(secret)) is None:
                return problem(no_token())
            request.actor, request.replay_view = (
                Actor(token.principal) if isinstance(token, Token) else Actor.process(),
                None,
            )
            if isinstance(token, Token) and (token.revoked_at or not token.principal.is_active):
                raise no_token()
            if calls > limit:
                raise TooFast("too_fast", f"A token may make {limit:,} requests a minute.", retry_after=seconds)
            if isinstance(token, Token):
                request.actor = actor_for(token, reading.header(request, "On-Behalf-Of"))
                request.actor = narrowed(request.actor, reading.header(request, "Token-Mode"))
                request.actor = in_project(request.actor, reading.header(request, "Project"))
            elif attempted in _OPEN_TO_REPLAYS:
                request.replay_view = replay_tokens.replay_view_of(token)
            else:
                detail = "A replay's token can only get a context, and recall, list and get entries."
                raise Forbidden("read_only_token", detail)
            early_embedding.note_accepted(digest)
            return perform()
    except Refusal as refusal:
        if calls <= limit + 1:  # a flood is one event a minute
            with in_tenant(tenant_id):
                record_refusal(refusal, actor=request.actor, attempted=attempted, target_id=_as_id(target))
        return problem(refusal)


def _as_id(text: str) -> UUID | None:
    with suppress(ValueError):
        return UUID(text)
    return None
