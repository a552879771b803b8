"""Applies what has changed in a folder that was exported for Claude Code."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any
from uuid import UUID

from memgov.interchange import layouts
from memgov.interchange.bases import base_of_export, base_of_imports, mark_of, versions_exported
from memgov.interchange.blocks import Block, Reading
from memgov.interchange.cleaning import clean_document, clean_record, require_utf8
from memgov.interchange.formats.claude_code import Memory, is_index, is_link, memory_in, tidied
from memgov.interchange.imports.lines import LineImporter
from memgov.interchange.markdown import footer_in, read_markdown
from memgov.interchange.matching import pair_up
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.queries import visible_to

_INDEX_PAGE = re.compile(r"(?:.*/)?MEMORY(?:-older-\d+)?\.md")


def _as_exported(row: Any) -> Block:
    return Block(tidied(row.text), "record", 0, 0, section=row.section)


class ClaudeCodeImporter:
    def __init__(self, lines: LineImporter, texts: dict[str, str]) -> None:
        self.lines, self.out, self.texts = lines, lines.out, texts
        self.memories = {path: found for path, text in texts.items() if (found := memory_in(path, text))}

    @cached_property
    def _ids(self) -> dict[str, UUID]:
        """Returns the ids of the scope's entries that files may name, erased ones too, by their first digits."""
        prefixes = {each.prefix for each in self.memories.values()}
        ids = Entry.with_erased.filter(scope=self.out.scope).values_list("id", flat=True) if prefixes else ()
        return {each.hex[:8]: each for each in ids if each.hex[:8] in prefixes}

    @cached_property
    def _indexes(self) -> dict[str, str]:
        """Returns the pages of the index. The first release wrote no footer, so its pages are known by their links."""
        own = [path.rpartition("/")[2] for path, each in self.memories.items() if each.prefix in self._ids]
        pages = {path: text for path, text in self.texts.items() if _INDEX_PAGE.fullmatch(path) or is_index(text)}
        return {
            path: text
            for path, text in pages.items()
            if is_index(text) or any(f"]({name})" in text for name in own[:200])
        }

    @property
    def is_own(self) -> bool:
        """Says whether the folder came from this scope."""
        footers = filter(None, map(footer_in, self._indexes.values()))
        return bool(self._ids) or any(each.scope == self.out.scope.address for each in footers)

    def renamed_files(self) -> dict[str, Entry]:
        """Returns the scope's own MEMORY.md under the name that the export gave it, to make room for the index."""
        numbered = (path for path in self.texts if re.fullmatch(r"memory-\d+\.md", path.lower()) and self.is_own)
        path = max((each for each in numbered if each not in self.out.files), default=None)
        files = self.out.scope.entries.filter(visible_to(self.out.actor), kind=Kind.FILE, key__iexact=layouts.CATCH_ALL)
        entry = files.order_by("retired", "-updated_at").first() if path else None
        return {path: entry} if path and entry else {}

    def has(self, path: str) -> bool:
        memory = self.memories.get(path)
        is_memory = memory and path not in self.out.files and (memory.id or memory.prefix in self._ids)
        return bool(is_memory) or path in self._indexes

    def read(self, reading: Reading, text: str) -> None:
        if reading.path in self._indexes:
            self._read_index(reading, text)
        else:
            require_utf8(text)
            self._read_memory(reading, self.memories[reading.path])

    def _read_memory(self, reading: Reading, memory: Memory) -> None:
        block = clean_record(memory.block, reading, self.out.contacts)
        entry_id = self._ids.get(memory.prefix)
        if entry_id and memory.id in (None, entry_id):
            listed = {entry_id: memory.version or 1}
            base = base_of_export(self.out, mark_of(listed.items()), listed, [block], _as_exported)
            if base.has_hidden:
                return reading.note(None, "Its entry is erased or hidden from you, so it is left out.")
            if memory.id is None and base.held:  # its front matter was rewritten, and may have lost the section
                block = replace(block, section=block.section or base.held[0].entry.section)
        else:
            base = base_of_imports(self.out.by_path.get(reading.path, []))
        base = replace(base, held=[replace(each, key=block.key) for each in base.held])
        kind = Kind.FACT if memory.kind in (Kind.FILE, Kind.HANDOFF) else memory.kind
        return self.lines.apply(reading, pair_up([block], base.held)[:1], base, {"kind": kind})

    def _read_index(self, reading: Reading, text: str) -> None:
        """Links are no memory, but any other line is. A memory whose link and file have both gone was deleted."""
        blocks = [each for each in clean_document(read_markdown(text), reading, self.out.contacts) if not is_link(each)]
        found = footer_in(text)
        mark = mark_of([(self.out.scope.id, 0)])  # one for every index, since none starts with a note of its own
        notes = base_of_export(self.out, mark, {}, blocks)
        notes = replace(notes, held=[replace(each, was_on_disk=False) for each in notes.held])
        pairs = [pair for pair in pair_up([replace(each, section=None) for each in blocks], notes.held) if pair.block]
        self.lines.apply(reading, pairs, notes, {})

        listed = versions_exported(self.out.scope, found and found.mark)
        is_whole = all(
            name in self._names
            for page in self._indexes.values()
            for name in re.findall(r"\]\((MEMORY-older-\d+\.md)\)", page)
        )
        if listed and found and found.mark and self._ids and is_whole and reading.path == min(self._indexes, key=len):
            linked = set(re.findall(r"_([0-9a-f]{8})\.md\)", "".join(self._indexes.values())))
            for key in (key for key in listed if key.hex[:8] not in linked and key.hex[:8] not in self._ids):
                one = {key: listed[key]}
                base = replace(base_of_export(self.out, mark_of(one.items()), one, [], _as_exported), has_hidden=False)
                self.lines.apply(reading, pair_up([], base.held), base, {})

    @cached_property
    def _names(self) -> set[str]:
        return {path.rpartition("/")[2] for path in self.texts}
