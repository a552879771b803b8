import re
from datetime import timedelta
from fnmatch import fnmatchcase

from django.conf import settings
from django.db import models


class Kind(models.TextChoices):
    FACT = "fact"
    PREFERENCE = "preference"
    REMINDER = "reminder"
    RULE = "rule"
    IDENTITY = "identity"
    SKILL = "skill"
    EPISODE = "episode"
    HANDOFF = "handoff"
    FILE = "file"


class Merge(models.TextChoices):
    """A merge rule says how a board's key takes a second write."""

    CAS = "cas", "compare-and-set"
    APPEND = "append", "append"
    UNION = "union", "set union"


# These steer an agent, so an agent never adds, changes or retires one without a card.
STEERING = frozenset([Kind.RULE, Kind.IDENTITY, Kind.SKILL])
# These record what happened, or hold many statements, so they are not checked for conflicts or duplicates.
RECORDS = frozenset([Kind.EPISODE, Kind.HANDOFF, Kind.FILE])
HANDOFF_PARTS = frozenset(["goal", "done", "next", "learned", "abandoned"])
HANDOFF_LASTS = timedelta(days=90)

_FILES_SERVED_AS = {
    Kind.IDENTITY: ("soul.md", "identity.md"),
    Kind.RULE: (
        *("agent.md", "agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
        *("copilot-instructions.md", "*.mdc", ".cursorrules", ".claude/rules/*", ".cursor/rules/*"),
        ".claude/output-styles/*",
    ),
    Kind.SKILL: ("skill.md", ".claude/commands/*", ".claude/agents/*", ".cursor/commands/*", ".cursor/agents/*"),
}
TRANSCRIPT = "Looks like a transcript or a tool's payload, which are never stored. Say what happened."
TURNS_IN_A_TRANSCRIPT = 4
_TURN = re.compile(
    r"""^[ \t*#>-]*(?:user|human|assistant|tool|system)\**:|["']role["']: ?["'](?:user|assistant|tool)""", re.I | re.M
)
_PAYLOAD = re.compile(
    r"""["'](?:tool_calls|tool_call_id|tool_use_id)["']:|["']type["']: ?["']tool_(?:use|result)["']"""
)
_PATH_SEGMENT = re.compile(r"(?!\.\.?$)[^\x00-\x1f\x7f\\]+")


def served_as(kind: str, key: str | None) -> Kind:
    """Returns the kind that an entry is served as. Some files count as identity, rules or a skill by their name."""
    if kind != Kind.FILE:
        return Kind(kind)
    path = re.sub(r"\.markdown$", ".md", (key or "").lower())
    *folders, name = path.split("/")
    for role, patterns in _FILES_SERVED_AS.items():
        if any(fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in patterns):
            return role
    return Kind.SKILL if folders[-1:] == ["skills"] and name.endswith(".md") else Kind.FILE


def fault_in_text(text: str, kind: str) -> str | None:
    """Returns what is wrong with a text for this kind, or None. A file may be blank, and has its own size limit."""
    if kind == Kind.FILE:
        size, limit = len(text.encode(errors="replace")), settings.MEMGOV_MAX_FILE_BYTES
        return f"Has {size:,} bytes, and the limit for a file is {limit:,}." if size > limit else None
    if len(text) > settings.MEMGOV_MAX_ENTRY_CHARS:
        return f"Has {len(text):,} characters, and the limit is {settings.MEMGOV_MAX_ENTRY_CHARS:,}."
    return None if text.strip() else "Must not be blank."


def is_path(key: str | None) -> bool:
    """Says whether a key is a relative path that cannot leave the folder it is written into."""
    segments = (key or "").split("/")
    return all(map(_PATH_SEGMENT.fullmatch, segments)) and not re.match("[A-Za-z]:", segments[0])


def is_main_only(path: str) -> bool:
    return path.rpartition("/")[2].lower() in ("memory.md", "todo.md")


def looks_like_transcript(text: str) -> bool:
    return len(_TURN.findall(text)) >= TURNS_IN_A_TRANSCRIPT or bool(_PAYLOAD.search(text))
