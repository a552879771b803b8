from pathlib import Path
from typing import Annotated

import typer

from audit.documents import CERTIFICATE
from audit.verify import NotWhole
from audit.verify_documents import Verified, describe_log, verify_path
from memgov.cli.database import tenant_named
from memgov.cli.output import CannotRun
from memgov_client.cli.common import printable

app = typer.Typer(help="The audit log.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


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
    _check(directory)  # so that a log which was edited in the database is not handed over unawares


@app.command()
def verify(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A bundle, an inspection pack or a certificate.")],
    key: Annotated[Path | None, typer.Option(help="The key.txt of a bundle that you trust.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="A checkpoint that was kept earlier.")] = None,
) -> None:
    """Check a bundle, an inspection pack or a certificate of erasure, with no database. Exits with 1 if not whole."""
    for given in (path, key, checkpoint):
        if given and not given.exists():
            raise CannotRun(f"Nothing was checked: there is no {given}.")
    found = _check(path, key, checkpoint)
    if not key:
        print("Anybody can make a key, so compare this one with a key that you trust, or give that key with --key.")
    if found.log and not checkpoint:
        print("Only an earlier checkpoint that was kept elsewhere (--checkpoint) shows that it was not signed anew.")


def _check(path: Path, key: Path | None = None, checkpoint: Path | None = None) -> Verified:
    try:
        found = verify_path(path, key_file=key, checkpoint_file=checkpoint)
    except NotWhole as fault:
        raise CannotRun(printable(f"{path} is not whole. {fault}")) from None
    print(printable(f"{path} is whole: {_describe(found)}, by the key {found.key}."))
    return found


def _describe(found: Verified) -> str:
    log = describe_log(found.log) if found.log else ""
    if not found.document:
        return log
    says = found.document.content
    if found.document.kind == CERTIFICATE:
        return (
            f"the certificate of erasure {says['erasure']} of {says['tenant']}, "
            f"destroyed at {says['destroyed_at']}, signed at {says['signed_at']}"
        )
    return f"the report on {says['scope'] or 'all scopes'} from {says['since']} to {says['until']}, and its log, {log}"
