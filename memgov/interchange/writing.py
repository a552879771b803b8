"""Writes entries as Markdown: into a file that exists, touching no other byte, or as a new one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from memgov.interchange.blocks import Block
from memgov.interchange.markdown import BOM, SEPARATOR, Document, read_markdown
from memgov.store.models import Entry

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")


def as_item(text: str, marker: str = "- ") -> list[str]:
    """Returns the text as one list item, with another marker where this one would make a rule or a table of it."""
    first, *rest = text.strip().replace("\r\n", "\n").replace("\r", "\n").split("\n")

    def under(marker: str) -> list[str]:
        return [marker + first, *(" " * len(marker.expandtabs(4)) + line if line.strip() else "" for line in rest)]

    lines = under(marker if marker[-1:].isspace() else f"{marker} ")
    is_plain = not rest and first[:1].isalnum()
    forms = ["item"] if is_plain else [each.form for each in read_markdown("\n".join(lines).lstrip()).blocks]
    return lines if forms == ["item"] else under("+   ")


def as_it_stands(text: str, before: Sequence[str] = ()) -> list[str] | None:
    """Returns the text's own lines, if between `before` and a list they would be read back as this one block."""
    document = read_markdown("\n".join([*before, *[""] * bool(before), text, "", "- ."]))
    expected = [*(each.text for each in read_markdown("\n".join(before)).blocks), text, "."]
    is_same = [each.text for each in document.blocks] == expected
    return text.split("\n") if is_same and all(each.start < len(before) for each in document.headings) else None


def as_row(text: str, header: Sequence[str]) -> list[str]:
    """Undoes "Column: cell; Column: cell". Text in any other shape goes in the first cell."""
    flat, names = " ".join(text.split()).replace("|", "\\|"), [name.replace("|", "\\|") for name in header]
    pieces = re.split(f"(?:^|; )({'|'.join(re.escape(name) for name in names if name) or '(?!)'}): ", flat)
    cells = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    is_whole = len(cells) == len(pieces) // 2 and len(set(names)) == len(names) and not (pieces[0] and names[0])
    row = (
        [cells.get(name, "") if name else pieces[0] for name in names] if is_whole else [flat, *[""] * (len(names) - 1)]
    )
    return [f"| {' | '.join(row)} |"]


def headings_between(old: str | None, new: str | None) -> list[str]:
    before, after = (each.split(SEPARATOR) if each else [] for each in (old, new))
    same = next(
        (n for n, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]),
        min(len(before), len(after) - 1),
    )
    titles = list(enumerate(after, 1))[max(same, 0) :]
    return [*(line for level, title in titles for line in ("", _heading(level, title))), ""]


def _heading(level: int, title: str) -> str:
    line = f"{'#' * min(level, 6)} {' '.join(title.split())}"
    return f"{line} #" if title.rstrip().endswith("#") else line  # or its own # would be taken for the closing one


def lines_for(entry: Entry, before: Sequence[str] = ()) -> list[str]:
    """Returns the entry's lines in the form that it was imported in, where it still fits that after `before`."""
    origin = entry.origin or {}
    if origin.get("form") in ("paragraph", "raw") and (own := as_it_stands(entry.text, before)):
        return ["", *own, ""]
    if "number" not in origin:
        return as_item(entry.text)
    step_before = re.match(r"(\d{1,8})\. ", before[0]) if before else None
    return as_item(entry.text, f"{int(step_before[1]) + 1 if step_before else origin['number'] % 10**8}. ")


def dated(lines: list[str], entry: Entry, day: date) -> list[str]:
    """Puts a date on the first of an entry's lines, unless it would be part of some code."""
    first = 0 if lines[0] else 1
    is_raw = first and entry.origin and entry.origin["form"] == "raw"
    if is_raw or entry.text.lstrip().startswith(("```", "~~~")):
        return lines
    return [*lines[:first], f"{lines[first]} _({day})_", *lines[first + 1 :]]


def joined(pieces: Sequence[list[str]]) -> list[str]:
    """Joins pieces that may each have a blank line at an edge, with one blank line between and none at the end."""
    lines: list[str] = []
    for piece in filter(None, pieces):
        lines += piece[1:] if lines and not (lines[-1] or piece[0]) else piece
    return lines[:-1] if len(lines) > 1 and not lines[-1] else lines


@dataclass
class Splice:
    """A splice collects edits to a file, and makes them together."""

    text: str
    document: Document
    _replaced: dict[Block, list[str]] = field(default_factory=dict)
    _inserted: dict[int, list[str]] = field(default_factory=dict)  # before the line with that number
    _tail: list[list[str]] = field(default_factory=list)
    _tail_section: str | None = None
    _expected: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._expected.update(block.digest for block in self.document.blocks)
        self._tail_section = self.document.headings[-1].section if self.document.headings else None

    def remove(self, block: Block) -> None:
        self._replaced[block] = []
        self._expected[block.digest] -= 1

    def replace(self, block: Block, entry: Entry) -> str:
        """Returns the digest that the block will have."""
        self.remove(block)
        if block.form == "row":
            lines = as_row(entry.text, block.header)
            above = [
                f"| {' | '.join(each.replace('|', '&#124;') for each in block.header)} |",
                "|-" * len(block.header) + "|",
            ]
        else:
            own = None if block.form == "item" else as_it_stands(entry.text)
            lines, above = own or as_item(entry.text, block.marker or "- "), []
        self._replaced[block] = lines
        return self._expect([*above, *lines])

    def insert(self, entry: Entry, after: Block | None) -> str:
        """Inserts the entry after that block, or else under its section's heading, or else at the end."""
        lines, blocks = lines_for(entry), self.document.blocks
        heading = next((each for each in self.document.headings if is_under(entry, each.section)), None)
        if after is None and heading:
            after = next((each for each in reversed(blocks) if each.section == heading.section), None)
        if after is None and heading is None:
            if entry.section and entry.section != self._tail_section:
                self._tail.append(headings_between(self._tail_section, entry.section))
                self._tail_section = entry.section
            self._tail.append(lines)
            return self._expect(lines)
        while (
            after
            and after.form == "row"
            and (row := next((b for b in blocks if b.start == after.end), None))
            and row.form == "row"
        ):
            after = row
        if after and after.form == "item" and lines[0] and "number" not in (entry.origin or {}):
            lines = as_item(entry.text, after.marker)
        elif lines[0] and not (after and after.form == "item"):
            lines = ["", *lines]
        at = after.end if after else heading.end if heading else 0
        self._inserted.setdefault(at, []).extend(lines)
        return self._expect(lines)

    def _expect(self, lines: list[str]) -> str:
        digests = [block.digest for block in read_markdown("\n".join(lines).strip("\n")).blocks]
        self._expected.update(digests)
        return digests[0] if len(digests) == 1 else ""

    def result(self) -> str | None:
        """Returns the edited text, or None if it would be read as anything but its old blocks with these edits."""
        old = self.document.lines
        newline = next((line[len(line.rstrip("\r\n")) :] for line in old if line[-1] in "\r\n"), "\n")
        starting = {block.start: block for block in self._replaced}
        new: list[str] = []

        def write(lines: Sequence[str]) -> None:
            if lines and new and new[-1][-1] not in "\r\n":
                new[-1] += newline
            new.extend(line + newline for line in lines)

        number = 0
        while number <= len(old):
            if inserted := self._inserted.get(number):
                follows = old[number] if number < len(old) else ""
                write([*inserted, *[""] * bool(follows.strip() and inserted[-1] and not _ITEM.match(follows))])
            if block := starting.get(number):
                write(self._replaced[block])
                number = block.end
                continue
            new += old[number : number + 1]
            number += 1
        if self._tail:
            last = self.document.blocks[-1] if self.document.blocks else None
            in_list = last and last.form == "item" and not "".join(old[last.end :]).strip()
            write(joined([[new[-1].rstrip() if new else ""], [] if in_list else [""], *self._tail])[1:])
        text = "".join(new)
        text = text.removesuffix(newline) if old and old[-1][-1] not in "\r\n" and not self._tail else text
        if Counter(block.digest for block in read_markdown(text).blocks) != +self._expected:
            return None
        return BOM + text if self.text.startswith(BOM) else text


def is_under(entry: Entry, section: str) -> bool:
    """Returns whether the entry belongs under that heading. An agent may name only the innermost one."""
    return bool(entry.section) and entry.section in (section, section.rpartition(SEPARATOR)[2])
