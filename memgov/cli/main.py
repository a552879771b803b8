"""Defines the `memgov` command. Models can be imported only once Django is set up, so each command imports its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from django.conf import settings
from django.db import OperationalError

from memgov.cli import audit, parts, slack
from memgov.cli import up as supervisor
from memgov.cli.backup.commands import backup, restore
from memgov.cli.database import database, set_up_django, tenant_named
from memgov.cli.output import CannotRun, say
from memgov.core.errors import Refusal
from memgov.core.home import Home
from memgov_client import MemgovError
from memgov_client.cli import add_commands
from memgov_client.cli.common import Stop

if TYPE_CHECKING:
    from memgov.tenancy.models import Principal

app = typer.Typer(
    help="Governed memory for AI agents. State is kept in MEMGOV_HOME.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
db = typer.Typer(help="The database.", no_args_is_help=True)
app.add_typer(db, name="db")
app.add_typer(audit.app, name="audit")
app.add_typer(slack.app, name="slack")
app.command()(backup)
app.command()(restore)
add_commands(app)

Who = Annotated[str, typer.Argument(metavar="TENANT/HANDLE")]


class TokenMode(StrEnum):
    MAIN = "main"
    SCHEDULED = "scheduled"
    SUBAGENT = "subagent"


@app.command()
def up(
    demo: Annotated[bool, typer.Option("--demo", help="Add a demo company and print its sign-in links.")] = False,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Run the database, broker, web server, worker and beat, until Ctrl-C."""
    supervisor.up(host=host, port=port, demo=demo)


@app.command()
def web(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Run one web server, on an outside database and broker. Run as many as you need."""
    parts.become("web server", host, port)


@app.command()
def worker() -> None:
    """Run one worker, on an outside database and broker. Run as many as you need."""
    parts.become("worker")


@app.command()
def beat() -> None:
    """Run the clock, on an outside database and broker. One is enough, and a second does no harm."""
    parts.become("beat")


@app.command()
def migrate() -> None:
    """Bring the database's schema up to date."""
    with database():
        print("The database is up to date.")


@app.command()
def doctor() -> None:
    """Check this installation, and say what to mend. Exits with 1 if there is a fault."""
    set_up_django()
    from memgov.cli.doctor import examine

    findings = list(examine())
    print("\n".join(f"{verdict:5}  {sentence}" for verdict, sentence in findings))
    raise typer.Exit(any(verdict == "FAULT" for verdict, _ in findings))


@app.command()
def apply(
    file: Path,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes without making them.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Deactivate what the file omits.")] = False,
) -> None:
    """Make a tenant match a fleet file."""
    set_up_django()
    from memgov.interchange.fleet.apply import apply_fleet
    from memgov.interchange.fleet.file import MAX_BYTES, read_fleet

    try:
        with file.open("rb") as opened:
            source = opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise CannotRun(f"{file} cannot be read: {error.strerror}.") from None
    try:
        fleet = read_fleet(source)
        with database():
            report = apply_fleet(fleet, prune=prune, dry_run=dry_run)
    except Refusal as refusal:
        raise CannotRun(f"{file} was not applied, and nothing has changed.\n{refusal.detail}") from None
    print("\n".join(report.changes) or "No changes.")
    for warning in report.warnings:
        print(f"Warning: {warning}")
    if dry_run:
        print("This was a dry run: nothing has changed.")


@app.command()
def remove_demo(yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete the demo company, with all that was added to it. `up --demo` will not make it again."""
    with database():
        from memgov.cli.demo import removal

        demo = removal.find_demo()
        if not yes:
            typer.confirm("Delete the tenant demo, with all of its memory, people and log?", abort=True)
        removal.remove(demo)
    print("The demo has been removed.")


@app.command()
def login(
    who: Who,
    reset: Annotated[
        bool, typer.Option("--reset", help="First remove their authenticator and their tie to single sign-on.")
    ] = False,
) -> None:
    """Print a single-use link that signs a person in and lets them set a password."""
    with _principal(who) as person:
        from memgov.console.links import link_url
        from memgov.tenancy.actions.sign_in import make_link, reset_sign_in
        from memgov.tenancy.actor import Actor

        if reset:
            reset_sign_in(person, actor=Actor.process())
        secret = make_link(person, actor=Actor.process())
    print(link_url(secret))


@app.command()
def token(who: Who, mode: TokenMode = TokenMode.MAIN) -> None:
    """Make a token for a person or an agent, and print it."""
    with _principal(who) as principal:
        from memgov.tenancy.actions.tokens import make_token
        from memgov.tenancy.actor import Actor

        secret = make_token(principal, mode.value, actor=Actor.process())
    print(secret)


@app.command()
def scim_token(
    tenant: str, revoke: Annotated[bool, typer.Option("--revoke", help="End the token, and make no other.")] = False
) -> None:
    """Print a token for the identity provider's SCIM calls. It ends the one before it."""
    with tenant_named(tenant):
        from memgov.tenancy.actions.scim_tokens import make_scim_token, revoke_scim_token
        from memgov.tenancy.actor import Actor

        if not revoke:
            said = make_scim_token(actor=Actor.process())
        else:
            said = "The token is revoked." if revoke_scim_token(actor=Actor.process()) else "No token was in force."
    print(said)


@app.command()
def secret(scope: Annotated[str, typer.Argument(metavar="TENANT/LEVEL/NAME")]) -> None:
    """Print the secret with which a scope's http runner signs its calls."""
    tenant_name, _, address = scope.partition("/")
    with tenant_named(tenant_name):
        from memgov.core.outbound import signing_secret
        from memgov.store.models import GOVERNED, Scope

        found = next((each for each in Scope.objects.filter(level__in=GOVERNED) if each.address == address), None)
    if found is None:
        raise CannotRun("There is no such scope: name it like acme/workflow/kyc.")
    print(signing_secret(found.id))


@app.command()
def reindex(
    prune: Annotated[bool, typer.Option("--prune", help="Then delete the vectors of every other model.")] = False,
    background: Annotated[bool, typer.Option("--background", help="Leave the work to the workers.")] = False,
) -> None:
    """Embed every live entry with the model in MEMGOV_EMBEDDER. It is safe to stop, and to run while serving."""
    if prune and background:
        raise CannotRun("Run --prune without --background, once the workers have finished.")
    with database():
        from memgov.cli import reindex

        print(reindex.reindex_in_background() if background else reindex.reindex(prune=prune))


@db.command()
def url(owner: Annotated[bool, typer.Option("--owner", help="The role that owns the database.")] = False) -> None:
    """Print a URL for psql. The private database answers while `memgov up` runs."""
    set_up_django()
    if owner and not settings.DATABASE_OWNER_URL:
        raise CannotRun("DATABASE_URL names an outside database, and its owner is not known: set DATABASE_OWNER_URL.")
    print(settings.DATABASE_OWNER_URL if owner else settings.DATABASE_URL)


@contextmanager
def _principal(who: str) -> Iterator["Principal"]:
    tenant_name, slash, handle = who.partition("/")
    if not slash or not who.isprintable():
        raise CannotRun("Name them as TENANT/HANDLE, such as acme/asha.")
    with tenant_named(tenant_name):
        from memgov.tenancy.models import Principal

        principal = Principal.objects.filter(handle=handle).first()
        if principal is None:
            raise CannotRun(f"{tenant_name} has nobody with the handle {handle}: add them with `memgov apply`.")
        yield principal


def main() -> None:
    served = {"url": Home.current().last_url}  # the client's commands default to this home's server
    try:
        groups = {"connect": {"claude-code": served}, "sources": dict.fromkeys(["push", "list"], served)}
        app(default_map={**dict.fromkeys(["bisect", "correct", "import", "export", "sync"], served), **groups})
    except (CannotRun, Refusal, Stop, MemgovError) as error:
        say(str(error))
        sys.exit(1)
    except OperationalError as error:  # its message is left out, since it could quote memory
        say(f"The database did not finish the command ({type(error.__cause__ or error).__name__}): run it again.")
        sys.exit(1)
