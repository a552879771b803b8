"""Runs Django as WSGI on threads, which is about twice as fast as its own ASGI handler.

a2wsgi's middleware crosses between the thread and the loop four times for each reply. Crossing once saves a tenth of
a recall's time.
"""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler

from memgov.api.problems import body_limit

THREADS = 16  # fewer than the connections in the pool

Message = dict[str, Any]
_handler, _threads = WSGIHandler(), ThreadPoolExecutor(THREADS)


async def serve(scope: Any, receive: Any, send: Any) -> None:
    # WSGI needs a Content-Length, which a chunked request lacks. Reading here also keeps slow senders off the threads.
    # One byte past the limit is enough for Django to refuse the body.
    body, more, limit = BytesIO(), True, body_limit(scope["path"])
    while more and body.tell() <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body.write(message.get("body", b""))
        more = message.get("more_body", False)
    environ = {**build_environ(scope, body), "CONTENT_LENGTH": str(body.tell())}  # type: ignore[arg-type]
    body.seek(0)
    loop = asyncio.get_running_loop()

    def send_now(message: Message) -> None:
        asyncio.run_coroutine_threadsafe(send(message), loop).result()

    for message in await loop.run_in_executor(_threads, contextvars.Context().run, _respond, environ, send_now):
        await send(message)


def _respond(environ: Any, send_now: Callable[[Message], None]) -> list[Message]:
    """Returns what is left to send. A stream is sent from here, since it reads through this thread's connection."""
    start: Message = {"type": "http.response.start"}

    def note_start(status: str, headers: list[tuple[str, str]]) -> None:
        pairs = [(name.lower().encode("latin1"), value.strip().encode("latin1")) for name, value in headers]
        start.update(status=int(status[:3]), headers=pairs)

    response: Any = _handler(environ, note_start)  # type: ignore[arg-type]
    with closing(response):
        if not response.streaming:
            return [start, {"type": "http.response.body", "body": response.content}]
        send_now(start)
        for chunk in response:
            send_now({"type": "http.response.body", "body": chunk, "more_body": True})
        return [{"type": "http.response.body"}]
