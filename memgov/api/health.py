from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from memgov.core import heartbeats
from memgov.store import embedder


def _reply(parts: dict[str, str]) -> JsonResponse:
    well = all(state in ("ok", "ready", "off") for state in parts.values())
    return JsonResponse(
        {"status": "ok" if well else "unwell", **parts},
        status=200 if well else 503,
        headers={} if well else {"Retry-After": "5"},
    )


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    """Answers whether this process can serve. Reads and writes need the database and nothing else."""
    try:
        connection.ensure_connection()
        return _reply({"database": "ok" if connection.is_usable() else "down"})
    except Error:
        return _reply({"database": "down"})


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        alive = heartbeats.alive()
    except Error:
        return _reply({"database": "down", "worker": "unknown", "beat": "unknown", "embedder": embedder.state()})
    processes = {name: "ok" if name in alive else "silent" for name in ("worker", "beat")}
    return _reply({"database": "ok", **processes, "embedder": embedder.state()})
