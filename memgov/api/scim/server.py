"""Checks a SCIM call's token, routes it, and answers in SCIM's own shapes."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import scim2_models as scim
from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from pydantic import ValidationError
from scim2_models import Context

from audit.actions import record_refusal
from memgov.api import reading
from memgov.api.problems import unavailable
from memgov.api.requests import bearer_of
from memgov.api.scim.filters import query_for
from memgov.api.scim.patches import patched
from memgov.api.scim.resources import Group, User
from memgov.core import throttle
from memgov.core.errors import Forbidden, Invalid, NotFound, Refusal, TooFast, Unauthenticated, WrongMethod
from memgov.core.inputs import parse_id
from memgov.core.tenant import in_tenant
from memgov.tenancy import credentials
from memgov.tenancy.actions.provisioning import deprovision
from memgov.tenancy.actions.scim_tokens import find_scim_token
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of

PAGE = 200
Model = type[User] | type[Group]
_MODELS: dict[str, Model] = {"Users": User, "Groups": Group}
_SCIM_TYPES = {409: "uniqueness", 422: "invalidValue"}
_CONFIG = scim.ServiceProviderConfig(
    patch=scim.Patch(supported=True),
    filter=scim.Filter(supported=True, max_results=PAGE),
    bulk=scim.Bulk(supported=False, max_operations=0, max_payload_size=0),
    change_password=scim.ChangePassword(supported=False),
    sort=scim.Sort(supported=False),
    etag=scim.ETag(supported=False),
    authentication_schemes=[
        scim.AuthenticationScheme.model_validate(
            {"type": "oauthbearertoken", "name": "Bearer token", "description": "From `memgov scim-token`."}
        )
    ],
)
# Providers send attributes that memgov does not keep, roles among them, and Entra ID has its own forms of PATCH.
_POLICY = scim.ScimPolicy(
    unknown=scim.ScimPolicy.Unknown.ignore,
    remove_value_as_filter=scim.ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=scim.ScimPolicy.UnmatchedPathFilter.create,
)
_SERVICE = scim.ScimProvider(_MODELS.values(), config=_CONFIG, policy=_POLICY)


def respond(request: HttpRequest, resource: str, id: str | None) -> HttpResponse:
    try:
        return _authenticated(request, resource, id)
    except (OperationalError, InterfaceError):
        return _error(unavailable())


def _authenticated(request: HttpRequest, resource: str, id: str | None) -> HttpResponse:
    no_token = Unauthenticated("no_valid_token", "Send `Authorization: Bearer` with a token from `memgov scim-token`.")
    secret, tenant_id = bearer_of(request.headers.get("Authorization", ""))
    if tenant_id is None:
        return _error(no_token)
    limit, actor = settings.MEMGOV_MAX_REQUESTS_PER_MINUTE, None
    calls, seconds = throttle.number_of(f"scim:{credentials.digest(secret)}", limit=limit, window=timedelta(minutes=1))
    try:
        with in_tenant(tenant_id), _SERVICE:
            if (token := find_scim_token(secret)) is None:
                return _error(no_token)
            actor = Actor(token.principal)
            if token.revoked_at:
                raise no_token
            if not sign_in_of(current_tenant()).scim:
                raise Forbidden("scim_off", "SCIM is off in this organisation's fleet file.")
            if calls > limit:
                raise TooFast("too_fast", f"A token may make {limit:,} requests a minute.", retry_after=seconds)
            return _route(request, resource, id, actor)
    except Refusal as refused:
        refusal = refused
    except scim.SCIMException as fault:
        refusal = Refusal("invalid", fault.detail, scim_type=fault.scim_type or None)
    except ValidationError as fault:
        error = scim.Error.from_validation_errors(fault)[0]
        refusal = Refusal("invalid", error.detail or "", scim_type=error.scim_type)
    if calls <= limit + 1:  # a flood is one event a minute
        with in_tenant(tenant_id):
            record_refusal(refusal, actor=actor, attempted="call SCIM")
    return _error(refusal)


def _route(request: HttpRequest, resource: str, id: str | None, actor: Actor) -> HttpResponse:
    if (model := _MODELS.get(resource)) is None:
        return _discover(request, resource, id)
    allowed = ("GET", "PUT", "PATCH", "DELETE") if id else ("GET", "POST")
    if request.method not in allowed:
        raise WrongMethod("wrong_method", f"This route takes {', '.join(allowed)}.", allow=", ".join(allowed))
    reading.refuse_unstorable(request.GET.dict())
    asked = {name: request.GET[name] for name in ("attributes", "excludedAttributes") if request.GET.get(name)}
    shown = scim.ResponseParameters[Any].model_validate(asked)
    with_members = "members" not in [str(each).lower() for each in shown.excluded_attributes or []]
    rows = model.rows(with_members=with_members)

    def present(row: Principal) -> dict[str, Any]:
        found = model.of(row, with_members=with_members)
        return found.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=shown)

    if request.method == "GET" and not id:
        paging = {name: request.GET[name] for name in ("startIndex", "count") if name in request.GET}
        search = scim.SearchRequest[Any].model_validate(paging)
        if "filter" in request.GET:
            rows = rows.filter(query_for(request.GET["filter"], resource))
        total, start, count = rows.count(), search.start_index or 1, PAGE if search.count is None else search.count
        page = rows.order_by("created_at", "id")[start - 1 : start - 1 + min(count, PAGE)] if start <= total else []
        return _list([present(row) for row in page], total, start)
    if request.method == "GET":
        return _reply(present(_found(rows, id)))

    body = None if request.method == "DELETE" else reading.parse_body(request)
    lock_tenant()  # before the row is read, so that two PATCHes of one group do not lose either's members
    row = _found(model.rows(), id) if id else None
    if row and request.method == "DELETE":
        deprovision(row, actor=actor)
        return HttpResponse(status=204)
    if not isinstance(body, dict):
        raise Invalid("malformed_json", "The body must be a JSON object.")
    if row and request.method == "PATCH":
        sent = patched(model, row, body)
    else:
        context = Context.RESOURCE_REPLACEMENT_REQUEST if row else Context.RESOURCE_CREATION_REQUEST
        sent = model.model_validate(body, scim_ctx=context)
    saved_id = sent.save(row, actor=actor).id
    if model is Group and request.method == "PATCH" and not asked:  # to spare listing all of its members again
        return HttpResponse(status=204)
    saved = rows.get(id=saved_id)
    if row:
        return _reply(present(saved))
    return _reply(present(saved), 201, Location=f"{settings.MEMGOV_URL.rstrip('/')}/scim/v2/{resource}/{saved.id}")


def _found(rows: Any, id: str | None) -> Principal:
    row: Principal | None = rows.filter(id=parse_id(id or "", "user or group")).first()
    if row is None:
        raise NotFound("user or group")
    return row


def _discover(request: HttpRequest, resource: str, id: str | None) -> HttpResponse:
    lists: dict[str, Sequence[scim.Resource[Any]]] = {
        "ServiceProviderConfig": [_CONFIG],
        "Schemas": _SERVICE.schemas,
        "ResourceTypes": _SERVICE.resource_types,
    }
    listed = [each for each in lists.get(resource, ()) if id in (None, each.id)]
    if not listed:
        raise NotFound("SCIM resource")
    if request.method != "GET":
        raise WrongMethod("wrong_method", "This route takes GET.", allow="GET")
    found = [each.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE) for each in listed]
    return _reply(found[0]) if id or resource == "ServiceProviderConfig" else _list(found, len(found), 1)


def _list(resources: list[dict[str, Any]], total: int, start: int) -> HttpResponse:
    counts = {"totalResults": total, "startIndex": start, "itemsPerPage": len(resources)}
    return _reply({"schemas": [scim.ListResponse.__schema__], **counts, "Resources": resources})


def _reply(body: dict[str, Any], status: int = 200, **headers: str) -> HttpResponse:
    return JsonResponse(body, status=status, content_type="application/scim+json", headers=headers)


def _error(refusal: Refusal) -> HttpResponse:
    status = 400 if isinstance(refusal, Invalid) else refusal.status
    usual = "invalidSyntax" if refusal.code == "malformed_json" else _SCIM_TYPES.get(refusal.status)
    error = scim.Error(status=status, scim_type=refusal.extra.get("scim_type", usual), detail=refusal.detail)
    headers = {
        "WWW-Authenticate": "Bearer" if status == 401 else None,
        "Retry-After": refusal.extra.get("retry_after"),
        "Allow": refusal.extra.get("allow"),
    }
    return _reply(error.model_dump(), status, **{name: str(value) for name, value in headers.items() if value})
