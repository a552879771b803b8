import logging
import traceback
from typing import Any


def name_of(error: BaseException) -> str:
    """What may be kept of an error. Its message may quote memory text, as the database's messages do."""
    return f"{type(error).__module__}.{type(error).__qualname__}"


class TextlessFormatter(logging.Formatter):
    """Logs where an exception arose and its type, and leaves out its message."""

    def formatException(self, ei: Any) -> str:
        error, parts = ei[1], []
        while error is not None:
            parts.append("".join(traceback.format_tb(error.__traceback__)) + name_of(error))
            error = error.__cause__
        return "\ncaused by\n".join(parts)
