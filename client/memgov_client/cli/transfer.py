import base64
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from memgov_client.calls import quote_name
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
from memgov_client.cli.sync import Side

READ = (*MARKDOWN, ".txt", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv")
BATCH_BYTES = 50_000  # a few seconds' work, so that the bar moves
CHOICES = {
    "prefer": "Nothing was overwritten. Edit the line to match, or add --prefer disk or --prefer memgov.",
    "same_name": "Nothing was replaced. Run this again with --same-name keep-both or --same-name replace.",
}
COUNTS = ("added", "changed", "removed", "unchanged")


class Mode(StrEnum):
    AUTO = "auto"
    ENTRIES = "entries"
    FILES = "files"


class SameName(StrEnum):
    KEEP_BOTH = "keep-both"
    REPLACE = "replace"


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
    """Splits files into requests. A folder with a MEMORY.md stays together, as its neighbours say how to read it.

    So do the files that are not Markdown, since tests may refer to each other.
    """
    if not whole and (others := {path: each for path, each in files.items() if not path.lower().endswith(MARKDOWN)}):
        yield others
        files = {path: each for path, each in files.items() if path not in others}
    indexed = {path.rpartition("/")[0] for path in files if path.rpartition("/")[2].lower() == "memory.md"}
    batch: dict[str, bytes] = {}
    last = None
    for path in sorted(files, key=lambda each: each.rpartition("/")):
        folder = path.rpartition("/")[0]
        if not whole and sum(map(len, batch.values())) > BATCH_BYTES and not (folder == last and folder in indexed):
            yield batch
            batch = {}
        batch[path], last = files[path], folder
    if batch:
        yield batch


def import_files(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders and zip files.")] = None,
    scope: ScopeOption = None,
    mode: Annotated[Mode, typer.Option("--as", help="auto goes by each file's name.")] = Mode.AUTO,
    source: Source = None,
    dry_run: DryRun = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    prefer: Annotated[Side | None, typer.Option(help="Settle each conflict in favour of this side.")] = None,
    same_name: Annotated[SameName | None, typer.Option(help="For another file of a name that the scope has.")] = None,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Undo the import that printed this id.")] = None,
) -> None:
    """Import Markdown files, another system's export, or promptfoo tests. Exits with 3 if anything is left out."""
    if undo and not (paths or dry_run):
        return _undo(undo, url, token)
    if undo or not paths:
        raise Stop("Name the files to import, or else give only --undo and an import's id.")
    files, replies, import_id = _gathered(paths), [], None
    choices = {"prefer": prefer, "same_name": same_name and same_name.replace("-", "_")}
    with connected(url, token) as client, _progress() as progress:
        me = client.request("GET", "/me")
        scope = scope or me["scope"]
        task = progress.add_task("Files", total=len(files))
        for batch in _batches(files, whole=scope.startswith(("workflow/", "shared/"))):  # there it is one card
            sent = [{"path": path, "content_base64": base64.b64encode(each).decode()} for path, each in batch.items()]
            body = {"scope": scope, "as": mode.value, "files": sent, "dry_run": dry_run, "source": source}
            body |= {name: value for name, value in (choices | {"part_of": import_id}).items() if value}
            replies.append(client.request("POST", "/imports", json=body))
            import_id = replies[-1].get("id")
            progress.advance(task, len(batch))
    _report(replies, scope, url, dry_run=dry_run)
    if import_id:
        show(f"To undo it all: memgov import --undo {import_id}")
    root, *others = {_folder_of(each).root for each in paths}
    if not (others or dry_run) and (any(each.is_dir() for each in paths) or (root / STATE).is_file()):
        _prepare_sync(Folder(root), scope, replies)
    if any(reply["refused"] for reply in replies):
        raise typer.Exit(3)
    return None


def _undo(import_id: str, url: str, token: str | None) -> None:
    with connected(url, token) as client:
        done = client.request("POST", f"/imports/{quote_name(import_id)}/undo")
    show(f"{done['scope']}: {done['undone']} undone.{' Its card is withdrawn.' * bool(done['withdrawn'])}")
    left = [f"Entry {each} has changed since, and stays." for each in done["changed_since"]]
    left += [
        f"Card {each} is published. An approver or the rollback owner can roll it back." for each in done["published"]
    ]
    left += [f"The rest waits for approval, in card {done['card']}."] * bool(done["card"])
    if left:
        show("\n".join(left))
        raise typer.Exit(3)


def _report(replies: list[dict[str, Any]], scope: str, url: str, *, dry_run: bool) -> None:
    def counted(counts: Any) -> str:
        return ", ".join(f"{counts[name]} {name}" for name in COUNTS if counts[name]) or "nothing"

    total = Counter[str]()
    for reply in replies:
        total.update({name: reply[name] for name in (*COUNTS, "pending")})
        for file in (each for each in reply["files"] if not each["path"].lower().endswith(".zip")):
            show(f"{file['path']}: {counted(file)}{f' (as {how})' if (how := file['read_as']) else ''}")
        for word, name in (("Refused", "refused"), ("Look at", "flagged"), ("Note", "notes")):
            for each in reply[name]:
                theirs = "".join(f"\n    memgov has: {line}" for line in (each.get("theirs") or "").splitlines()[:20])
                heading = "Conflict" if each.get("settled_by") else word
                show(f"{heading} {place(each['path'], each['line'])}: {each['reason']}{theirs}")
    if any(each["reason"].endswith("import it as entries.") for reply in replies for each in reply["notes"]):
        show("To import a file as entries, add --as entries.")
    needed = {each.get("settled_by") for reply in replies for each in reply["refused"]}
    for advice in (advice for choice, advice in CHOICES.items() if choice in needed):
        show(advice)
    waiting = f" {total['pending']} of these wait for approval, and are not served until then." * bool(total["pending"])
    refused = f" Left out: {count}." if (count := sum(len(reply["refused"]) for reply in replies)) else ""
    show(f"{scope}: {counted(total)}.{waiting}{refused}{' This was a dry run: nothing has changed.' * dry_run}")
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
