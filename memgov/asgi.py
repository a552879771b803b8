"""The web application. Django runs as WSGI on threads, which is about twice as fast as its own ASGI handler."""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgov.settings")

THREADS = 16  # fewer than the connections in the pool

_django: Any = WSGIMiddleware(get_wsgi_application(), workers=THREADS)  # type: ignore[arg-type]


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        from memgov.store import embedder

        embedder.load_in_background()
    if scope["type"] != "http":
        return await _django(scope, receive, send)

    # WSGI needs a Content-Length, which a chunked request lacks. Reading here also keeps slow senders off the threads.
    # One byte past the limit is enough for Django to refuse the body.
    body, more = bytearray(), True
    while more and len(body) <= settings.MEMGOV_MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        more = message.get("more_body", False)
    headers = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]

    async def whole_body() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body), "more_body": False}

    return await _django({**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}, whole_body, send)
