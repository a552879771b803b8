import sys


class CannotRun(Exception):
    """Stops a command with one sentence that says what to do."""


def say(message: str) -> None:
    """Prints progress to stderr, so that stdout holds only a command's result."""
    print(message, file=sys.stderr, flush=True)
