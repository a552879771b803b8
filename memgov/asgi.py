"""The web application: MCP at /mcp, and Django for the rest."""

import asyncio
import gc
import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgov.settings")

django.setup(set_prefix=False)

# These need Django to be set up.
from memgov.api import bridge  # noqa: E402
from memgov.api.mcp.server import Mcp  # noqa: E402
from memgov.gateway.index import drop_idle_caches  # noqa: E402
from memgov.store import embedder  # noqa: E402

_mcp = Mcp(bridge.serve)


async def _drop_idle_caches_regularly() -> None:
    while True:
        await asyncio.sleep(300)
        drop_idle_caches()


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    embedder.load_in_background()
    tidying = asyncio.create_task(_drop_idle_caches_regularly())
    gc.set_threshold(50_000)  # a request makes many objects, and nearly all die with it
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
        return await send({"type": "websocket.close"})
    return await (_mcp if scope["path"].rstrip("/") == "/mcp" else bridge.serve)(scope, receive, send)
