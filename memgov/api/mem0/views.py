"""Routes a mem0 client's request, and answers a refusal in the form that the client makes its exceptions from."""

import re
from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from memgov.api import metrics, reading
from memgov.api.mem0 import operations
from memgov.api.mem0.caller import Caller, Relayed
from memgov.api.mem0.inputs import Paging, unsupported
from memgov.api.problems import unavailable
from memgov.core.errors import Refusal
from memgov.core.inputs import path

_MEMORY = "v1/memories/(?P<memory_id>[^/]+)"
_ROUTES: dict[str, Callable[..., Any]] = {
    "POST v3/memories/add": operations.add,
    "POST v3/memories/search": operations.search,
    "POST v3/memories": operations.get_all,
    f"GET {_MEMORY}": operations.get,
    f"PUT {_MEMORY}": operations.update,
    f"DELETE {_MEMORY}": operations.delete,
    f"GET {_MEMORY}/history": operations.history,
}
_UNSUPPORTED = {
    "DELETE v1/memories$": "delete_all",
    ".*profile": "profiles",
    r"\w+ v\d/entities": "users, delete_users, reset",
    r"\w+ v1/batch": "batch_update, batch_delete",
    r"\w+ v1/exports": "create_memory_export, get_memory_export",
    r"\w+ v1/summary": "get_summary",
    r"\w+ v1/feedback": "feedback",
    r"\w+ api/v1/webhooks": "webhooks",
    r"\w+ api/v1/orgs": "project",
}


@csrf_exempt
def serve(request: HttpRequest, route: str) -> JsonResponse:
    try:
        reply = _answer(request, f"{request.method} {route.removesuffix('/')}")
    except Refusal as refusal:
        return _refused(refusal)
    except (OperationalError, InterfaceError):
        return _refused(unavailable())
    is_pending = isinstance(reply, dict) and reply.get("status") == "PENDING"
    return JsonResponse(reply, safe=False, status=202 if is_pending else 200)


def _answer(request: HttpRequest, called: str) -> Any:
    caller = Caller.of(request.headers)
    me = caller.send("GET", "me")  # checks the token, its rate and a pause before anything else is read
    if called == "GET v1/ping":  # the client does not start without both ids
        return {"status": "ok", "org_id": "memgov", "project_id": me["handle"], "user_email": None}
    try:
        operation, arguments = _operation_for(called)
        known = set(Paging.model_fields) if operation is operations.get_all else set()
        if "delete_linked" in request.META.get("QUERY_STRING", ""):
            raise unsupported("delete_linked")
        reading.check_query(request, known)
        return operation(caller, reading.parse_body(request), **arguments, **request.GET.dict())
    except Refusal as refusal:
        if not isinstance(refusal, Relayed):
            caller.record(refusal, "mem0 call")
        raise


def _operation_for(called: str) -> tuple[Callable[..., Any], dict[str, str]]:
    for pattern, operation in _ROUTES.items():
        if match := re.fullmatch(pattern, called):
            return operation, match.groupdict()
    name = next((name for pattern, name in _UNSUPPORTED.items() if re.match(pattern, called)), path([called]))
    raise unsupported(name, "memgov supports only add, search, get, get_all, update, delete and history, of mem0ai 2.")


def _refused(refusal: Refusal) -> JsonResponse:
    """The client reads `detail` only from plain application/json, so this is no RFC 9457 problem."""
    if not isinstance(refusal, Relayed):
        metrics.REFUSALS.labels(refusal.code).inc()
    response = JsonResponse({"code": refusal.code, "detail": refusal.detail, **refusal.extra}, status=refusal.status)
    if "retry_after" in refusal.extra:
        response["Retry-After"] = refusal.extra["retry_after"]
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Token"
    return response
