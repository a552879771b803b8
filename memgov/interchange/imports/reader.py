"""Works out what each file of an import is and what it was edited from, and hands it on."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache, cached_property, partial
from itertools import count
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from corrections.cards.proposals import MAX_CASES
from corrections.models import Arrival
from corrections.queries import golden_set
from memgov.core.errors import TooLarge
from memgov.interchange import layouts
from memgov.interchange.bases import Base, base_by_date, base_of_export, base_of_imports, versions_exported
from memgov.interchange.blocks import Reading, Remark, Unreadable, digest_of
from memgov.interchange.cleaning import clean_document, clean_file, clean_record, require_clean_name
from memgov.interchange.formats import native, records
from memgov.interchange.formats.detection import load, load_records
from memgov.interchange.formats.promptfoo.cases import cases_from
from memgov.interchange.formats.promptfoo.config import Suite, is_promptfoo
from memgov.interchange.imports.claude_code import ClaudeCodeImporter
from memgov.interchange.imports.lines import LineImporter, paired
from memgov.interchange.imports.native import NativeImporter
from memgov.interchange.imports.shapes import Check, Import, Imported, Mode, OtherFile
from memgov.interchange.imports.whole import import_whole
from memgov.interchange.markdown import BOM, DATE, Document, footer_in, read_markdown
from memgov.interchange.matching import Outcome, is_standing
from memgov.interchange.outgoing import COPIES, Outgoing
from memgov.interchange.uploads import require_text
from memgov.store import setup
from memgov.store.kinds import Kind, served_as
from memgov.store.models import Entry, Scope
from memgov.store.words import folded
from memgov.tenancy.actor import Actor

UNKNOWN = "This is not Markdown, or an export or test file that memgov reads. Import it as a file."
NOTHING_REMOVED = "Entries that it seems to lack may be in the part that was not read, so none is removed."


def default_mode(path: str, texts: dict[str, str], out: Outgoing) -> Mode:
    """Chooses between a whole file and entries: as the scope already holds the path, or else by its name."""
    if path in out.files or out.by_path.get(path):
        return "files" if path in out.files and not any(map(is_standing, out.by_path.get(path, []))) else "entries"
    folder = PurePosixPath(path).parent
    beside = (text for other, text in texts.items() if PurePosixPath(other).parent == folder)
    has_topics = PurePosixPath(path).name.lower() == "memory.md" and any(map(layouts.claude_code_type, beside))
    return "entries" if layouts.is_list_of_memories(path, beside_topics=has_topics) else "files"


def copies_in(out: Outgoing) -> dict[str, list[str]]:
    """Returns the paths of the files that are kept beside another of their name, by that name."""
    found: dict[str, list[str]] = {}
    for path in (*out.files, *(path for path, held in out.by_path.items() if any(map(is_standing, held)))):
        if copy := re.fullmatch(rf"{COPIES}\d+/(.+)", path):
            found.setdefault(copy[1], []).append(path)
    return found


class Reader:
    def __init__(self, scope: Scope, texts: dict[str, str], asked: Import, actor: Actor) -> None:
        is_markdown = all(layouts.suffix_of(path) in layouts.MARKDOWN for path in texts)  # JSON is matched with all
        self.out = Outgoing(scope, Arrival.IMPORT, actor, list(texts) if is_markdown else None)
        self.result, self.texts, self.asked = Imported(scope), texts, asked
        self.lines = LineImporter(self.out, asked.prefer)
        self.folder = ClaudeCodeImporter(self.lines, texts)
        self._load = cache(lambda path, as_tests=False: load(path, texts[path], as_tests=as_tests))
        for path, text in texts.items():
            self.result.readings.append(reading := Reading(path))
            try:
                if read_as := self._read(reading, text):
                    self.result.modes[path] = read_as
            except Unreadable as fault:
                reading.refuse(fault.line, fault.reason)
        self.lines.finish()
        self.out.sift()
        self.result.items = self.out.items
        for item in self.out.declined:
            item.reading.unchanged += 1
        for reading in {
            item.reading.path: item.reading for item in self.out.items if item.by_card and item.earlier
        }.values():
            reading.note(
                None,
                "Nobody here approved its entries' earlier versions, so those stay in the export.",
            )
        self._drop_known_cases()

    def _read(self, reading: Reading, text: str) -> str | None:
        path, suffix, mode = reading.path, layouts.suffix_of(reading.path), self.asked.mode
        require_text(text, limited=suffix not in (".json", ".jsonl", ".ndjson"))
        require_clean_name(path, self.out.contacts)
        is_held_whole = mode != "entries" and self._is_held_whole(path)
        if suffix not in layouts.MARKDOWN and mode != "files" and not is_held_whole:
            if not text.removeprefix(BOM).strip():
                reading.note(None, "It is empty, so it is left out.")
                return None
            if read_as := self._other_format(reading, text):
                return read_as
            if mode == "entries" or self.out.by_path.get(path):
                raise Unreadable(UNKNOWN)
            reading.note(None, "It is no export or test file that memgov reads, so it is kept as a file.")
            return self._whole(reading, text)
        found = footer_in(text)
        # An export's lines are entries of this scope already, whatever is asked; as a file they would be there twice.
        is_own = found and found.scope == self.out.scope.address and not is_held_whole
        if self.folder.has(path) and (mode != "files" or self.folder.is_own):
            self.folder.read(reading, text)
            return "claude-code"
        is_skill = served_as(Kind.FILE, path) == Kind.SKILL  # a skill's steps mean nothing apart
        if not is_held_whole and (is_own or (mode != "files" and (found or self._has_lost_its_footer(text)))):
            return self._entries(reading, text)
        form = (
            "files"
            if is_held_whole and mode == "auto"
            else default_mode(path, self.texts, self.out)
            if mode == "auto"
            else mode
        )
        is_document = not (is_skill or is_held_whole or layouts.claude_code_type(text))
        if (mode, form) == ("auto", "files") and is_document and (parts := len(read_markdown(text).blocks)) > 2:
            reading.note(
                None, f"It goes in as one file. To make an entry of each of its {parts} parts, import it as entries."
            )
        return self._whole(reading, text) if form == "files" or is_skill else self._entries(reading, text)

    def _is_held_whole(self, path: str) -> bool:
        """Says whether the scope has, or last had, a whole file at this path, and no entries from it."""
        is_index = path.lower() == "memory.md" and (footer_in(self.texts[path]) is not None)
        is_known = path in self.out.files or (path in self._former_files and footer_in(self.texts[path]) is None)
        return is_known and not is_index and not any(map(is_standing, self.out.by_path.get(path, [])))

    @cached_property
    def _former_files(self) -> dict[str, Entry]:
        """Returns the files that had one of these paths, and have since been retired or renamed."""
        paths = [path for path in self.texts if path not in self.out.files]
        rows = Entry.history.filter(scope=self.out.scope, kind=Kind.FILE, key__in=paths).order_by("history_id")
        ids: dict[str, UUID] = dict(rows.values_list("key", "id"))
        entries = self.out.by_ids(set(ids.values()))
        former = {path: entries[key] for path, key in ids.items() if key in entries and entries[key].kind == Kind.FILE}
        former = {path: entry for path, entry in former.items() if entry.retired or entry.key not in self.texts}
        return former | self.folder.renamed_files()

    @cached_property
    def _copies(self) -> dict[str, list[str]]:
        return copies_in(self.out)

    def _under_its_name(self, reading: Reading, apply: Callable[[Check], None]) -> None:
        """Applies the file to the one of its name that it is a version of, of which there may be several."""
        name, choice = reading.path, self.asked.same_name
        copies = [] if choice == "replace" else sorted(self._copies.get(name, []))
        check = Check.NONE if choice == "replace" else Check.STRICT if choice or copies else Check.USUAL
        is_taken = name in self.out.files or any(map(is_standing, self.out.by_path.get(name, [])))
        unused = next(path for number in count(2) if (path := f"{COPIES}{number}/{name}") not in copies)
        others = []
        for path in [name, *copies, *[unused] * bool(choice)] if is_taken else [*copies, name]:
            try:
                reading.stored_as = path
                apply(check)
            except OtherFile as other:
                others.append(other)
            else:
                if path != name:
                    reading.note(None, f"Another file had its name first, so it is kept as {path}.")
                return
        reading.stored_as = name
        reading.refused.append(Remark(name, None, others[0].reason, "same_name"))

    def _whole(self, reading: Reading, text: str) -> str:
        require_text(text)
        cleaned = clean_file(reading, text, self.out.contacts)
        lines = [each for each in self.out.by_path.get(reading.path, []) if is_standing(each)]

        def apply(check: Check) -> None:
            entry = self.out.files.get(reading.stored_as) or (
                None if lines else self._former_files.get(reading.stored_as)
            )
            import_whole(reading, cleaned, entry, self.out, self.asked.prefer, check=check)

        self._under_its_name(reading, apply)
        if self.asked.mode == "files":
            self._retire_other_form(reading, lines)
        return "file"

    def _entries(self, reading: Reading, text: str) -> str:
        path, found = reading.path, footer_in(text)
        listed = versions_exported(self.out.scope, found and found.mark)
        is_dated = found.scope == self.out.scope.address if found else self._has_lost_its_footer(text)
        document = read_markdown(text, is_dated=is_dated)
        reading.blocks = list(clean_document(document, reading, self.out.contacts))
        _note_bare_headings(document, reading)
        usual = layouts.content_by_layout(path, text)
        if found and found.mark and listed is not None:
            base = base_of_export(self.out, found.mark, listed, reading.blocks, path=path)
            self.lines.apply(reading, paired(reading.blocks, base, check=Check.NONE), base, usual)
        elif is_dated:
            base = base_by_date(self.out, path, _latest_date(text))
            self.lines.apply(reading, paired(reading.blocks, base, check=Check.NONE), base, usual)
        else:
            self._under_its_name(reading, partial(self._apply_blocks, reading, usual))
            if self.asked.mode == "entries" and path in self.out.files:
                self._retire_other_form(reading, [self.out.files[path]])
        if reading.stored_as == path and not any(each.settled_by == "same_name" for each in reading.refused):
            self.result.seen[path] = [block.digest for block in reading.blocks]
        return "entries"

    def _has_lost_its_footer(self, text: str) -> bool:
        undated = {block.text for block in read_markdown(text, is_dated=True).blocks} if DATE.search(text) else set()
        undated -= {block.text for block in read_markdown(text).blocks} if undated else set()
        return bool(undated) and Entry.history.filter(scope=self.out.scope, text__in=undated).exists()

    def _apply_blocks(self, reading: Reading, usual: dict[str, Any], check: Check, *, may_remove: bool = True) -> None:
        base = base_of_imports(self.out.by_path.get(reading.stored_as, []))
        if keys := {block.key for block in reading.blocks if block.key}:  # a record is known by its id, in any file
            named = [each for each in self.out.entries if each.origin and _record_id(each) in keys]
            others = base_of_imports(
                [each for each in named if each.origin and each.origin["path"] != reading.stored_as]
            )
            base = Base([replace(each, key=_record_id(each.entry)) for each in (*base.held, *others.held)])
        pairs = paired(reading.blocks, base, check=check)
        if not may_remove and any(pair.block is None and pair.outcome(None) == Outcome.SEND for pair in pairs):
            reading.note(None, NOTHING_REMOVED)
        self.lines.apply(reading, [pair for pair in pairs if pair.block or may_remove], base, usual)

    def _other_format(self, reading: Reading, text: str) -> str | None:
        """Reads a file that is not Markdown. A syntax error refuses it, and None is a sound file of no known format."""
        path, contacts = reading.path, self.out.contacts
        if config := self._used_by.get(path):
            reading.note(None, f"It is read as a part of {config}.")
            return "promptfoo"
        listed, faults = load_records(path, text)
        document: Any = self._load(path) if listed is None else listed
        if (graph := records.mcp_records(document)) is not None:
            read_as, blocks = "mcp-memory", list(records.read_mcp_memory(graph, setup.ontology(), reading))
        elif (memories := records.mem0_records(document)) is not None:
            read_as, blocks = "mem0", list(records.read_mem0(memories, document, reading, contacts))
        elif faults:
            raise faults[0]
        elif native.is_native(document):
            NativeImporter(reading, self.out, self.asked.prefer).run(document)
            return "memgov"
        elif is_promptfoo(document):
            reading.cases = list(cases_from(self._suite(path, document).tests(), reading, contacts))
            return "promptfoo"
        else:
            return None
        for fault in faults:
            reading.refuse(fault.line, fault.reason)
        reading.blocks = [clean_record(block, reading, contacts) for block in blocks]
        is_all_read = not any(each.line for each in reading.refused)
        self._under_its_name(reading, partial(self._apply_blocks, reading, {}, may_remove=is_all_read))
        return read_as

    def _suite(self, path: str, document: Any) -> Suite:
        return Suite(path, document, self.texts, partial(self._load, as_tests=True))

    @cached_property
    def _used_by(self) -> dict[str, str]:
        """Returns the files that a promptfoo configuration refers to, each with that configuration."""
        found: dict[str, str] = {}
        for path in (each for each in self.texts if layouts.suffix_of(each) in (".yaml", ".yml", ".json")):
            with suppress(Unreadable):
                if len(self.texts) > 1 and path not in found and is_promptfoo(document := self._load(path)):
                    suite = self._suite(path, document)
                    with suppress(Unreadable):
                        suite.tests()
                    found |= dict.fromkeys(suite.used, path)
        return found

    def _retire_other_form(self, reading: Reading, entries: Sequence[Entry]) -> None:
        """Retires the entries that hold this path in the other form, since it is held whole or as entries, not both."""
        for entry in entries:
            self.out.remove(reading, entry)
        if entries:
            reading.note(None, "The scope held this path in the other form, which is retired and stays in its history.")

    def _drop_known_cases(self) -> None:
        readings = [reading for reading in self.result.readings if reading.cases]
        known = {
            digest_of(folded(each.question), each.assertions)
            for each in (golden_set([self.out.scope]) if readings else ())
        }
        for reading in readings:
            by_digest = {
                digest_of(folded(case.question), case.model_dump(mode="json")["assert"]): case for case in reading.cases
            }
            new = [case for digest, case in by_digest.items() if digest not in known]
            reading.unchanged, reading.cases = reading.unchanged + len(reading.cases) - len(new), new
            known.update(by_digest)
        if len(self.result.cases) > MAX_CASES:
            raise TooLarge("too_large", f"A card holds at most {MAX_CASES} cases. Import fewer tests at a time.")


def _record_id(entry: Entry) -> str | None:
    return str(entry.data["id"]) if isinstance(entry.data, dict) and "id" in entry.data else None


def _latest_date(text: str) -> date:
    days = [date.min]
    for each in (*DATE.findall(text), *re.findall(r"from memgov: \S+ ([\d-]{10})", text)):
        with suppress(ValueError):
            days.append(date.fromisoformat(each))
    return max(days)


def _note_bare_headings(document: Document, reading: Reading) -> None:
    used = {block.section or "" for block in document.blocks}
    for heading in (each for each in document.headings if not any(s.startswith(each.section) for s in used)):
        reading.note(heading.start + 1, "Nothing is under this heading, so it makes no entry.")
