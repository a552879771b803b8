"""Imports files into a scope. Importing a path again changes only what has changed in that file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

from django.db import transaction
from pydantic import Field, StrictBool

from corrections.actions.propose import Proposed
from corrections.cards.proposals import MAX_CASES, CaseDraft, Evidence
from corrections.models import Arrival
from corrections.queries import golden_set
from memgov.core.errors import TooLarge
from memgov.core.flags import flags_in
from memgov.core.inputs import Input
from memgov.gateway.visibility import access_scope
from memgov.interchange import layouts
from memgov.interchange.blocks import Reading, Remark, Unreadable, digest_of
from memgov.interchange.cleaning import clean_document, clean_record, faults_by_line, redacted, require_clean_name
from memgov.interchange.formats import native, promptfoo, records
from memgov.interchange.markdown import BOM, read_markdown
from memgov.interchange.matching import (
    KEPT,
    OLD_COPY,
    Held,
    in_order,
    is_standing,
    origin_digest,
    outdated_by_a_sync,
    pair_up,
    positions_for,
    was_synced,
)
from memgov.interchange.outgoing import Item, Outgoing, file_digest
from memgov.interchange.uploads import MAX_FILES, Base64, Path, decode_all, require_text
from memgov.store import setup
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import DEFAULTS, content_of, same_content
from memgov.store.kinds import Kind, served_as
from memgov.store.models import Entry, Scope
from memgov.store.statefiles import UNREADABLE, is_unreadable
from memgov.store.words import folded
from memgov.tenancy.actor import Actor

Mode = Literal["entries", "files", "auto"]


class ImportedFile(Input):
    path: Path
    content_base64: Base64


class Import(Evidence):
    scope: str
    mode: Mode = Field("auto", alias="as")
    files: list[ImportedFile] = Field(min_length=1, max_length=MAX_FILES)
    dry_run: StrictBool = False


@dataclass
class Imported:
    scope: Scope
    readings: list[Reading] = field(default_factory=list)
    modes: dict[str, str] = field(default_factory=dict)  # how each path was read
    items: list[Item] = field(default_factory=list)
    unchanged: Counter[str] = field(default_factory=Counter)  # by path
    seen: dict[str, list[str]] = field(default_factory=dict)  # by path: what a first sync needs to know was there
    cases: list[CaseDraft] = field(default_factory=list)
    cases_by_path: Counter[str] = field(default_factory=Counter)
    proposed: Proposed | None = None

    @property
    def flagged(self) -> list[Remark]:
        """Returns remarks on what was imported but is worth a second look."""
        found = []
        for item in (each for each in self.items if not each.step.retire):
            text, is_file = item.step.content["text"], item.step.content["kind"] == Kind.FILE
            reasons = [flag.message for flag in flags_in(text) if not (is_file and flag.type in ("junk", "derivable"))]
            reasons += [UNREADABLE] * (is_file and is_unreadable(text))
            found += [Remark(item.reading.path, item.line, reason) for reason in reasons]
        return found


@transaction.atomic
def import_files(asked: Import, *, actor: Actor) -> Imported:
    scope = access_scope(asked.scope, actor=actor)
    texts = {path: text or "" for path, text in decode_all(asked.files).items()}
    importer = _Importer(scope, texts, asked.mode, actor)
    if asked.dry_run:
        return importer.result
    importer.out.embed()
    if not scope.is_governed and (locked := lock_scope(scope.id)).stamp != scope.stamp:
        importer = _Importer(locked, texts, asked.mode, actor)  # or the same import, sent twice, would add twice
    evidence = asked.evidence().model_copy(update={"cases": [*asked.cases, *importer.result.cases]})
    if not importer.result.cases and not any(item.by_card for item in importer.out.items):
        evidence = evidence.model_copy(update={"cases": []})
    importer.result.proposed = importer.out.send(evidence).proposed
    return importer.result


def default_mode(path: str, texts: dict[str, str], out: Outgoing) -> Mode:
    """Chooses between a whole file and entries: as the scope already holds the path, or else by its name."""
    if path in out.files or out.by_path.get(path):
        return "files" if path in out.files and not any(map(is_standing, out.by_path.get(path, []))) else "entries"
    folder = PurePosixPath(path).parent
    beside = (text for other, text in texts.items() if PurePosixPath(other).parent == folder)
    has_topics = PurePosixPath(path).name.lower() == "memory.md" and any(map(layouts.claude_code_type, beside))
    return "entries" if layouts.is_list_of_memories(path, beside_topics=has_topics) else "files"


def clean_file(reading: Reading, text: str, contacts: str) -> str | None:
    """Returns the text to store, or None if any line is refused, since a file must come back byte for byte."""
    faults = faults_by_line(text, contacts)
    for number, reason in sorted(faults.items()):
        reading.refuse(number + 1, f"{reason} A file is stored whole, so none of this one went in.")
    if not faults and (cleaned := redacted(text, contacts)) != text:
        reading.note(None, "Emails and phone numbers were taken out.")
        return cleaned
    return None if faults else text


class _Importer:
    def __init__(self, scope: Scope, texts: dict[str, str], mode: Mode, actor: Actor) -> None:
        is_markdown = all(layouts.suffix_of(path) in layouts.MARKDOWN for path in texts)  # JSON is matched with all
        self.out = Outgoing(scope, Arrival.IMPORT, actor, list(texts) if is_markdown else None)
        self.result, self.texts = Imported(scope), texts
        standing = (each for each in self.out.entries if each.kind != Kind.FILE and is_standing(each))
        loose = (each for each in standing if not each.origin or each.origin["form"] == "record")
        self.loose = Counter(digest_of(each.text.split()) for each in loose)  # those that are in no Markdown file
        for path, text in texts.items():
            self.result.readings.append(reading := Reading(path))
            try:
                self.result.modes[path] = self._read(reading, text, mode)
            except Unreadable as fault:
                reading.refuse(fault.line, fault.reason)
        self.out.sift()
        self.result.items = self.out.items
        self.result.unchanged.update(item.reading.path for item in self.out.declined)
        self.result.cases = self._new_cases()

    def _read(self, reading: Reading, text: str, mode: Mode) -> str:
        path, suffix = reading.path, layouts.suffix_of(reading.path)
        require_text(text, limited=suffix not in (".json", ".jsonl", ".ndjson"))
        require_clean_name(path, self.out.contacts)
        if mode != "files" and suffix not in layouts.MARKDOWN and not (mode == "auto" and path in self.out.files):
            try:
                return self._other_format(reading, text.removeprefix(BOM), suffix)
            except Unreadable:
                if mode == "entries" or self.out.by_path.get(path):
                    raise
                reading.note(None, "It is no export or test file that memgov reads, so it is kept as a file.")
        form = default_mode(path, self.texts, self.out) if mode == "auto" else mode
        if form == "files" or served_as(Kind.FILE, path) == Kind.SKILL:  # a skill's steps mean nothing apart
            if self._import_file(reading, text) and mode == "files":
                self._retire_other_form(reading, [each for each in self.out.by_path.get(path, []) if is_standing(each)])
            return "file"
        if mode == "entries" and path in self.out.files:
            self._retire_other_form(reading, [self.out.files[path]])
        document = read_markdown(text)
        reading.blocks = list(clean_document(document, reading, self.out.contacts))
        used = {block.section or "" for block in document.blocks}
        for heading in (each for each in document.headings if not any(s.startswith(each.section) for s in used)):
            reading.note(heading.start + 1, "Nothing is under this heading, so it makes no entry.")
        self._import_entries(reading, layouts.content_by_layout(path, text))
        return "entries"

    def _other_format(self, reading: Reading, text: str, suffix: str) -> str:
        contacts = self.out.contacts
        if suffix in (".csv", ".tsv", ".yaml", ".yml"):
            tests = promptfoo.tests_in_yaml(text, reading) if suffix.endswith("ml") else promptfoo.tests_in_csv(text)
            if tests is not None:
                reading.cases = list(promptfoo.cases_from(tests, reading, contacts))
                return "promptfoo"
        elif suffix in (".json", ".jsonl", ".ndjson") and records.is_mcp_memory(text) and '"memory"' not in text[:200]:
            found = records.read_mcp_memory(text, setup.ontology(), reading)
            reading.blocks = [clean_record(block, reading, contacts) for block in found]
            self._import_entries(reading, {})
            return "mcp-memory"
        elif suffix == ".json" and native.is_native(document := records.load_json(text)):
            self._import_native(reading, document)
            return "memgov"
        elif suffix == ".json" and (listed := records.mem0_records(document)) is not None:
            reading.blocks = [
                clean_record(b, reading, contacts) for b in records.read_mem0(listed, document, text, reading)
            ]
            self._import_entries(reading, {})
            return "mem0"
        raise Unreadable("This is not Markdown, or an export or test file that memgov reads. Import it as a file.")

    def _retire_other_form(self, reading: Reading, entries: list[Entry]) -> None:
        """Retires the entries that hold this path in the other form, since it is held whole or as entries, not both."""
        for entry in entries:
            self.out.remove(reading, entry)
        if entries:
            reading.note(None, "The scope held this path in the other form, which is retired and stays in its history.")

    def _import_file(self, reading: Reading, text: str) -> bool:
        require_text(text)
        cleaned, entry = clean_file(reading, text, self.out.contacts), self.out.files.get(reading.path)
        entry = None if entry and entry.is_expired else entry
        if cleaned is None:
            return False
        if entry and entry.text != cleaned and was_synced(entry) and entry.history.filter(text=cleaned).exists():
            reading.note(None, OLD_COPY)
        elif entry and (entry.text == cleaned or origin_digest(entry) == file_digest(cleaned)):
            self.result.unchanged[reading.path] += 1
            if entry.text != cleaned:
                reading.note(None, "It has changed in memgov and not in this file, so that change stays.")
        else:
            self.out.put_file(reading, cleaned, entry)
        return True

    def _import_entries(self, reading: Reading, usual: dict[str, Any]) -> None:
        entries = in_order(self.out.by_path.get(reading.path, []))
        ids = {entry.id for entry in entries}
        held = [Held.of(entry) for entry in entries if entry.corrected_by not in ids]  # not what this file corrected
        pairs = pair_up(reading.blocks, held, may_be_edited=lambda each: not each.is_gone)
        positions = positions_for(pairs)
        self.result.seen[reading.path] = [block.digest for block in reading.blocks]
        outdated = outdated_by_a_sync(pairs)
        if outdated:
            reading.note(None, OLD_COPY)
        for pair in pairs:
            block, entry = pair.block, pair.held.entry if pair.held else None
            if pair in outdated:
                continue
            if block is None:
                if entry and not (entry.retired or entry.corrected_by):
                    self.out.remove(reading, entry)
            elif block.is_refused:
                continue
            elif pair.would_lose_words:
                reading.note(block.start + 1, KEPT)
            elif entry is None and block.form != "record" and self.loose[words := digest_of(block.text.split())]:
                self.loose[words] -= 1  # as after an export, or a sync
                self.result.unchanged[reading.path] += 1
            elif (
                entry is None
                or pair.is_edited
                or (
                    entry.section != block.section and entry.text == block.text and is_standing(entry) and not entry.day
                )
            ):
                self.out.put_block(reading, block, entry, positions[block], usual)
            else:
                self.result.unchanged[reading.path] += 1
                if entry.text != block.text or not is_standing(entry):
                    reading.note(
                        block.start + 1, "It has changed in memgov and not in this file, so that change stays."
                    )

    def _import_native(self, reading: Reading, document: dict[str, Any]) -> None:
        """Imports memgov's own export, which adds entries, replaces those with the same key, and removes none."""
        live = [each for each in self.out.entries if not (each.retired or each.is_expired)]
        keyed, said = {each.key: each for each in live if each.key}, Counter((each.kind, each.text) for each in live)
        for found, source in native.read_native(document, reading, self.out.contacts):
            before = len(reading.refused)
            block = clean_record(found, reading, self.out.contacts)
            reading.refused[before:] = [
                Remark(r.path, None, f"Entry {r.line}: {r.reason}") for r in reading.refused[before:]
            ]
            if block.is_refused:
                continue
            content = {"text": block.text, "section": block.section, **block.content}
            entry, what = keyed.get(content.get("key") or ""), (content.get("kind", Kind.FACT), block.text)
            theirs = DEFAULTS | content | {name: entry and getattr(entry, name) for name in ("origin", "derived_from")}
            if same_content(content_of(entry), theirs) if entry else said[what] > 0 and not content.get("key"):
                said[what] -= 1
                self.result.unchanged[reading.path] += 1
            else:
                is_clean = len(source) <= 8000 and not faults_by_line(
                    source, "allow" if self.out.contacts == "allow" else "refuse"
                )
                self.out.put(reading, None, content, entry, source=source if is_clean else "")

    def _new_cases(self) -> list[CaseDraft]:
        known = {digest_of(folded(each.question), each.assertions) for each in golden_set([self.out.scope])}
        cases = []
        for reading in self.result.readings:
            for case in reading.cases:
                digest = digest_of(folded(case.question), case.model_dump(mode="json")["assert"])
                self.result.unchanged[reading.path] += digest in known
                self.result.cases_by_path[reading.path] += digest not in known
                cases += [case] * (digest not in known)
                known.add(digest)
        if len(cases) > MAX_CASES:
            raise TooLarge("too_large", f"A card holds at most {MAX_CASES} cases. Import fewer tests at a time.")
        return cases
