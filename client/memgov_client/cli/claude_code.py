"""Implements `connect claude-code`."""

import difflib
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from memgov_client import MemgovError
from memgov_client.cli.common import DEFAULT_URL, Stop, Token, Url, connected, show
from memgov_client.cli.folder import STATE, Folder
from memgov_client.cli.hooks import HOOK_SECONDS, headers_for
from memgov_client.cli.projects import git, project_name
from memgov_client.cli.transfer import import_files

SERVERS, SETTINGS, SECRETS = ".mcp.json", ".claude/settings.local.json", ".claude/memgov.json"
HEADERS = ".claude/memgov-headers.json"
# Claude Code runs this in the folder where it was started, which may be below the project's.
FIND_HEADERS = f"until [ -f {HEADERS} ] || [ . -ef .. ]; do cd .. || exit; done; cat {HEADERS}"
HOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "SessionStart": ("session-start", {}),
    "SubagentStart": ("subagent-start", {}),
    "PreToolUse": ("before-tool", {"matcher": "mcp__memgov__.*"}),
}
BAD_TOKEN = "memgov does not accept this token. Ask an admin for an agent's token, and put it in MEMGOV_TOKEN."
_OURS = "memgov_client.cli hook "

TO_USER = "To keep them in your own memory, give the agent the capability remember_for_user and connect again."
FOR_AGENTS_MD = """\
## Memory
- Your memory is in memgov. Its context is loaded when a session starts; call `recall` before you rely on anything else.
- If an entry is wrong, call `flag_wrong`. If the user corrects you, call `correct` with their words.
- If you know what is right, call `propose_correction` with your source.
- A write that is `pending` is not remembered yet. Leave a `handoff` before you stop mid-task."""
FOR_GITIGNORE = "\n".join([SECRETS, HEADERS, SETTINGS, STATE, "notes/", "memory/", "HANDOFF.md", "handoffs/"])


def _settings_in(folder: Folder, path: str) -> dict[str, Any]:
    content = folder.read(path) or b""
    try:
        settings = json.loads(content) if content.strip() else {}
    except ValueError as error:
        raise Stop(f"{path} is not valid JSON ({error}). Mend it, then run this again.") from None
    if not isinstance(settings, dict):
        raise Stop(f"{path} does not hold a JSON object. Mend it, then run this again.")
    return settings


def _part(settings: dict[str, Any], name: str, empty: Any, path: str) -> Any:
    part = settings.setdefault(name, empty)
    if not isinstance(part, type(empty)):
        raise Stop(f'"{name}" in {path} is not what Claude Code expects. Mend it, then run this again.')
    return part


def _planned(folder: Folder, secrets: dict[str, Any]) -> dict[str, dict[str, Any]]:
    servers, settings = _settings_in(folder, SERVERS), _settings_in(folder, SETTINGS)
    # Teams commit this file, so it has neither the token nor a path of one machine.
    server = {"type": "http", "url": f"{secrets['url']}/mcp", "headersHelper": FIND_HEADERS, "alwaysLoad": True}
    _part(servers, "mcpServers", {}, SERVERS)["memgov"] = server

    settings["autoMemoryEnabled"] = False  # or a second memory would grow, which nobody reviews
    for event, (name, matcher) in HOOKS.items():
        groups = _part(_part(settings, "hooks", {}, SETTINGS), event, [], SETTINGS)
        hooks = (hook for group in groups if isinstance(group, dict) for hook in _part(group, "hooks", [], SETTINGS))
        ours = next((hook for hook in hooks if isinstance(hook, dict) and _OURS in str(hook.get("command"))), None)
        if ours is None:
            groups.append(matcher | {"hooks": [ours := {"type": "command", "timeout": 3 * HOOK_SECONDS}]})
        # -P, or a file of the project's such as email.py would be imported in place of Python's own.
        command = [sys.executable, "-P", "-m", "memgov_client.cli", "hook", name, str(folder.root / SECRETS)]
        ours["command"] = shlex.join(command)
    return {SERVERS: servers, SETTINGS: settings, SECRETS: secrets, HEADERS: headers_for(secrets)}


def _shown(settings: dict[str, Any]) -> list[str]:
    masked = {name: f"…{str(settings[name])[-4:]}" for name in ("token", "Authorization") if name in settings}
    return _written(settings | masked).splitlines() if settings else []


def _auto_memory_of(project: Path) -> Path | None:
    """Returns the folder in which Claude Code has kept its own notes on a project, if it has any."""
    repository = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folder = home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(repository)) / "memory"
    return folder if any(folder.glob("*.md")) else None


def _git_would_commit(project: Path, path: str) -> bool:
    return (done := git(project, "check-ignore", path)) is not None and done.returncode == 1


def _offer_import(project: Path, scope: str, url: str, token: str | None, *, asks: bool) -> None:
    if (notes := _auto_memory_of(project)) is None:
        return
    show(f"\nClaude Code's own memory is now off here. What it held is in {notes}.")
    if asks and typer.confirm("Import it into the agent's memory?", default=True):
        import_files([notes], scope=scope, url=url, token=token)
    else:
        show(f"To bring it in: memgov import {shlex.quote(str(notes))} --scope {scope}")


def _name_before(folder: Folder) -> str | None:
    """Returns the name that an earlier run chose, so that a new origin does not part a checkout from its memory."""
    name = _settings_in(folder, SECRETS).get("project")
    return name if isinstance(name, str) else None


def _written(settings: dict[str, Any]) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def connect(
    project: Annotated[Path, typer.Option(help="The project's folder.")] = Path(),
    user: Annotated[str | None, typer.Option(help="The person whom the agent acts for.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Make the changes without asking.")] = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    name: Annotated[str | None, typer.Option(help="Of the project's memory. By default, from its git origin.")] = None,
) -> None:
    """Add memgov's MCP server and hooks to a project. It takes an agent's token."""
    if not project.is_dir():
        raise Stop(f"There is no folder {project}.")
    folder = Folder(project)
    name = name or _name_before(folder) or project_name(folder.root)
    if not re.fullmatch(r"[a-z0-9_.-]{1,64}", name):
        raise Stop("--name takes 1 to 64 lower-case letters, digits, '-', '_' or '.'.")
    with connected(url, token, on_behalf_of=user, timeout=30) as client:
        try:
            me = client.request("GET", "/me", headers={"Project": name})
        except MemgovError as error:
            raise Stop(BAD_TOKEN if error.code == "no_valid_token" else str(error)) from None
    if me["kind"] != "agent":
        raise Stop("That token is a person's, with which Claude could approve its own cards. Use an agent's.")

    for path in (SERVERS, SETTINGS, SECRETS, HEADERS):
        if (folder.root / path).resolve() != folder.root / path:
            raise Stop(f"{path} is a link, or is behind one, and would be replaced. Make it a plain file first.")
    # Without that capability, each note or handoff in the user's memory would wait for them as a card.
    own_records = bool(user) and "remember_for_user" not in me.get("capabilities", [])
    secrets = {"url": url.rstrip("/"), "token": token, "user": user, "project": name}
    secrets |= {"records": me["scope"]} if own_records else {}
    planned = _planned(folder, secrets)
    changes = {path: new for path, new in planned.items() if _settings_in(folder, path) != new}
    for path, new in changes.items():
        before, after = _shown(_settings_in(folder, path)), _shown(new)
        show("\n".join(difflib.unified_diff(before, after, path, path, n=1, lineterm="")))
    if changes and not (yes or typer.confirm("Make these changes?")):
        raise Stop("Nothing has changed.")
    for path, new in changes.items():
        folder.write(path, _written(new).encode())
    for path in (SECRETS, HEADERS):
        (folder.root / path).chmod(0o600)
    show(f"Claude Code in {folder.root} is {'now' if changes else 'already'} connected as {me['handle']}.")
    show(f"Its notes on this project are kept in {me['scope']}, and are served in no other.")
    if own_records:
        show(f"Its journal and handoffs go to {me['scope']}, which its owner and its other users can see. {TO_USER}")
    show(f"\nAdd to AGENTS.md or CLAUDE.md:\n\n{FOR_AGENTS_MD}\n\nAdd to .gitignore:\n\n{FOR_GITIGNORE}")
    if _git_would_commit(folder.root, HEADERS):
        show(f"\nGit does not ignore {HEADERS} yet, and it holds the token.")
    if changes:
        _offer_import(folder.root, me["scope"], url, token, asks=not yes)
