import re
import sys
from typing import Annotated, Any

import typer

from memgov_client import Client

DEFAULT_URL = "http://127.0.0.1:8000"
PATIENCE = 600  # seconds; a large import is embedded before it answers

Url = Annotated[str, typer.Option(envvar="MEMGOV_URL", help="The server.")]
Token = Annotated[str | None, typer.Option(envvar="MEMGOV_TOKEN", show_default=False, help="From `memgov token`.")]
ScopeOption = Annotated[str | None, typer.Option(help="Such as agent/my-bot. By default, the token's own.")]
Source = Annotated[str | None, typer.Option(help="Where this comes from, for a card.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]


class Stop(Exception):
    """Stops a command with one sentence that names the cause and the fix."""


def printable(text: str) -> str:
    """Replaces control characters, so that other people's words cannot drive the terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    print(printable(text), flush=True)


def connected(url: str, token: str | None, **options: Any) -> Client:
    if not token:
        raise Stop("This needs a token: set MEMGOV_TOKEN to one from `memgov token TENANT/HANDLE` or the console.")
    return Client(url, token, **{"timeout": PATIENCE, **options})


def place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


def about_card(card: dict[str, Any], url: str) -> str:
    needs = f", and needs: {', '.join(card['missing']).replace('_', ' ')}" if card["missing"] else ""
    return f"The card is {card['state'].replace('_', ' ')}{needs}. {url.rstrip('/')}/admin/cards/{card['id']}/"
