"""Defines `memgov-client`, whose commands need only a token. The server's `memgov` has them too."""

import sys

import typer

from memgov_client import MemgovError
from memgov_client.cli import bisect, claude_code, corrections, hooks, sources, sync, transfer
from memgov_client.cli.common import Stop, say


def add_commands(app: typer.Typer) -> None:
    app.command("correct")(corrections.correct)
    app.command("bisect")(bisect.bisect)
    app.command("import")(transfer.import_files)
    app.command("export")(transfer.export)
    app.command("sync")(sync.sync)
    documents = typer.Typer(help="The documents that cards are checked against.", no_args_is_help=True)
    documents.command("push")(sources.push)
    documents.command("list")(sources.list_sources)
    app.add_typer(documents, name="sources")
    connect = typer.Typer(help="Set an agent up to use memgov.", no_args_is_help=True)
    connect.command("claude-code")(claude_code.connect)
    app.add_typer(connect, name="connect")
    hook = typer.Typer(help="What `connect` sets Claude Code up to run.", no_args_is_help=True)
    hook.command("session-start")(hooks.session_start)
    hook.command("subagent-start")(hooks.subagent_start)
    hook.command("before-tool")(hooks.before_tool)
    hook.command("headers")(hooks.headers)
    app.add_typer(hook, name="hook", hidden=True)


def main() -> None:
    app = typer.Typer(
        help="Files and agents, connected to a memgov server.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    add_commands(app)
    try:
        app()
    except (Stop, MemgovError) as error:
        say(str(error))
        sys.exit(1)
