"""Turns refusals into RFC 9457 problems."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import HttpRequest, JsonResponse

from memgov.api import metrics
from memgov.core.errors import Invalid, Refusal, TooLarge, Unavailable
from memgov.core.inputs import explain, path
from memgov.core.links import console_path

PREFIX = "/api/v1/"
FOR_PROGRAMS = (PREFIX, "/mem0/")
_ACTIONS = ("add", "replace", "retire")


def problem(refusal: Refusal) -> JsonResponse:
    metrics.REFUSALS.labels(refusal.code).inc()
    body = {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
        **refusal.extra,
    }
    response = JsonResponse(body, status=refusal.status, content_type="application/problem+json")
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if "retry_after" in refusal.extra:
        response["Retry-After"] = refusal.extra["retry_after"]
    return response


def body_limit(path: str) -> int:
    if path.startswith((f"{PREFIX}sources", console_path("sources"))) and not path.endswith("/check"):
        return int(settings.MEMGOV_MAX_SOURCE_BYTES * 1.4) + 64 * 1024  # room for base64
    takes_files = path in (f"{PREFIX}imports", f"{PREFIX}sync", console_path("import"))
    return int(settings.MEMGOV_MAX_IMPORT_BYTES if takes_files else settings.MEMGOV_MAX_BODY_BYTES)


def too_large(request: HttpRequest) -> TooLarge | None:
    length, limit = request.headers.get("Content-Length", ""), body_limit(request.path)
    is_over = length.isdecimal() and int(length) > limit
    return TooLarge("too_large", f"The body is over the limit of {limit:,} bytes. Send less.") if is_over else None


def unavailable() -> Unavailable:
    return Unavailable("unavailable", "The database is busy or out of reach. Try again shortly.", retry_after=5)


def invalid(errors: Sequence[dict[str, Any]]) -> Invalid:
    return Invalid.fields([(_field(error["loc"]), explain(error)) for error in errors])


def _field(location: Sequence[Any]) -> str:
    """Returns the field as the caller wrote it, without the argument's name or the tag of a change."""
    parts = list(location[2:] if location[0] == "body" else location[-1:])
    if parts[:1] == ["changes"] and len(parts) > 2 and parts[2] in _ACTIONS:
        del parts[2]
    return path(parts)
