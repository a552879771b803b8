"""Reads Markdown into blocks. Every line that holds words is in a block, or is a heading or a table's header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from textwrap import wrap

from django.conf import settings
from markdown_it import MarkdownIt
from markdown_it.token import Token

from memgov.interchange.blocks import Block
from memgov.store.origins import Form
from memgov.store.passages import split_front_matter

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
EXPORTED = "<!-- Exported from memgov"
SEPARATOR = " > "
SECTION_CHARS = 500
PIECE_CHARS = 2000  # of a block that is too long for one entry
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:[ \t]{1,4}(?![ \t])|[ \t]?)")
_DATE = re.compile(r" _\(\d{4}-\d\d-\d\d\)_$", re.MULTILINE)
_FOOTER = re.compile(f"{EXPORTED}: [^>]*-->")
_BAR = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class Heading:
    start: int
    end: int
    section: str


@dataclass(frozen=True)
class Document:
    lines: list[str]  # as they are in the file, each with its ending
    blocks: list[Block]
    headings: list[Heading]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def read_markdown(text: str) -> Document:
    raw = lines_of(text.removeprefix(BOM))
    lines = [line.rstrip() for line in raw]
    is_export = any(map(_FOOTER.fullmatch, lines))
    lines = ["" if _FOOTER.fullmatch(line) else _DATE.sub("", line) if is_export else line for line in lines]
    body = split_front_matter("\n".join(lines))[1]
    found = list(_spans(_parser().parse(body), lines))

    blocks, headings, trail, covered = [], [], dict[str, str](), 0
    for span in [*found, Block("", "raw", len(lines), len(lines))]:
        section = SEPARATOR.join(filter(None, trail.values()))[-SECTION_CHARS:] or None
        # What the parser passes over: front matter, and the targets of reference links.
        parts = [_block(lines, covered, span.start, "raw"), span]
        if span.marker.startswith("h"):
            trail = {tag: title for tag, title in trail.items() if tag < span.marker} | {span.marker: span.text}
            headings.append(
                Heading(span.start, span.end, SEPARATOR.join(filter(None, trail.values()))[-SECTION_CHARS:])
            )
            parts.pop()
        blocks += [each for part in parts if part.text for each in _within_limit(replace(part, section=section), lines)]
        covered = max(covered, span.end)
    return Document(raw, blocks, headings)


def _spans(tokens: list[Token], lines: list[str]) -> Iterator[Block]:
    """Yields blocks in order. A heading has its tag as its marker, and a block with no text only covers its lines."""
    for number, token in enumerate(tokens):
        if token.map is None or token.level > (token.type == "list_item_open"):
            continue
        start, end = token.map
        if token.type == "heading_open":
            yield Block(" ".join(tokens[number + 1].content.split()), "raw", start, end, marker=token.tag)
        elif token.type == "list_item_open":
            yield _item(lines, start, end)
        elif token.type == "table_open":
            yield from _table(lines, start, end)
        elif token.type == "hr":
            yield Block("", "raw", start, end)
        elif not token.type.endswith(("list_open", "item_open")):
            yield _block(lines, start, end, "paragraph" if token.type == "paragraph_open" else "raw")


def _block(lines: list[str], start: int, end: int, form: Form) -> Block:
    filled = [number for number in range(start, min(end, len(lines))) if lines[number].strip()]
    if not filled:
        return Block("", form, start, start)
    text = "\n".join(lines[filled[0] : filled[-1] + 1])
    return Block(text.strip() if form == "paragraph" else text, form, filled[0], filled[-1] + 1)


def _item(lines: list[str], start: int, end: int) -> Block:
    """Reads a list item with whatever is nested under it, which often means nothing alone."""
    whole = _block(lines, start, end, "item")
    found = _MARKER.match(lines[start])
    marker = found[0] if found else ""
    width = len(marker.expandtabs(4))

    def dedented(line: str) -> str:
        words = line.lstrip(" \t")
        return " " * (len(line[: len(line) - len(words)].expandtabs(4)) - width) + words

    text = "\n".join([lines[start][len(marker) :], *map(dedented, lines[start + 1 : whole.end])])
    return replace(whole, text=text if text.strip() else "", marker=marker)


def _cells(line: str) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _BAR.split(line.strip())]
    return cells[(not cells[0]) : len(cells) - (not cells[-1])]


def _table(lines: list[str], start: int, end: int) -> Iterator[Block]:
    """Yields each row as "Column: cell; Column: cell". A table with no rows yields its header."""
    if end <= start + 2:
        yield _block(lines, start, end, "raw")
        return
    header = tuple(_cells(lines[start]))
    yield Block("", "raw", start, start + 2)
    for number in range(start + 2, end):
        named = zip([*header, *[""] * len(lines[number])], _cells(lines[number]), strict=False)
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)
        yield Block(text, "row", number, number + 1, header=header)


def _within_limit(block: Block, lines: list[str]) -> Iterator[Block]:
    """Cuts a block that is too long for an entry between lines, and failing that within a line."""
    if len(block.text) <= settings.MEMGOV_MAX_ENTRY_CHARS:
        yield block
        return
    size, start, held = min(PIECE_CHARS, settings.MEMGOV_MAX_ENTRY_CHARS), block.start, 0
    for number in range(block.start, block.end + 1):
        length = len(lines[number]) + 1 if number < block.end else size + 1
        if held + length > size:
            piece = _block(lines, start, number, "piece")
            texts = wrap(piece.text, size) if len(piece.text) > size else [piece.text]
            yield from (replace(piece, text=text, section=block.section) for text in texts if text)
            start, held = number, 0
        held += length
