"""A skill is announced by its name and description. Its body is read when it is wanted."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from django.utils.text import Truncator, slugify

from memgov.gateway.reads import entries_in
from memgov.store.content import without_fields
from memgov.store.kinds import Kind, served_as
from memgov.store.models import Entry
from memgov.store.passages import split_front_matter
from memgov.store.queries import hidden_fields
from memgov.store.statefiles import front_matter_of
from memgov.tenancy.actor import Actor

DESCRIPTION_CHARS = 300
READ_CHARS = 8000  # how far into a skill its name and description are looked for


@dataclass(frozen=True)
class Skill:
    entry: Entry
    name: str
    description: str

    @classmethod
    def of(cls, entry: Entry, *, actor: Actor) -> "Skill":
        """Takes a skill's name and description from `data`, else front matter, else its key and first sentence."""
        front, opening = _read_start(entry.text[:READ_CHARS])
        data = without_fields(entry.data, hidden_fields(entry.scope, actor))
        metadata = {**front, **(data if isinstance(data, dict) else {})}
        declared = {name: metadata[name] for name in ("name", "description") if isinstance(metadata.get(name), str)}
        key = entry.key
        if entry.kind == Kind.FILE:
            path = PurePosixPath(key or "")
            key = (path.parent.name if path.stem.lower() == "skill" else "") or path.stem
        name = " ".join(declared.get("name", "").split())[:200] or key or slugify(opening[:40], allow_unicode=True)
        description = Truncator(" ".join(declared.get("description", opening).split())).chars(DESCRIPTION_CHARS)
        return cls(entry, name or str(entry.id), description)


def _read_start(text: str) -> tuple[dict[str, Any], str]:
    body = split_front_matter(text)[1]
    lines = [line.strip() for line in body.split("\n") if any(map(str.isalnum, line))]
    first = next((line for line in lines if not line.startswith("#")), "".join(lines[:1]).lstrip("# "))
    return front_matter_of(text), re.split(r"(?<=[.!?])\s|(?<=。)", first)[0]


def skills_of(address: str | None, *, actor: Actor) -> list[Skill]:
    """Returns the skills that the actor reads, widest scope first. Where names clash, the first is the one meant."""
    entries = entries_in(address, actor=actor).filter(kind__in=[Kind.SKILL, Kind.FILE])
    files = entries.filter(kind=Kind.FILE).values_list("id", "key")
    entries = entries.exclude(id__in=[entry_id for entry_id, key in files if served_as(Kind.FILE, key) != Kind.SKILL])
    skills = (Skill.of(entry, actor=actor) for entry in entries)
    return sorted(skills, key=lambda each: (-each.entry.scope.reach, each.name, each.entry.created_at))
