import base64
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from memgov_client.cli.common import (
    DEFAULT_URL,
    DryRun,
    ScopeOption,
    Source,
    Stop,
    Token,
    Url,
    about_card,
    connected,
    place,
    say,
    show,
)
from memgov_client.cli.folder import MARKDOWN, STATE, Folder, State

READ = (*MARKDOWN, ".txt", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv")
BATCH_BYTES = 50_000  # a few seconds' work, so that the bar moves
COUNTS = ("added", "changed", "removed", "unchanged")


class Mode(StrEnum):
    AUTO = "auto"
    ENTRIES = "entries"
    FILES = "files"


class Layout(StrEnum):
    MARKDOWN = "markdown"
    CLAUDE_CODE = "claude-code"
    JSON = "json"


def _progress() -> Progress:
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True))


def _folder_of(given: Path) -> Folder:
    """Returns the folder that paths are counted from: a synced one that holds `given`, or else the nearest."""
    nearest = given.resolve() if given.is_dir() else given.resolve().parent
    return Folder(next((each for each in (nearest, *nearest.parents) if (each / STATE).is_file()), nearest))


def _gathered(paths: list[Path]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for given in paths:
        if not given.exists():
            raise Stop(f"There is no file or folder {given}.")
        folder = _folder_of(given)
        inside = given.resolve().relative_to(folder.root)
        for found in Folder(given).listed() if given.is_dir() else [""]:
            path = (inside / found).as_posix()
            is_read = path.lower().endswith(READ) or not given.is_dir()
            if why := folder.why_not(path) if is_read else "it is not a kind of file that holds memory":
                show(f"Skipped {path}: {why}.")
            elif path in files:
                raise Stop(f"Two files would both be {path}. Import the folder that holds them both.")
            else:
                files[path] = folder.read(path) or b""
    if not files:
        raise Stop("There is nothing there to import.")
    return files


def _batches(files: dict[str, bytes], *, whole: bool) -> Iterator[dict[str, bytes]]:
    """Splits files into requests. A folder with a MEMORY.md stays together, as its neighbours say how to read it."""
    indexed = {path.rpartition("/")[0] for path in files if path.rpartition("/")[2].lower() == "memory.md"}
    batch: dict[str, bytes] = {}
    last = None
    for path in sorted(files, key=lambda each: each.rpartition("/")):
        folder = path.rpartition("/")[0]
        if not whole and sum(map(len, batch.values())) > BATCH_BYTES and not (folder == last and folder in indexed):
            yield batch
            batch = {}
        batch[path], last = files[path], folder
    yield batch


def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    scope: ScopeOption = None,
    mode: Annotated[Mode, typer.Option("--as", help="auto goes by each file's name.")] = Mode.AUTO,
    source: Source = None,
    dry_run: DryRun = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Import Markdown files, another system's export, or promptfoo tests. Exits with 3 if any line is refused."""
    files, replies = _gathered(paths), []
    with connected(url, token) as client, _progress() as progress:
        me = client.request("GET", "/me")
        scope = scope or me["scope"]
        task = progress.add_task("Files", total=len(files))
        for batch in _batches(files, whole=scope.startswith(("workflow/", "shared/"))):  # there it is one card
            sent = [{"path": path, "content_base64": base64.b64encode(each).decode()} for path, each in batch.items()]
            body = {"scope": scope, "as": mode.value, "files": sent, "dry_run": dry_run, "source": source}
            replies.append(client.request("POST", "/imports", json=body))
            progress.advance(task, len(batch))
    _report(replies, scope, url, dry_run=dry_run)
    root, *others = {_folder_of(each).root for each in paths}
    if not (others or dry_run) and (any(each.is_dir() for each in paths) or (root / STATE).is_file()):
        _prepare_sync(Folder(root), scope, replies)
    if any(reply["refused"] for reply in replies):
        raise typer.Exit(3)


def _report(replies: list[dict[str, Any]], scope: str, url: str, *, dry_run: bool) -> None:
    def counted(counts: Any) -> str:
        return ", ".join(f"{counts[name]} {name}" for name in COUNTS if counts[name]) or "nothing"

    total = Counter[str]()
    for reply in replies:
        total.update({name: reply[name] for name in (*COUNTS, "pending")})
        for file in reply["files"]:
            show(f"{file['path']}: {counted(file)}{f' (as {how})' if (how := file['read_as']) else ''}")
        for word, name in (("Refused", "refused"), ("Look at", "flagged"), ("Note", "notes")):
            for each in reply[name]:
                show(f"{word} {place(each['path'], each['line'])}: {each['reason']}")
    waiting = f" {total['pending']} of these wait for approval." if total["pending"] else ""
    show(f"{scope}: {counted(total)}.{waiting}{' This was a dry run: nothing has changed.' * dry_run}")
    for reply in (each for each in replies if each["card"]):
        show(f"{reply['notice'] or ''} {about_card(reply['card'], url)}".strip())


def _prepare_sync(folder: Folder, scope: str, replies: list[dict[str, Any]]) -> None:
    """Records the imported lines, so that a sync can tell one deleted since from one that was never here."""
    try:
        state = folder.state() or State(scope)
        for file in (each for reply in replies for each in reply["files"] if each["state"]):
            known = state.files.get(file["path"]) or file["state"]
            state.files[file["path"]] = known | {"seen": sorted({*known["seen"], *file["state"]["seen"]})}
        if state.scope == scope and state.files:
            folder.save(state)
    except Stop as stop:
        say(f"{stop} The import itself is done.")


def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    scope: ScopeOption = None,
    layout: Layout = Layout.MARKDOWN,
    force: Annotated[bool, typer.Option("--force", help="Replace files that are there and differ.")] = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Write a scope out as Markdown, as Claude Code's memory folder, or as JSON for another memgov."""
    folder = Folder(directory)
    with connected(url, token) as client, _progress() as progress:
        task = progress.add_task("Files", total=None)
        scope = scope or client.request("GET", "/me")["scope"]
        reply = client.request("GET", "/exports", params={"scope": scope, "layout": layout.value})
        files = {each["path"]: base64.b64decode(each["content_base64"]) for each in reply["files"]}
        skipped = {path: why for path in files if (why := folder.why_not(path))}
        files = {path: content for path, content in files.items() if path not in skipped}
        if not force and (differ := [path for path in files if folder.read(path) not in (None, files[path])]):
            raise Stop(f"{differ[0]} is already in {directory}, and differs. Choose an empty folder, or add --force.")
        progress.update(task, total=len(files))
        for path, content in files.items():
            folder.write(path, content)
            progress.advance(task)
    for remark in (*(f"Skipped {path}: {why}." for path, why in skipped.items()), *reply["notes"]):
        show(remark)
    show(f"{scope}: {len(files)} {'file' if len(files) == 1 else 'files'} in {directory}.")
