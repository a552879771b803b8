from pathlib import Path
from typing import Annotated

import typer

from audit.chain import Statement
from audit.verify import NotWhole
from audit.verify import verify as verify_bundle
from memgov.cli.database import tenant_named
from memgov.cli.output import CannotRun

app = typer.Typer(help="The audit log.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


def _span(head: Statement) -> str:
    return f"events {head.first} to {head.seq} of {head.tenant}, signed at {head.at}"


@app.command()
def export(tenant: str, directory: Folder) -> None:
    """Seal what is pending, and write a bundle to a new or empty folder."""
    try:
        if directory.exists() and any(directory.iterdir()):
            raise CannotRun(f"{directory} is not empty, and an earlier bundle is evidence. Name a new folder.")
        with tenant_named(tenant):
            from audit.bundles import export_log
            from memgov.tenancy.actor import Actor

            _, files = export_log(tenant, actor=Actor.process())
            directory.mkdir(parents=True, exist_ok=True)
            for name, pieces in files.items():
                with (directory / name).open("wb") as opened:
                    opened.writelines(pieces)
    except OSError as error:
        raise CannotRun(f"{directory} cannot be written: {error.strerror}.") from None
    verify(directory)  # so that a log which was edited in the database is not handed over unawares


@app.command()
def verify(
    directory: Folder,
    key: Annotated[Path | None, typer.Option(help="The key.txt of a bundle that you trust.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="A checkpoint that was kept earlier.")] = None,
) -> None:
    """Check a bundle, with no database. Exits with 1 if it is not whole."""
    for given in (directory, key, checkpoint):
        if given and not given.exists():
            raise CannotRun(f"Nothing was checked: there is no {given}.")
    try:
        head = verify_bundle(directory, key_file=key, checkpoint_file=checkpoint)
    except NotWhole as fault:
        raise CannotRun(f"{directory} is not whole. {fault}") from None
    print(f"{directory} is whole: {_span(head)}, by the key {head.key}.")
    if not checkpoint:
        print("Only an earlier checkpoint that was kept elsewhere (--checkpoint) shows that it was not signed anew.")
