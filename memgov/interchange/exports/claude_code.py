"""Exports Claude Code's memory folder: a file for each memory, and an index that fits what Claude Code loads."""

import json
from urllib.parse import quote

from django.utils.text import Truncator, slugify

from memgov.interchange.bases import Version
from memgov.interchange.exports.markdown import unused
from memgov.interchange.exports.pieces import Files, Served
from memgov.interchange.formats.claude_code import INDEX_FOOTER
from memgov.interchange.layouts import claude_code_type
from memgov.interchange.markdown import footer
from memgov.store.kinds import Kind
from memgov.store.models import Scope
from memgov.store.statefiles import front_matter_of
from memgov.tenancy.queries import tenant_zone

INDEX = "MEMORY.md"
MAX_LINES, MAX_BYTES = 200, 25_000
RESERVED_LINES, RESERVED_BYTES = 7, 600  # for the heading, the link to the next page and the footer
HOOK_CHARS = 100
_TYPES: dict[str, str] = {
    **dict.fromkeys([Kind.PREFERENCE, Kind.RULE, Kind.REMINDER], "feedback"),
    **dict.fromkeys([Kind.EPISODE, Kind.HANDOFF], "project"),
    Kind.SKILL: "reference",
}


def as_claude_code(scope: Scope, served: Served, notes: list[str]) -> Files:
    """Yields the files and their index, pinned and then newest first, so that the oldest go on later pages."""
    zone, lines, memories = tenant_zone(), [], []
    stored = {INDEX, *(key or "" for key in served.rows.filter(kind=Kind.FILE).values_list("key", flat=True))}
    for entry in served.entries(served.ids("-pinned", "-updated_at", "-created_at", corrected_by=None)):
        words = " ".join(entry.text[:2000].split())
        if entry.kind == Kind.FILE:
            path = (
                unused(entry.key or "", stored) if (entry.key or "").casefold() == INDEX.casefold() else entry.key or ""
            )
            fields = front_matter_of(entry.text) if claude_code_type(entry.text) else {}
            name, hook, text = fields.get("name", path), fields.get("description", ""), served.whole(entry)
        else:
            kind = _TYPES.get(entry.kind, "user" if entry.scope.level == "user" else "project")
            name = slugify(entry.key or words[:60], allow_unicode=True)[:30].strip("-_") or "note"
            path, hook = f"{kind}_{name}_{entry.id.hex[:8]}.md", words
            about = {"name": name, "description": Truncator(words).chars(150), "section": entry.section}
            front = "".join(
                f"{key}: {json.dumps(value, ensure_ascii=not value.isprintable())}\n"
                for key, value in about.items()
                if value
            )
            front += f"type: {kind}\nupdated: {entry.dated_at.astimezone(zone).date()}\n"
            text = [f"---\n{front}memgov: {entry.kind} {entry.id} {entry.version}\n---\n\n{entry.text}\n"]
            memories.append(Version(entry.id, entry.version))
        yield path, text
        hook = Truncator(" ".join(hook.split())).chars(HOOK_CHARS)
        title = " ".join(name.split())[:60].replace("[", "(").replace("]", ")")
        target = "".join(each if each.isalnum() or ord(each) > 127 else quote(each) for each in path)
        lines.append(f"- [{title}]({target}){f' — {hook}' if hook else ''}\n")

    pages = _paged(lines)
    names = [INDEX, *(unused(f"MEMORY-older-{number}.md", stored) for number in range(1, len(pages)))]
    end = footer(f"{scope}, {INDEX_FOOTER}", served.mark(memories))
    for number, page in enumerate(pages):
        left = sum(map(len, pages[number + 1 :]))
        more = (
            f"\n- [{left} older memories]({names[number + 1]}) — read it when nothing above covers the task\n"
            if left
            else ""
        )
        yield names[number], ["# Memory index\n\n", *page, more, f"\n{end}\n"]
    if len(pages) > 1:
        notes.append(
            f"{INDEX} lists the newest {len(pages[0])} of {len(lines)} memories, and links to the rest in {names[1]}."
        )


def _paged(lines: list[str]) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    size = 0
    for line in lines:
        if len(pages[-1]) >= MAX_LINES - RESERVED_LINES or size + len(line.encode()) > MAX_BYTES - RESERVED_BYTES:
            pages.append([])
            size = 0
        pages[-1].append(line)
        size += len(line.encode())
    return pages
