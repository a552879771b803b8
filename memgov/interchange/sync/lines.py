"""Merges a file whose bullets, paragraphs and rows are entries."""

from collections.abc import Sequence
from dataclasses import replace

from memgov.interchange import layouts
from memgov.interchange.bases import base_of_export, histories
from memgov.interchange.blocks import Block, Reading, digest_of
from memgov.interchange.cleaning import clean_document
from memgov.interchange.markdown import read_markdown
from memgov.interchange.matching import (
    KEPT,
    Held,
    Link,
    Outcome,
    Pair,
    Side,
    in_order,
    is_standing,
    origin_digest,
    pair_up,
    position_of,
    positions_for,
)
from memgov.interchange.merging import Clash
from memgov.interchange.outgoing import Outgoing
from memgov.interchange.sync.shapes import FileState, Merged
from memgov.interchange.writing import Splice
from memgov.store.kinds import Kind
from memgov.store.models import Entry

UNSAFE = "memgov's changes would alter how other lines are read, so none was written. Is a code block left open?"


class LineMerge:
    def __init__(self, file: Merged, entries: Sequence[Entry], out: Outgoing, prefer: Side | None) -> None:
        self.file, self.out, self.prefer = file, out, prefer
        self.state = file.old_state or FileState()
        self.document = read_markdown(file.old or "")
        self.splice = Splice(file.old or "", self.document)
        blocks = list(clean_document(self.document, file.reading, out.contacts))
        self.on_disk = dict(zip(blocks, self.document.blocks, strict=True))  # each with its refused lines
        self.links: dict[str, Link] = {}
        self.written: dict[str, tuple[Entry, str]] = {}  # by id, with its block's digest
        self.sent: list[str] = []
        seen = set(self.state.seen)
        self.gone = {str(each.id) for each in entries if not is_standing(each)} & set(self.state.gone)
        self.removed: set[str] = set()
        entries = [each for each in in_order(entries) if str(each.id) not in self.gone]
        held = [Held.of(each, self.state.links.get(str(each.id)), seen) for each in entries]
        if file.export:  # a folder that an export made starts from what that held
            exported = {each.entry.id: each for each in base_of_export(out, *file.export, blocks).held}
            held = [exported.get(each.entry.id, each) for each in held]
        held = held if file.old_state else self._with_old_wordings(held)
        self.pairs = pair_up(blocks, held, may_be_edited=self._may_be_edited)
        self.positions = positions_for(self.pairs)
        self.usual = layouts.content_by_layout(file.reading.path, file.old or "")

    def _may_be_edited(self, held: Held) -> bool:
        """Returns whether the entry was in this file. Before a first sync, that is true of what was imported."""
        return held.was_on_disk or (self.file.old_state is None and not held.is_gone and bool(held.base.origin))

    def _with_old_wordings(self, held: Sequence[Held]) -> list[Held]:
        """Adds the digests of old versions, since a copy that has never been synced may be any number behind."""
        rows = histories(each.entry for each in held if each.entry.version > 1)
        old = {entry_id: {digest_of(row.text) for row in versions} for entry_id, versions in rows.items()}
        return [replace(each, earlier={*each.earlier, *old.get(each.entry.id, ())}) for each in held]

    def run(self) -> None:
        for pair in self.pairs:
            outcome = pair.outcome(self.prefer)
            if pair.block and pair.would_lose_words:
                self.file.reading.note(pair.block.start + 1, KEPT)
            if pair.held is None:
                if outcome == Outcome.SEND:
                    self._send(pair)
            elif outcome in (Outcome.REFUSED, Outcome.CONFLICT):
                self.file.clashes += [Clash(*pair.conflict)] if outcome == Outcome.CONFLICT else []
                self._keep_link(pair.held)
            elif pair.block is None:
                self._merge_missing(pair.held, outcome)
            elif outcome == Outcome.SEND:
                self._send(pair)
            elif outcome == Outcome.RECEIVE:
                self._receive(pair.block, pair.held)
            else:
                self._link(pair.block, pair.held.entry)
        self._finish()

    def _link(self, block: Block, entry: Entry) -> None:
        self.links[str(entry.id)] = Link(
            block.digest, digest_of(entry.text), digest_of(block.section), origin_digest(entry)
        )

    def _merge_missing(self, held: Held, outcome: Outcome) -> None:
        if outcome == Outcome.RECEIVE:
            self.written[str(held.entry.id)] = held.entry, self.splice.insert(held.entry, self._before(held.entry))
            return
        self.gone.add(str(held.entry.id))
        if outcome == Outcome.SEND:
            self.out.remove(self.file.reading, held.entry)
            self._keep_link(held)

    def _before(self, entry: Entry) -> Block | None:
        """Returns the block after which an entry from another copy of this file belongs."""
        position = position_of(entry)
        earlier = [
            b for b, p in self.positions.items() if position is not None and p < position and b.section == entry.section
        ]
        return self.on_disk[max(earlier, key=lambda block: block.start)] if earlier else None

    def _send(self, pair: Pair) -> None:
        block, held = pair.block, pair.held
        assert block
        entry = held.entry if held and not held.is_gone else None
        self.out.put_block(self.file.reading, pair, self.positions[block], self.usual)
        self.sent.append(block.digest)
        if held and entry:
            self._keep_link(held)
        if held and (entry is None or entry.kind == Kind.EPISODE):  # a new entry takes its place
            self.gone.add(str(held.entry.id))

    def _receive(self, block: Block, held: Held) -> None:
        if block.is_partial or block.form == "piece":
            reason = "It has changed in memgov, which holds only part of it. Edit it by hand."
            self.file.clashes.append(Clash(block.start + 1, reason, None if held.is_gone else held.entry.text))
            self._keep_link(held)
        elif held.is_gone:
            self.splice.remove(self.on_disk[block])
            self.file.down(block.start + 1, "removed")
            self.removed.add(str(held.entry.id))
        else:
            self.written[str(held.entry.id)] = held.entry, self.splice.replace(self.on_disk[block], held.entry)

    def _keep_link(self, held: Held) -> None:
        self.links[str(held.entry.id)] = held.base

    def _finish(self) -> None:
        file, blocks = self.file, list(self.on_disk)
        if self.written or file.came_down:
            text = self.splice.result()
            if text is None or not all(digest for _, digest in self.written.values()):
                file.came_down.clear()
                file.clashes.append(Clash(None, UNSAFE))
                self.links |= {key: link for key, link in self.state.links.items() if key not in self.links}
            else:
                file.new, blocks = text, self._link_written(text)
                self.gone |= self.removed
        if file.new is None and not (self.links or self.gone):
            file.state = None
            return
        linked = {link.origin for link in self.links.values()}
        waiting = [digest for digest in dict.fromkeys([*self.state.sent, *self.sent]) if digest not in linked]
        seen = list(dict.fromkeys([*(block.digest for block in blocks), *waiting]))
        file.state = FileState.model_construct(
            links=self.links, seen=seen, sent=waiting[-10_000:], gone=sorted(self.gone)
        )

    def _link_written(self, text: str) -> list[Block]:
        document = read_markdown(text)
        at = {block.digest: block for block in document.blocks}
        had = {pair.held.entry.id for pair in self.pairs if pair.block and pair.held}
        for entry, digest in self.written.values():
            self._link(at[digest], entry)
            self.file.down(at[digest].start + 1, "changed" if entry.id in had else "added")
        return list(clean_document(document, Reading(""), self.out.contacts))
