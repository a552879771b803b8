"""Plain text and PDF have no markup, so their paragraphs, lists and tables are found from where the lines sit."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from corrections.sources.documents.blocks import (
    MAX_CHARACTERS,
    TOO_LONG,
    Part,
    Unreadable,
    clean,
    looks_like_heading,
    name_cells,
)

COLUMN_WIDTH = 200  # This is in points, and about a third of a page.
BULLET = r"[-*+•◦‣▪■●○·✓➢\u2013\u2014\ue000-\uf8ff]"  # Word's bullets are private characters of symbol fonts.
MARKER = re.compile(
    rf"(?:(?P<bullet>{BULLET}|o(?= [A-Z]))|(?P<number>\(?\d{{1,3}}[.)])|(?P<letter>\(?(?:[a-z]|[ivx]{{2,4}})[.)])"
    r"|(?P<clause>\d+(?:\.\d+)+\.?(?= [^a-z])))(?: |$)"
)
LABEL = re.compile(rf"{BULLET}|[\d.]+|\(?\w{{1,3}}\)")
CLOSED = re.compile(r"[.!?:][\"”’)]?$")
UNFINISHED = re.compile(r"(,|\w-|\b(a|an|and|at|by|for|from|is|of|or|than|the|to|with|within))$")
BROKEN_WORD = re.compile(r"\b(\w+)-\n(\w+)")
SUFFIX = re.compile("able|ably|al|ed|er|ers|ful|ing|ings|less|ly|ment|ments|ness|ship")
TEXT_CELL = re.compile(r"[^\s|](?:[^\s|]| (?=[^\s|])|(?<=[.?!:])  (?=[^\s|]))*")


@dataclass
class Span:
    """A span is a line of text or a table's cell, where `y` is its last baseline and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float = 2  # A typed character is one unit wide, which is about half the size of its font.
    is_bold: bool = False
    page: int | None = None
    underline: str = ""

    @property
    def style(self) -> tuple[float, bool]:
        return self.size, self.is_bold


def read_text(text: str) -> Iterator[Part]:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(TOO_LONG)
    spans: list[Span] = []
    y = 0.0
    for line in text.replace("\xad\n", "-\n").splitlines():
        if re.fullmatch(r"[-=_*~+|: ]{3,}", line.strip()):
            if spans and spans[-1].y == y and len(set(line.strip())) == 1:
                spans[-1].underline = line.strip()[0]
            continue
        y += 2.4
        line = re.sub(r"^(\s*(?:\S|[\d.()]{2,8}|\(?\w[.)]))[ \t]+(?=[^\t]*$)(?!.*\S  )", r"\1 ", line.rstrip())
        cells = TEXT_CELL.finditer(line.replace("\t", "  \t").expandtabs())
        spans += [Span(clean(cell[0]), cell.start(), cell.end(), y) for cell in cells if clean(cell[0])]
    if spans:
        yield from Layout(spans).parts()


def starts_in_lower_case(text: str) -> bool:
    return text[0].islower() and text.split()[0].islower()


class Layout:
    """A layout measures a document's usual font, line spacing and width, and reads its spans by those measures."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        styles: Counter[tuple[float, bool]] = Counter()
        for span in spans:
            styles[span.style] += len(span.text)
        self.size, self.is_bold = styles.most_common(1)[0][0]
        self.has_heading_fonts = sum(map(self.has_heading_font, spans)) > 1
        has_capitals = any(span.text[0].isupper() for span in spans)
        wrapped = [
            (above, below)
            for above, below in pairwise(spans)
            if 0.8 < (below.y - above.y) / above.size < (2.5 if above.page else 1.5)
            and len(above.text) > 30
            and has_capitals
            and starts_in_lower_case(below.text)
            and not (CLOSED.search(above.text) or MARKER.match(below.text))
        ]
        self.spacing = median([(below.y - above.y) / above.size for above, below in wrapped] or [1.25])
        edges: dict[float, list[float]] = {}  # Each column of the page has its own right margin.
        for above, _ in wrapped:
            edges.setdefault(above.left // COLUMN_WIDTH, []).append(above.right)
        self.margins = {column: sorted(rights)[len(rights) * 9 // 10] for column, rights in edges.items()}
        text = "\n".join(span.text for span in spans).lower()
        whole_words = BROKEN_WORD.sub(" ", text)
        self.words = set(re.findall(r"\w+", whole_words)) | set(re.findall(r"\b\w+-\w+", whole_words))
        self.breaks_syllables = any(start + end in self.words for start, end in BROKEN_WORD.findall(text))

    def has_heading_font(self, span: Span) -> bool:
        return span.size > self.size * 1.12 or (span.is_bold and not self.is_bold)

    def is_next_line(self, above: Span, below: Span) -> bool:
        return above.page == below.page and 0.5 < (below.y - above.y) / above.size < self.spacing * 1.15

    def join(self, lines: list[Span]) -> Span:
        """Lines become one span, and a hyphen that ends a line stays only if the word seems to be a compound."""
        pieces = []
        for above, below in pairwise(line.text for line in lines):
            start, end = re.search(r"\b(\w+)-$", above[-60:]), re.match(r"\w+", below)
            if not (start and end):
                pieces.append(f"{above} ")
            else:
                pieces.append(above if self.is_compound(start[1].lower(), end[0]) else above[:-1])
        left, right = min(line.left for line in lines), max(line.right for line in lines)
        return replace(lines[0], text="".join(pieces) + lines[-1].text, left=left, right=right, y=lines[-1].y)

    def is_compound(self, start: str, end: str) -> bool:
        if not ((start + end).isalpha() and end.islower()) or f"{start}-{end}" in self.words:
            return True
        if start + end in self.words or SUFFIX.fullmatch(end):
            return False
        shortest = 4 if self.breaks_syllables else 2  # A short word may be just a syllable.
        return start in ("non", "self") or any(len(half) >= shortest and half in self.words for half in (start, end))

    def rows(self) -> list[list[Span]]:
        """Spans that sit side by side form a row, and every other line is a row of one span."""
        rows = [[self.spans[0]]]
        for last, span in pairwise(self.spans):
            row = rows[-1]
            # A longer jump upwards leads to the page's next column, and not to the row's next cell.
            if span.page == last.page and span.left > last.right and -0.7 < (last.y - span.y) / span.size < 15:
                if len(row) == 1:
                    self.gather_first_cell(rows, span)
                rows[-1].append(span)
            elif len(row) > 1 and span.left > row[-2].right and self.is_next_line(last, span):
                row[-1] = self.join([row[-1], span])
            else:
                rows.append([span])
        return rows

    def gather_first_cell(self, rows: list[list[Span]], second: Span) -> None:
        """The lines of a wrapped first cell pass for ordinary lines until the second cell shows what they are."""
        lines = rows.pop()
        while rows and len(rows[-1]) == 1 and (above := rows[-1][0]).right < second.left:
            is_beside = above.y > 2 * second.y - lines[-1].y - 1
            is_wrapped = is_beside or starts_in_lower_case(lines[0].text) or UNFINISHED.search(above.text)
            if not (is_wrapped and above.style == lines[0].style and self.is_next_line(above, lines[0])):
                break
            lines = rows.pop() + lines
        rows.append([self.join(lines)])

    def parts(self) -> Iterator[Part]:
        rows, start = self.rows(), 0
        lines: list[Span] = []
        while start < len(rows):
            end = start + 1
            is_clause = len(rows[start]) == 2 and LABEL.fullmatch(rows[start][0].text)
            while len(rows[start]) > 1 and not is_clause and end < len(rows) and self.extends_table(rows, start, end):
                end += 1
            if end > start + 1:
                yield from self.read_lines(lines)
                yield from self.read_table(rows[start:end])
                lines = []
            else:
                lines.append(self.join(rows[start]))
            start = end
        yield from self.read_lines(lines)

    def extends_table(self, rows: list[list[Span]], start: int, end: int) -> bool:
        header, last, row = rows[start], rows[end - 1], rows[end]
        is_new_page = row[0].page != last[0].page
        gap = 0 if is_new_page else (min(cell.y for cell in row) - max(cell.y for cell in last)) / row[0].size
        if len(row) == 1:  # A row with one filled cell counts when the table goes on below it.
            goes_on = end + 1 < len(rows) and len(rows[end + 1]) == len(header) and end > start + 1
            fits = row[0].right < header[1].left or row[0].left > header[0].right
            return goes_on and fits and gap < 2.2 and row[0].style == last[0].style and not CLOSED.search(row[0].text)
        is_new_header = all(cell.is_bold for cell in row) and not last[-1].is_bold and (gap > 3 or is_new_page)
        if is_new_header or (row[0].page is None and gap > 2 and end > start + 1):
            return False
        return len(row) <= len(header) or (end == start + 1 and len(row) == len(header) + 1)

    def read_table(self, rows: list[list[Span]]) -> Iterator[Part]:
        width = max(map(len, rows))
        columns = [
            (min(cell.left for cell in cells), max(cell.right for cell in cells))
            for cells in zip(*(row for row in rows if len(row) == width), strict=True)
        ]
        table: list[list[list[Span]]] = []
        for above, row in pairwise([rows[0], *rows]):
            # A table that is written line by line has its wrapped text in what looks like the next row.
            is_wrapped = len(row) < width and all(starts_in_lower_case(cell.text) for cell in row)
            if not (table and is_wrapped and self.is_next_line(above[0], row[0])):
                table.append([[] for _ in columns])
            for number, cell in enumerate(row):
                overlaps = [min(right, cell.right) - max(left, cell.left) for left, right in columns]
                table[-1][number if len(row) == width else overlaps.index(max(overlaps))].append(cell)
        names, *body = [[self.join(cell).text if cell else "" for cell in cells] for cells in table]
        for texts, cells in zip(body, table[1:], strict=True):
            if texts != names:
                yield Part("row", name_cells(names, texts), page=next(filter(None, cells))[0].page)

    def continues(self, lines: list[Span], below: Span) -> bool:
        """A line continues a paragraph when nothing sets it apart and the line above seems to have been wrapped."""
        above = lines[-1]
        is_at_top = above.page != below.page or below.y < above.y
        is_item, is_closed = MARKER.match(lines[0].text), CLOSED.search(above.text)
        if above.underline or below.underline or abs(above.size - below.size) > 0.6:
            return False
        if not is_at_top and not self.is_next_line(above, below):
            return False
        is_unfinished = bool(UNFINISHED.search(above.text))
        if marker := MARKER.match(below.text):
            return is_unfinished and not is_item and not marker["bullet"]
        if is_unfinished or (starts_in_lower_case(below.text) and not is_closed and not lines[0].text[0].islower()):
            return True
        if above.size > self.size * 1.12:
            return not is_at_top
        if above.is_bold != below.is_bold and looks_like_heading((above if above.is_bold else below).text):
            return False
        if is_item and not is_closed and below.left > lines[0].left + below.size / 2 and not is_at_top:
            return True
        next_word = (below.right - below.left) * (len(below.text.split()[0]) + 1) / len(below.text)
        margin = self.margins.get(above.left // COLUMN_WIDTH, float("inf"))
        is_full = above.right + next_word > margin - above.size
        is_overlong = above.page is None and above.right > margin + 10
        return is_full and not is_overlong and not (above.text.endswith(":") and is_at_top)

    def read_lines(self, lines: list[Span]) -> Iterator[Part]:
        paragraphs: list[list[Span]] = []
        for line in lines:
            if paragraphs and self.continues(paragraphs[-1], line):
                paragraphs[-1].append(line)
            else:
                paragraphs.append([line])
        for number, paragraph in enumerate(paragraphs):
            has_space_above = number == 0 or not self.is_next_line(paragraphs[number - 1][-1], paragraph[0])
            following = paragraphs[number + 1 : number + 2]
            has_space_below = not (following and self.is_next_line(paragraph[-1], following[0][0]))
            yield self.classify(paragraph, stands_alone=has_space_above and has_space_below)

    def classify(self, lines: list[Span], *, stands_alone: bool) -> Part:
        span = self.join(lines)
        text, marker = span.text, MARKER.match(span.text)
        kind = marker.lastgroup if marker else None
        if kind != "bullet":
            is_short = looks_like_heading(text)
            is_large = span.size > self.size * 1.12 and len(text) < 200 and not text.endswith((".", ":"))
            if is_large or (is_short and all(map(self.has_heading_font, lines))):
                return Part("heading" if is_large else "guessed heading", text, -span.size, span.page)
            if span.underline and len(lines) == 1 and not text.endswith("."):
                return Part("heading", text, 1 if span.underline == "=" else 2, span.page)
            if is_short and not self.has_heading_fonts and len(lines) == 1 and kind != "letter":
                if text.isupper() and not re.search(r"[a-zA-Z].*\d", text):
                    return Part("guessed heading", text, 3, span.page)
                if stands_alone:
                    return Part("guessed heading", text, 4 if kind == "number" else 5, span.page)
        if marker is None:
            return Part("text", text, 0, span.page)
        if kind == "clause":  # A clause keeps its number, by which people cite it.
            return Part("text", text, marker[0].strip(". ").count("."), span.page)
        # An item is nested by its indent, and at the same indent bullets come under letters and letters under numbers.
        depth = round(max(lines[0].left, 0) / span.size * 2) * 3 + ["number", "letter", "bullet"].index(str(kind))
        return Part("text", text[marker.end() :], 10 + depth, span.page)
