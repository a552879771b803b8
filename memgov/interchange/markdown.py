"""Reads Markdown into blocks. Every line that holds words is in a block, or is a heading or a table's header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from textwrap import wrap
from typing import NamedTuple

from django.conf import settings
from markdown_it import MarkdownIt
from markdown_it.token import Token

from memgov.interchange.blocks import Block
from memgov.store.origins import Form
from memgov.store.passages import split_front_matter

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
_EXPORTED = "<!-- Exported from memgov"
SEPARATOR = " > "
SECTION_CHARS = 500
PIECE_CHARS = 2000  # of a block that is too long for one entry
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:[ \t]{1,4}(?![ \t])|[ \t\xa0]?)")
_PASTED_MARKER = re.compile(r"^([-*+]|\d{1,9}[.)]|#{1,6})\xa0")  # as text from a web page has it
DATE = re.compile(r" _\((\d{4}-\d\d-\d\d)\)_")
_FOOTER = re.compile(rf"{_EXPORTED}: (?P<scope>[^\s,>]*)(?:[^>]*\(export (?P<mark>[0-9a-f]{{16}})\))?[^>]*-->")
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_SENTENCE_END = tuple(".!?;。।")
TITLE_CHARS = 60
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


class Footer(NamedTuple):
    scope: str
    mark: str | None  # the first release's exports have none


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def footer(about: str, mark: str) -> str:
    return f"{_EXPORTED}: {about} Keep this line, by which an import knows what the file held (export {mark}). -->"


def footer_in(text: str) -> Footer | None:
    lines = lines_of(text.removeprefix(BOM)) if _EXPORTED in text else []
    found = next(filter(None, (_FOOTER.fullmatch(line.rstrip()) for line in lines)), None)
    return Footer(found["scope"], found["mark"]) if found else None


def read_markdown(text: str, *, is_dated: bool = False) -> Document:
    """Reads the text. The dates that an export puts on entries are dropped if it `is_dated` or has a footer."""
    raw = lines_of(text.removeprefix(BOM))
    lines = [line.rstrip() for line in raw]
    is_dated = is_dated or any(map(_FOOTER.fullmatch, lines))
    lines = ["" if _FOOTER.fullmatch(line) else _undated(line) if is_dated else line for line in lines]
    found = list(_spans(_tokens(split_front_matter("\n".join(lines))[1].split("\n")), lines))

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


def _undated(line: str) -> str:
    dates = list(DATE.finditer(line)) if not line[:1].isspace() or _ITEM.match(line) else []
    return (line[: dates[-1].start()] + line[dates[-1].end() :]).rstrip() if dates else line


def _tokens(lines: list[str]) -> list[Token]:
    """Parses the lines, taking for a rule each § or --- that separates notes. Markdown reads them otherwise."""
    lines = [_PASTED_MARKER.sub(r"\1 ", line) for line in lines]

    def parsed(*separators: str) -> list[Token]:
        return _parser().parse("\n".join("***" if line in separators else line for line in lines))

    tokens = parsed("§")
    return parsed("§", "---") if "---" in lines and _underlines_a_note(tokens, lines) else tokens


def _underlines_a_note(tokens: list[Token], lines: list[str]) -> bool:
    """Says whether a --- makes a heading of something that is no title, or that has nothing of its own under it."""
    blocks = [(token, token.map[0], token.map[1]) for token in tokens if token.level == 0 and token.map]
    for (token, start, end), (following, at, _) in pairwise([*blocks, (Token("hr", "", 0), len(lines), 0)]):
        if token.type == "heading_open" and token.markup == "-" and lines[end - 1] == "---":
            is_title = (
                end - start == 2 and len(lines[start]) <= TITLE_CHARS and not lines[start].endswith(_SENTENCE_END)
            )
            is_bare = following.type == "hr" or (following.type == "heading_open" and following.tag <= "h2")
            if not is_title or is_bare or (following.type == "paragraph_open" and at == end):
                return True
    return False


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
