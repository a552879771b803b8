"""Decides what goes over HTTP and when it is sent again. Nothing here waits or does I/O."""

import json
import os
import random
import uuid
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from memgov_client.calls import Call, given
from memgov_client.errors import BY_STATUS, MemgovError, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_WAIT = 0.25
LONGEST_WAIT = 30.0
_READS = ("/recall", "/context", "/screen", "/sources/check")
_BUSY = (502, 503, 504)

Outcome = httpx2.Response | httpx2.RequestError


@dataclass(frozen=True)
class Settings:
    url: str
    token: str = field(repr=False)
    on_behalf_of: str | None
    timeout: float
    retries: int

    @classmethod
    def resolve(cls, url: str | None, token: str | None, user: str | None, timeout: float, retries: int) -> "Settings":
        url = url or os.environ.get("MEMGOV_URL") or DEFAULT_URL
        token = os.environ.get("MEMGOV_TOKEN", "") if token is None else token
        return cls(url.strip().rstrip("/").removesuffix("/api/v1"), token.strip(), user, timeout, retries)


def build_request(call: Call, settings: Settings) -> httpx2.Request:
    """Builds the request once for all its attempts, so that they share an Idempotency-Key."""
    headers = {**(call.headers or {}), **_identify(settings)}
    if call.method.upper() not in ("GET", "HEAD") and call.path not in _READS:
        headers["Idempotency-Key"] = str(uuid.uuid4())
    if call.json is not None:
        headers["Content-Type"] = "application/json"
    params = {name: _write_time(v) if isinstance(v, date) else v for name, v in given(**call.params or {}).items()}
    url = f"{_check_url(settings.url)}/api/v1/{call.path.removeprefix('/')}"
    try:
        return httpx2.Request(
            call.method,
            url,
            params=params or None,
            headers=headers,
            content=None
            if call.json is None
            else json.dumps(call.json, default=_write_time, allow_nan=False, ensure_ascii=False).encode(),
            extensions={"timeout": httpx2.Timeout(settings.timeout).as_dict()},
        )
    except (TypeError, ValueError, httpx2.InvalidURL) as error:
        raise MemgovError("bad_argument", f"The request cannot be sent ({error}); correct that value.") from error


def _identify(settings: Settings) -> dict[str, str]:
    """Returns the caller's headers, checked here since the HTTP library's own error would quote the token."""
    if not settings.token:
        raise MemgovError("no_token", "There is no token; set MEMGOV_TOKEN to one from `memgov token TENANT/HANDLE`.")
    headers = given(**{"Authorization": f"Bearer {settings.token}", "On-Behalf-Of": settings.on_behalf_of})
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable() and value == value.strip()):
            what = "token" if name == "Authorization" else "handle in on_behalf_of"
            raise MemgovError("bad_argument", f"The {what} holds a character that cannot be in one; copy it again.")
    return headers


def _check_url(url: str) -> str:
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise MemgovError("bad_url", f"{url!r} is not a server's address; set MEMGOV_URL to one like {DEFAULT_URL}.")
    return url


def _write_time(value: Any) -> str:
    if not isinstance(value, date):
        raise TypeError(f"a {type(value).__name__} is not JSON")
    return value.isoformat()


def wait_before_retry(outcome: Outcome, attempt: int, settings: Settings) -> float | None:
    """Returns the seconds to wait, or None if this outcome is final. Attempts count from 0."""
    if attempt >= settings.retries:
        return None
    if isinstance(outcome, httpx2.Response):
        is_too_fast = outcome.status_code == 429 and (_body(outcome) or {}).get("code", "too_fast") == "too_fast"
        if not (is_too_fast or outcome.status_code in _BUSY):
            return None
        if (asked := _retry_after(outcome.headers.get("Retry-After", ""))) is not None:
            return min(max(asked, 0), LONGEST_WAIT)
    # Jittered, so that a fleet that lost the server together does not come back together.
    return min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_WAIT) * random.uniform(0.5, 1)


def _retry_after(header: str) -> float | None:
    if header.isdecimal():
        return float(header)
    try:
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None


def read_reply(outcome: Outcome, settings: Settings) -> dict[str, Any]:
    url = settings.url
    if isinstance(outcome, httpx2.TimeoutException):
        detail = f"memgov at {url} did not answer in {settings.timeout:g} seconds; check it, or raise the timeout."
        raise Unreachable("timeout", detail) from outcome
    if isinstance(outcome, httpx2.RequestError):
        cause = str(outcome).rstrip(".") or type(outcome).__name__
        detail = f"memgov cannot be reached at {url} ({cause}); start it with `memgov up`, or correct MEMGOV_URL."
        raise Unreachable("unreachable", detail) from outcome
    status, body = outcome.status_code, _body(outcome)
    if outcome.is_success and body is not None:
        return body
    if body and isinstance(body.get("code"), str) and isinstance(body.get("detail"), str):
        raise BY_STATUS.get(status, MemgovError)(body["code"], body["detail"], status, body)
    if status >= 500 or status == 429:
        raise MemgovError("unavailable", f"{url} answered {status}; check that memgov is up, then try again.", status)
    detail = f"{url} answered {status}, but not as memgov does; check that MEMGOV_URL is memgov's own address."
    raise MemgovError("unexpected_reply", detail, status)


def _body(response: httpx2.Response) -> dict[str, Any] | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
