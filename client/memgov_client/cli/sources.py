"""Implements `sources push`, which keeps one source for each document in a folder, and `sources list`."""

from pathlib import Path
from time import monotonic, sleep
from typing import Annotated

import typer

from memgov_client import Client, Conflict, Invalid
from memgov_client.cli.common import DEFAULT_URL, PATIENCE, Stop, Token, Url, connected, show
from memgov_client.cli.folder import Folder
from memgov_client.results import Source

DOCUMENTS = (".md", ".markdown", ".txt", ".html", ".htm", ".pdf", ".docx")
POLL = 0.3  # seconds


def push(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    scopes: Annotated[list[str], typer.Option("--scope", metavar="ADDRESS", help="Repeat it for several scopes.")],
    wait: Annotated[bool, typer.Option(help="Wait until each source is ready or has failed.")] = True,
    timeout: Annotated[int, typer.Option(min=0, help="The most seconds to wait.")] = PATIENCE,
    prune: Annotated[bool, typer.Option("--prune", help="Retire the sources whose files are gone.")] = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Make each document in a folder a source, or its next edition. Exits with 1 if any fails."""
    if not directory.is_dir():
        raise Stop(f"There is no folder {directory}.")
    folder = Folder(directory)
    paths, sent, has_failed = _documents_in(folder), dict[str, Source](), False
    with connected(url, token) as client:
        pushed = (each for each in client.list_sources() if not each.url and set(each.scopes) == set(scopes))
        known = {each.name: each for each in pushed if each.name.lower().endswith(DOCUMENTS)}
        for path in paths:
            try:
                sent[path] = _send(client, path, folder.read(path) or b"", scopes, known.get(path))
            except (Invalid, Conflict, Stop) as refusal:
                show(f"{path}: failed. {refusal}")
                has_failed = True
        deadline = monotonic() + timeout
        for path, source in sent.items():
            source = _settled(client, source, deadline) if wait else source
            is_unchanged = path in known and known[path].edition == source.edition
            is_late = wait and source.state == "processing"
            advice = f" It was not ready in {timeout} seconds. Check that a worker is running." * is_late
            show(f"{path}: {'unchanged, ' * is_unchanged}{_described(client, source)}{advice}")
            has_failed |= is_late or source.state == "failed"
        for name in sorted(known.keys() - set(folder.listed())):
            if prune:
                client.retire_source(known[name].id)
            show(f"{name}: its file is gone{', so it is retired' if prune else '. Add --prune to retire it'}.")
    if has_failed:
        raise typer.Exit(1)


def _documents_in(folder: Folder) -> list[str]:
    paths = []
    for path in folder.listed():
        if "/." in f"/{path}":
            continue
        why = folder.why_not(path)
        if why is None and path.lower().endswith(DOCUMENTS):
            paths.append(path)
        else:
            show(f"Skipped {path}: {why or 'it is not Markdown, text, HTML, PDF or DOCX'}.")
    if not paths:
        raise Stop(f"There is no document in {folder.root}. A document's name ends in {', '.join(DOCUMENTS)}.")
    return paths


def _send(client: Client, path: str, content: bytes, scopes: list[str], known: Source | None) -> Source:
    if known:
        return client.add_edition(known.id, path, content)
    source = client.add_source(path, scopes, content=content)
    if source.name != path:  # the next push would not find it, and would add it again
        client.retire_source(source.id)
        raise Stop(f"memgov would keep its name as {source.name}. Rename the file.")
    return source


def _settled(client: Client, source: Source, deadline: float) -> Source:
    while source.state == "processing" and (source := client.get_source(source.id)).state == "processing":
        if monotonic() >= deadline:
            break
        sleep(POLL)
    return source


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _described(client: Client, source: Source) -> str:
    facts = [f"edition {source.edition}", source.state]
    if source.state == "ready":
        facts.append(_counted(source.passages, "passage"))
        if not source.error:  # or else the entries have not been checked, and "0 findings" would mislead
            facts.append(_counted(len(client.list_findings(source.id)), "finding"))
    return f"{', '.join(facts)}. {source.error or ''}".strip()


def list_sources(url: Url = DEFAULT_URL, token: Token = None) -> None:
    """List the sources that you may read."""
    with connected(url, token) as client:
        sources = sorted(client.list_sources(), key=lambda each: each.name)
        for source in sources:
            show(f"{source.name} ({', '.join(source.scopes)}): {_described(client, source)}")
    if not sources:
        show("There is no source that you may read. An approver or an admin adds them with `memgov sources push`.")
