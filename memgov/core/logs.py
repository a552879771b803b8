import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)  # in a worker, the job's id


def name_of(error: BaseException) -> str:
    """Returns an error's class name, which is safe to keep. Its message may quote memory text, as the database's do."""
    return f"{type(error).__module__}.{type(error).__qualname__}"


def without_address(record: logging.LogRecord) -> bool:
    """Logs a request's route in place of its path, which can hold a sign-in link, a subject or a file name."""
    request: Any = getattr(record, "request", None)
    if hasattr(request, "path") and isinstance(record.args, tuple) and record.args:
        route = f"/{request.resolver_match.route}" if request.resolver_match else "no route"
        record.args = (*record.args[:-1], route)
    return True


def without_error_text(record: logging.LogRecord) -> bool:
    """Removes the error text and traceback that Celery puts into a failed task's log message."""
    if record.exc_info and isinstance(record.args, dict):
        record.msg, record.args = "Task %s failed", (record.args.get("name"),)
    return True


class TextlessFormatter(logging.Formatter):
    """Logs where an exception arose and its type, and leaves out its message."""

    def formatException(self, ei: Any) -> str:
        error, parts = ei[1], []
        while error is not None:
            parts.append("".join(traceback.format_tb(error.__traceback__)) + name_of(error))
            error = error.__cause__
        return "\ncaused by\n".join(parts)


class JsonFormatter(TextlessFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            # Django logs a crash once the middleware that set the id has returned.
            "request_id": request_id.get() or getattr(getattr(record, "request", None), "id", None),
            **getattr(record, "fields", {}),
        }
        return json.dumps(line | ({"error": self.formatException(record.exc_info)} if record.exc_info else {}))
