"""Implements `bisect`, which finds the change that broke a case."""

from time import monotonic, sleep
from typing import Annotated

import typer

from memgov_client.cli.common import DEFAULT_URL, PATIENCE, Stop, Token, Url, connected, show

POLL = 0.3  # seconds


def bisect(
    case: Annotated[str, typer.Argument(help="The case's id, from GET /cases.")],
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Find the card or the write after which a case stopped passing."""
    with connected(url, token) as client:
        result, deadline = client.bisect(case), monotonic() + PATIENCE
        while result.state == "running":
            if monotonic() > deadline:
                raise Stop(f"It has not finished in {PATIENCE} seconds. Check that a worker is running.")
            sleep(POLL)
            result = client.get_bisection(case)
    if result.state == "error":
        raise Stop(result.reason)
    if result.state != "found":
        return show("The case passes now." if result.state == "passing" else "No time was found at which it passed.")
    card = f", from the card {url.rstrip('/')}/admin/cards/{result.card}/" if result.card else ""
    cause = result.reason or f"It stopped passing at version {result.version}{card}"
    return show(f"Entry {result.entry}, after {result.replays} replays. {cause}")
