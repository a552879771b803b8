"""Works out what a file holds from its name, in the layouts that agents' memory usually has."""

import re
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from memgov.store.kinds import Kind, is_main_only, is_path, served_as
from memgov.store.statefiles import front_matter_of

CATCH_ALL = "MEMORY.md"
MARKDOWN = (".md", ".mdc", ".markdown", ".txt", "")
_LISTS = ("memory.md", "user.md", "todo.md")
_DAILY = re.compile(r"(?:^|/)(?:memory|journal|daily)/(\d{4}-\d\d-\d\d)[^/]*\.md$", re.IGNORECASE)
_CLAUDE_CODE_KINDS = {"user": Kind.FACT, "feedback": Kind.PREFERENCE, "project": Kind.FACT, "reference": Kind.FACT}


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def day_of(path: str) -> date | None:
    with suppress(ValueError):
        if found := _DAILY.search(path):
            return date.fromisoformat(found[1])
    return None


def daily_path(day: date) -> str:
    return f"memory/{day}.md"


def placed_in(origin: dict[str, Any] | None) -> str | None:
    """Returns the Markdown file that an entry with this origin is a line of, if any."""
    return origin["path"] if origin and origin["form"] != "record" and is_path(origin["path"]) else None


def home_of(origin: dict[str, Any] | None, day: date | None) -> str:
    return placed_in(origin) or (daily_path(day) if day else CATCH_ALL)


def claude_code_type(text: str) -> str | None:
    """Returns the type of one of Claude Code's topic files, or None for any other file."""
    named = front_matter_of(text).get("type") if "---" in text[:5] else None
    return named if named in _CLAUDE_CODE_KINDS else None


def is_list_of_memories(path: str, *, beside_topics: bool) -> bool:
    """Returns whether each line stands alone. A MEMORY.md beside Claude Code's topic files is only their index."""
    return day_of(path) is not None or (PurePosixPath(path).name.lower() in _LISTS and not beside_topics)


def content_by_layout(path: str, text: str) -> dict[str, Any]:
    """Returns the fields, such as kind and tags, that every entry read from this file gets."""
    if day := day_of(path):
        return {"kind": Kind.EPISODE, "day": day}
    role, topic = served_as(Kind.FILE, path), claude_code_type(text)
    kind = _CLAUDE_CODE_KINDS[topic] if topic else role if role in (Kind.IDENTITY, Kind.RULE) else Kind.FACT
    folders = PurePosixPath(path).parts[:-1]
    tags = [topic] if topic else [PurePosixPath(path).stem[:100]] if "memory-bank" in folders else []
    content = {"kind": kind, "tags": tags, "main_only": is_main_only(path)}
    return {name: value for name, value in content.items() if value}
