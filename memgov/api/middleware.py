import logging
import re
import secrets
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from memgov.api import metrics
from memgov.api.problems import FOR_PROGRAMS, PREFIX, problem, too_large
from memgov.core.errors import WrongMethod
from memgov.core.logs import request_id

Respond = Callable[[HttpRequest], HttpResponse]


logger = logging.getLogger("memgov.requests")
_USABLE_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
PROBES = ("/readyz", "/healthz", "/metrics")  # asked for by IP address, and their replies hold no link
REDIRECTS, MOST_REDIRECTS = "memgov_redirects", 3
NO_PROTO = (
    "memgov keeps sending this browser to https, and keeps being called over http. "
    "The proxy in front of it must send the header X-Forwarded-Proto: https.\n"
)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


def observe(respond: Respond) -> Respond:
    """Gives a request its id, and times it. It is known by its route, since an address can hold a link or a search."""

    def middleware(request: Any) -> HttpResponse:
        start, given = time.perf_counter(), request.META.get("HTTP_X_REQUEST_ID", "")
        request.id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        outer = request_id.set(request.id)
        response = respond(request)
        response["X-Request-ID"], seconds = request.id, time.perf_counter() - start
        if request.resolver_match:
            route = f"{request.method if request.method in _METHODS else 'OTHER'} /{request.resolver_match.route}"
            metrics.LATENCY.labels(route).observe(seconds)
            logger.info(route, extra={"fields": {"status": response.status_code, "ms": round(seconds * 1000, 1)}})
        request_id.reset(outer)
        return response

    return middleware


def stop_endless_redirects(respond: Respond) -> Respond:
    """Says what is wrong when a proxy ends TLS without saying so, which would send a browser round for ever."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if response.status_code != 301 or request.is_secure() or not settings.SECURE_SSL_REDIRECT:
            return response
        if len(count := request.COOKIES.get(REDIRECTS, "")) >= MOST_REDIRECTS:
            logger.warning(NO_PROTO.strip())
            return HttpResponse(NO_PROTO, "text/plain", 502)
        response["Cache-Control"] = "no-store"  # or the browser would go round without asking
        response.set_cookie(REDIRECTS, f"{count}1", max_age=3, httponly=True)
        return response

    return middleware


def skip_console_middleware(respond: Respond) -> Respond:
    """Sends API calls and probes straight to their view, past the middleware that only pages need."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path not in PROBES:
            if not request.path.startswith(FOR_PROGRAMS) or request.path == f"{PREFIX}docs":
                return respond(request)
            request.get_host()  # refuses one that is not allowed
        request.resolver_match = match = resolve(request.path_info)
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
        if response.status_code == WrongMethod.status:  # which django-ninja answers in plain text
            allowed = response["Allow"]
            response = problem(WrongMethod("wrong_method", f"This route takes {allowed}."))
            response["Allow"] = allowed
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    return middleware


def limit_body(respond: Respond) -> Respond:
    """Refuses a page's request whose body is too large. The API does so once it knows who is calling."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(FOR_PROGRAMS) and (refusal := too_large(request)):
            return HttpResponse(refusal.detail, status=refusal.status, content_type="text/plain")
        return respond(request)

    return middleware
