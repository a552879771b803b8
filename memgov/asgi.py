"""The web application. Django runs as WSGI on threads, which is about twice as fast as its own ASGI handler."""

import asyncio
import gc
import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgov.settings")

THREADS = 16  # fewer than the connections in the pool

_wsgi: Any = WSGIMiddleware(get_wsgi_application(), workers=THREADS)  # type: ignore[arg-type]

# These need Django to be set up.
from memgov.api.mcp.server import Mcp  # noqa: E402
from memgov.api.problems import body_limit  # noqa: E402
from memgov.gateway.shelves import drop_idle_shelves  # noqa: E402
from memgov.store import embedder  # noqa: E402


async def _django(scope: dict[str, Any], receive: Any, send: Any) -> None:
    # WSGI needs a Content-Length, which a chunked request lacks. Reading here also keeps slow senders off the threads.
    # One byte past the limit is enough for Django to refuse the body.
    body, more, limit = bytearray(), True, body_limit(scope["path"])
    while more and len(body) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        more = message.get("more_body", False)
    headers = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]

    async def whole_body() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body), "more_body": False}

    return await _wsgi({**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}, whole_body, send)


_mcp = Mcp(_django)


async def _drop_idle_shelves() -> None:
    while True:
        await asyncio.sleep(300)
        drop_idle_shelves()


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    embedder.load_in_background()
    tidying = asyncio.create_task(_drop_idle_shelves())
    gc.freeze()  # or each full collection would walk all that has been imported
    async with _mcp.sessions.run():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    tidying.cancel()
    await send({"type": "lifespan.shutdown.complete"})


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        return await _lifespan(receive, send)
    if scope["type"] != "http":
        return await _wsgi(scope, receive, send)
    return await (_mcp if scope["path"].rstrip("/") == "/mcp" else _django)(scope, receive, send)
