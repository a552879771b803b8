"""Merges a file whose bullets, paragraphs and rows are entries."""

from collections import defaultdict
from collections.abc import Sequence

from memgov.interchange import layouts
from memgov.interchange.blocks import Block, Reading, digest_of
from memgov.interchange.cleaning import clean_document
from memgov.interchange.markdown import read_markdown
from memgov.interchange.matching import (
    KEPT,
    Held,
    Link,
    in_order,
    is_standing,
    origin_digest,
    pair_up,
    position_of,
    positions_for,
)
from memgov.interchange.outgoing import Outgoing
from memgov.interchange.sync.shapes import Clash, FileState, Merged, Side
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
        self.pairs = pair_up(blocks, held, may_be_edited=self._may_be_edited, earlier=self._old_digests(held))
        self.positions = positions_for(self.pairs)
        self.usual = layouts.content_by_layout(file.reading.path, file.old or "")

    def _may_be_edited(self, held: Held) -> bool:
        """Returns whether the entry was in this file. Before a first sync, that is true of what was imported."""
        return held.was_on_disk or (self.file.old_state is None and not held.is_gone and bool(held.base.origin))

    def _old_digests(self, held: Sequence[Held]) -> dict[Held, list[str]]:
        """Returns the digests of old versions, since a copy that has never been synced may be any number behind."""
        by_id = {each.entry.id: each for each in held if each.entry.version > 1 and self.file.old_state is None}
        digests = defaultdict(list)
        for entry_id, text in Entry.history.filter(id__in=by_id).values_list("id", "text"):
            digests[by_id[entry_id]].append(digest_of(text))
        return digests

    def run(self) -> None:
        for pair in self.pairs:
            if pair.block and pair.held and pair.would_lose_words:
                self.file.reading.note(pair.block.start + 1, KEPT)
                self._keep_link(pair.held)
            elif pair.block and pair.held:
                self._merge_pair(pair.block, pair.held, is_edited=pair.is_edited)
            elif pair.held:
                self._merge_missing(pair.held)
            elif pair.block and not pair.block.is_refused:
                self._send(pair.block, None)
        self._finish()

    def _merge_pair(self, block: Block, held: Held, *, is_edited: bool) -> None:
        entry, line = held.entry, block.start + 1
        if block.is_refused:
            self._keep_link(held)
        elif is_edited and (not held.has_changed or self.prefer == "disk"):
            self._send(block, held)
        elif is_edited and self.prefer is None:
            self._clash(
                held,
                line,
                "It has changed here, and was removed in memgov."
                if held.is_gone
                else "It has changed both here and in memgov.",
            )
        elif held.is_gone or (
            block.digest != digest_of(entry.text) and (held.has_changed or block.digest != held.base.block)
        ):
            self._receive(block, held)
        elif (
            held.base.origin
            and digest_of(block.section) != held.base.section
            and block.section != entry.section
            and not entry.day
            and block.text == entry.text
        ):
            self._send(block, held)  # it has moved under another heading
        else:
            self.links[str(entry.id)] = Link(
                block.digest, digest_of(entry.text), digest_of(block.section), origin_digest(entry)
            )

    def _merge_missing(self, held: Held) -> None:
        if held.is_gone:
            self.gone.add(str(held.entry.id))
        elif held.was_on_disk and (not held.has_changed or self.prefer == "disk"):
            self.out.remove(self.file.reading, held.entry)
            self.gone.add(str(held.entry.id))
            self._keep_link(held)
        elif held.was_on_disk and self.prefer is None:
            self._clash(held, None, "A line was deleted here, and has changed in memgov.")
        else:
            self.written[str(held.entry.id)] = held.entry, self.splice.insert(held.entry, self._before(held.entry))

    def _before(self, entry: Entry) -> Block | None:
        """Returns the block after which an entry from another copy of this file belongs."""
        position = position_of(entry)
        earlier = [
            b for b, p in self.positions.items() if position is not None and p < position and b.section == entry.section
        ]
        return self.on_disk[max(earlier, key=lambda block: block.start)] if earlier else None

    def _send(self, block: Block, held: Held | None) -> None:
        entry = held.entry if held and not held.is_gone else None
        self.out.put_block(self.file.reading, block, entry, self.positions[block], self.usual)
        self.sent.append(block.digest)
        if held and entry:
            self._keep_link(held)
        if held and (entry is None or entry.kind == Kind.EPISODE):  # a new entry takes its place
            self.gone.add(str(held.entry.id))

    def _receive(self, block: Block, held: Held) -> None:
        if block.is_partial or block.form == "piece":
            self._clash(
                held, block.start + 1, "It has changed in memgov, which holds only part of it. Edit it by hand."
            )
        elif held.is_gone:
            self.splice.remove(self.on_disk[block])
            self.file.down(block.start + 1, "removed")
            self.removed.add(str(held.entry.id))
        else:
            self.written[str(held.entry.id)] = held.entry, self.splice.replace(self.on_disk[block], held.entry)

    def _clash(self, held: Held, line: int | None, reason: str) -> None:
        self.file.clashes.append(Clash(line, reason, None if held.is_gone else held.entry.text))
        self._keep_link(held)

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
        for key, (entry, digest) in self.written.items():
            self.links[key] = Link(digest, digest_of(entry.text), digest_of(at[digest].section), origin_digest(entry))
            self.file.down(at[digest].start + 1, "changed" if entry.id in had else "added")
        return list(clean_document(document, Reading(""), self.out.contacts))
