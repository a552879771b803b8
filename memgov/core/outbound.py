"""Calls runners, models and webhooks, and fetches sources. Each call goes to a checked address, with no redirects."""

import base64
import http.client
import ipaddress
import json
import re
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import sleep, time
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.http import parse_http_date_safe
from pydantic import AfterValidator, Field
from standardwebhooks import Webhook

from memgov.core.shares import waiting_outside

T = TypeVar("T")

MAX_REPLY_BYTES = 1024 * 1024
ATTEMPTS = 5
LONGEST_WAIT = 60  # seconds between attempts; if the other side asks for more, the caller's job waits in its place
LONGEST_RETRY_AFTER = 24 * 60 * 60
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class CallFailed(Exception):
    """An outbound call failed. The message names the cause, and holds nothing that was sent or received."""

    def __init__(self, *cause: object, retry_after: float | None = None) -> None:
        super().__init__(*cause)
        self.retry_after = retry_after  # seconds; None where another attempt would fail in the same way


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not (url.isascii() and url.isprintable()) or " " in url:
        raise ValueError("Must be an http:// or https:// address")
    if parts.username or parts.password:
        raise ValueError("Must not hold a user name or password; check the signature of each call instead")
    return url


Url = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]


def _host(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f:.]*:[0-9a-f.]*", name := name.lower()):
        raise ValueError("Must be a host's name alone, such as models.example.com, with no port or wildcard")
    return name


Host = Annotated[str, Field(max_length=253), AfterValidator(_host)]
Hosts = Sequence[str] | None  # those that a tenant may call; None allows any


def is_listed(url: str, hosts: Hosts) -> bool:
    return hosts is None or urlsplit(url).hostname in hosts


def not_listed(url: str) -> str:
    return f"{urlsplit(url).hostname} is not among the tenant's outbound_hosts. Add it to the fleet file."


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):  # these forms carry an IPv4 address inside
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def signing_secret(owner: object) -> str:
    """Derives an owner's signing secret from the secret key, so that the database never holds it."""
    return "whsec_" + base64.b64encode(salted_hmac("signing", str(owner), algorithm="sha256").digest()).decode()


def post_signed(
    url: str,
    body: dict[str, Any],
    *,
    secret: str,
    message_id: str,
    timeout: float,
    hosts: Hosts,
    attempts: int = ATTEMPTS,
) -> bytes:
    """Posts a body signed as the Standard Webhooks specification says, and returns the reply."""
    text = json.dumps(body)

    def attempt() -> bytes:
        now = timezone.now()  # each is signed afresh, as the receiver refuses an old signature
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(message_id, now, text),
        }
        return post(url, text, headers=headers, timeout=timeout, hosts=hosts, attempts=1)

    return _with_retries(attempt, attempts)


def post(
    url: str, body: str, *, headers: dict[str, str], timeout: float, hosts: Hosts, attempts: int = ATTEMPTS
) -> bytes:
    """Posts JSON and returns the reply. Once connected, `timeout` covers the whole exchange, however slow."""
    headers = {"Content-Type": "application/json", **headers}
    return _with_retries(
        partial(_call, "POST", url, body.encode(), headers, timeout, hosts, MAX_REPLY_BYTES), attempts
    )[0]


def get(url: str, *, timeout: float, hosts: Hosts, limit: int) -> tuple[bytes, str]:
    """Fetches a document of at most `limit` bytes, and returns it with its media type."""
    return _with_retries(partial(_call, "GET", url, None, {}, timeout, hosts, limit), ATTEMPTS)


def _with_retries(call: Callable[[], T], attempts: int) -> T:
    """Tries again after a 429, a 5xx, a time-out or a lost connection: in 1, 2, 4 and 8 seconds, or when asked to."""
    with waiting_outside():
        for number in range(attempts - 1):
            try:
                return call()
            except CallFailed as failure:
                if failure.retry_after is None or failure.retry_after > LONGEST_WAIT:
                    raise
                sleep(max(failure.retry_after, 2**number))
        return call()


def _seconds_in(retry_after: str) -> float:
    """Reads a Retry-After header, which is a number of seconds or a date."""
    date = parse_http_date_safe(retry_after)
    asked = float(retry_after) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after) else (date or 0) - time()
    return min(max(asked, 0), LONGEST_RETRY_AFTER)


def _call(
    method: str, url: str, body: bytes | None, headers: dict[str, str], timeout: float, hosts: Hosts, limit: int
) -> tuple[bytes, str]:
    if not is_listed(url, hosts):
        raise CallFailed(not_listed(url))
    parts = urlsplit(url)
    host, is_tls = parts.hostname or "", parts.scheme == "https"
    connection = http.client.HTTPConnection(host, parts.port or (443 if is_tls else 80))
    timed_out = threading.Event()
    try:
        with _connect(host, connection.port, timeout) as raw, raw.dup() as same:
            watchdog = threading.Timer(timeout, _cut, [same, timed_out])
            watchdog.start()
            try:
                connection.sock = ssl.create_default_context().wrap_socket(raw, server_hostname=host) if is_tls else raw
                target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
                connection.request(method, target, body, {"Host": parts.netloc, "User-Agent": "memgov"} | headers)
                with connection.getresponse() as response:
                    status, reply = response.status, response.read(limit + 1)
                    wait = _seconds_in(response.getheader("Retry-After", "").strip())
                    media_type = response.getheader("Content-Type", "").partition(";")[0].strip().lower()
                    if response.length and len(reply) <= limit:
                        raise http.client.IncompleteRead(b"")
            finally:
                watchdog.cancel()
                connection.close()
        if timed_out.is_set():
            raise TimeoutError
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        if timed_out.is_set() or isinstance(error, TimeoutError):
            raise CallFailed(f"{host} did not answer within {timeout:g} seconds.", retry_after=0) from None
        may_pass = 0 if isinstance(error, ConnectionError | http.client.IncompleteRead) else None
        raise CallFailed(f"The call to {host} failed ({type(error).__name__}).", retry_after=may_pass) from None
    if not 200 <= status < 300:
        raise CallFailed(
            f"{host} answered with status {status}{', and redirects are not followed' * (300 <= status < 400)}.",
            retry_after=wait if status in (408, 429) or status >= 500 else None,
        )
    if len(reply) > limit:
        raise CallFailed(f"The reply from {host} is over the limit of {limit / 1024**2:g} MB.")
    return reply, media_type


def allowed_addresses(host: str, port: int | None) -> list[str]:
    addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if host not in settings.MEMGOV_OUTBOUND_ALLOW and not all(map(is_public, addresses)):
        raise CallFailed(f"{host} is a private address. To call it, list it in MEMGOV_OUTBOUND_ALLOW.")
    return addresses


def _connect(host: str, port: int, timeout: float) -> socket.socket:
    """Connects to the very addresses that it checked, so a second lookup cannot give another."""
    addresses = allowed_addresses(host, port)
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), timeout)
    return socket.create_connection((addresses[-1], port), timeout)


def _cut(connection: socket.socket, timed_out: threading.Event) -> None:
    timed_out.set()
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
