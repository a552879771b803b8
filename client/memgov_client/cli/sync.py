"""Implements `sync`, which sends a folder to the server to be merged, and writes what comes back."""

import base64
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from time import sleep
from typing import Annotated, Any

import typer

from memgov_client import Client, MemgovError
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

LINES_NAMED = 8
_DID = {"down": "written here", "live": "sent, and live", "card": "sent for approval", "waiting": "awaiting approval"}


class Side(StrEnum):
    DISK = "disk"
    MEMGOV = "memgov"


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    needs_attention: bool = False


@dataclass
class Syncer:
    folder: Folder
    client: Client
    url: str
    options: dict[str, Any]  # the scope, and the rest of the request
    outcome: Outcome = field(default_factory=Outcome)

    def state(self) -> State:
        return self.folder.state() or State(self.options["scope"])

    def paths(self, state: State) -> list[str]:
        return sorted({*(path for path in self.folder.listed() if path.lower().endswith(MARKDOWN)), *state.files})

    def once(self) -> Outcome:
        self.outcome, state = Outcome(), self.state()
        if self._round(state):
            self._round(state)
        return self.outcome

    def _round(self, state: State) -> bool:
        """Syncs once, and returns whether a file was saved while it was being merged."""
        sent = {path: self.folder.read(path) for path in self.paths(state) if self._may_touch(path)}
        files = [
            {
                "path": path,
                "content_base64": None if each is None else base64.b64encode(each).decode(),
                "state": state.files.get(path),
            }
            for path, each in sent.items()
        ]
        reply, again = self.client.request("POST", "/sync", json={**self.options, "files": files}), False
        try:
            for file in reply["files"]:
                path = file["path"]
                if not self._may_touch(path):
                    continue
                if file["write"] and self.folder.read(path) != sent.get(path):
                    again, state.files[path] = True, state.files.get(path)
                    continue
                self._apply(file, state)
        finally:
            if not self.options["dry_run"]:
                self.folder.save(state)
        if reply["card"]:
            self.outcome.lines.append(about_card(reply["card"], self.url))
        return again

    def _may_touch(self, path: str) -> bool:
        # An agent may have written it, so nothing that could be a script or a tool's settings is touched.
        why = self.folder.why_not(path) or (None if path.lower().endswith(MARKDOWN) else "only Markdown is synced")
        if why and (line := f"Skipped {path}: {why}.") not in self.outcome.lines:
            self.outcome.lines.append(line)
        return why is None

    def _apply(self, file: dict[str, Any], state: State) -> None:
        path, content = file["path"], file["content_base64"]
        if file["write"] and not self.options["dry_run"]:
            self.folder.write(path, None if content is None else base64.b64decode(content))
        state.files[path] = file["state"]
        if file["state"] is None and self.folder.read(path) is None:
            del state.files[path]
        self.outcome.lines += [line for line in _describe(path, file["report"]) if line not in self.outcome.lines]
        self.outcome.needs_attention |= any(each["what"] in ("conflict", "refused") for each in file["report"])

    def watch(self, every: float) -> None:
        """Syncs whenever either side changes. A passing fault, such as a server that is down, is reported once."""
        last, said = None, list[str]()
        while True:
            try:
                now = self._fingerprint()
                lines = self.once().lines if now != last else said
                last = now
            except (MemgovError, Stop, OSError) as error:
                if isinstance(error, MemgovError) and error.status == 401:
                    raise
                last, lines = None, [str(error)]
            for line in lines if lines is not said else ():
                if line not in said or line.endswith((_DID["down"], _DID["live"], _DID["card"])):  # the rest recur
                    show(line)
            said = lines
            sleep(every)

    def _fingerprint(self) -> Any:
        files = (self.folder.root / path for path in self.paths(self.state()))
        times = {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()}
        return times, self.client.request("GET", "/sync", params={"scope": self.options["scope"]})["stamp"]


def _describe(path: str, report: list[dict[str, Any]]) -> Iterator[str]:
    for what, did in _DID.items():
        happened = [each for each in report if each["what"] == what]
        counts = ", ".join(
            f"{count} {effect}" for effect, count in Counter(each["detail"] for each in happened).items()
        )
        lines = sorted(each["line"] for each in happened if each["line"])
        where = f" (line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))})" if 0 < len(lines) <= LINES_NAMED else ""
        if happened:
            yield f"{path}: {counts}{where}, {did}"
    for each in (one for one in report if one["what"] not in _DID):
        theirs = "".join(f"\n    memgov has: {line}" for line in (each["theirs"] or "").splitlines()[:20])
        yield f"{each['what'].capitalize()} {place(path, each['line'])}: {each['detail']}{theirs}"


def sync(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    scope: ScopeOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on, and sync whenever either side changes.")] = False,
    every: Annotated[float, typer.Option(min=0.1, help="Seconds between looks, when watching.")] = 2,
    prefer: Annotated[Side | None, typer.Option(help="Settle each conflict in favour of this side.")] = None,
    source: Source = None,
    dry_run: DryRun = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Merge a folder with a scope, both ways. Exits with 3 if a conflict or a refused line needs you."""
    if not directory.is_dir():
        raise Stop(f"There is no folder {directory}. Make it first.")
    if watch and (prefer or dry_run):
        raise Stop("--prefer and --dry-run are for one run, so leave out --watch.")
    folder = Folder(directory)
    state = folder.state()
    if state and scope not in (None, state.scope):
        raise Stop(f"{directory} is synced with {state.scope}. To use {scope} instead, delete its {STATE}.")
    with connected(url, token) as client:
        scope = state.scope if state else scope or client.request("GET", "/me")["scope"]
        options = {"scope": scope, "prefer": prefer, "source": source, "dry_run": dry_run}
        syncer = Syncer(folder, client, url, options)
        if watch:
            say(f"Watching {directory} and {scope}. Ctrl-C stops.")
            syncer.watch(every)
        outcome = syncer.once()
    show("\n".join(outcome.lines) or f"{directory} and {scope} agree.")
    if any(line.startswith("Conflict") for line in outcome.lines):
        show(
            "Nothing was overwritten. Edit the line to match, or run this again with --prefer disk or --prefer memgov."
        )
    if dry_run:
        show("This was a dry run: nothing has changed.")
    if outcome.needs_attention:
        raise typer.Exit(3)
