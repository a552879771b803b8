"""Reads back the memory folder that memgov exports for Claude Code: a file for each entry, and an index."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from uuid import UUID

from memgov.interchange.blocks import Block
from memgov.interchange.markdown import footer_in
from memgov.store.kinds import Kind
from memgov.store.passages import split_front_matter
from memgov.store.statefiles import front_matter_of

INDEX_FOOTER = "as Claude Code's index."
_NAME = re.compile(r"(?:user|feedback|project|reference)_.+_([0-9a-f]{8})\.md")
_IDENTITY = re.compile(rf"({'|'.join(Kind.values)}) ([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}) (\d{{1,9}})")
_LINK = re.compile(r"\[[^\]]*\]\((?![a-z]+://)[^)]+\)(?: — .*)?")


@dataclass(frozen=True)
class Memory:
    block: Block
    prefix: str  # of its entry's id, which the file's name keeps even if its front matter is rewritten
    id: UUID | None = None
    version: int | None = None
    kind: str = Kind.FACT


def memory_in(path: str, text: str) -> Memory | None:
    """Returns the entry that a file was exported from, if it names one."""
    named, fields = _NAME.fullmatch(PurePosixPath(path).name), front_matter_of(text) if "---" in text[:5] else {}
    identity = _IDENTITY.fullmatch(fields.get("memgov", ""))
    if not (identity or named):
        return None
    body = split_front_matter(text)[1]
    start = body.count("\n", 0, len(body) - len(body.lstrip()))
    block = Block(tidied(body), "record", start, start + 1, section=fields.get("section"), key="memory")
    if identity:
        return Memory(block, identity[2][:8], UUID(identity[2]), int(identity[3]), identity[1])
    return named and Memory(block, named[1])


def tidied(text: str) -> str:
    """Returns the text without the white space that editors add and take away."""
    return "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", text.strip()))


def is_index(text: str) -> bool:
    return (found := footer_in(text)) is not None and f"{found.scope}, {INDEX_FOOTER}" in text


def is_link(block: Block) -> bool:
    return bool(_LINK.fullmatch(block.text))
