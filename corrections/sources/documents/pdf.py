"""A PDF is read as spans of text with their places and fonts, less its running headers and footers."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

from corrections.sources.documents import blocks
from corrections.sources.documents.blocks import Part, Unreadable, clean
from corrections.sources.documents.layout import MARKER, Layout, Span

MAX_PAGES = 2000
WORD = re.compile(r"[^\s\x02]+\x02?")  # PDFium writes a hyphen that ends a line as \x02.
BOLD = re.compile(rb"bold|black|heavy|demi|cmbx", re.IGNORECASE)
PAGE_NUMBER = re.compile(r"(?i)(page )?\d+( ?(of|/) ?\d+)?|[-\u2013] ?\d+ ?[-\u2013]")


class Word(NamedTuple):
    text: str
    position: int  # This is the index of its first character on the page.
    left: float
    right: float
    y: float


def read_pdf(content: bytes) -> Iterator[Part]:
    pages: list[tuple[list[Span], float]] = []
    scans = characters = 0
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > MAX_PAGES:
                raise Unreadable("The PDF has over 2,000 pages. Split it into smaller documents and upload those.")
            for number in range(len(document)):
                with closing(document[number]) as page:
                    spans, height = read_page(page, number + 1)
                    length = sum(len(span.text) for span in spans)
                    # A scan may carry a few characters, such as a stamped page number.
                    if length < 20 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                        scans += 1
                    elif spans:
                        pages.append((spans, height))
                if (characters := characters + length) > blocks.MAX_CHARACTERS:
                    raise Unreadable(blocks.TOO_LONG)
    except pypdfium2.PdfiumError as error:
        is_encrypted = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable(blocks.ENCRYPTED if is_encrypted else blocks.DAMAGED) from None
    if scans > len(pages):
        raise Unreadable(
            "The PDF is a scan: all or most of its pages are pictures with no text. "
            "Upload the original document, or run text recognition (OCR) on the PDF first."
        )
    if spans := drop_running_lines(pages):
        yield from Layout(spans).parts()


def font_at(text_page: Any, index: int) -> tuple[float, bool, int]:
    """The result is a character's printed size, whether it is bold, and its angle in degrees."""
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(200)
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    raw.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    size = abs(raw.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d)
    return max(round(size, 1), 1), bool(BOLD.search(name.value)), round(math.degrees(math.atan2(matrix.b, matrix.a)))


def read_page(page: Any, number: int) -> tuple[list[Span], float]:
    """The result is a page's spans, in the order in which they are drawn, and its height."""
    handle = page.get_textpage()  # It closes with the page.
    text_page = handle.raw
    text = "".join([chr(min(raw.FPDFText_GetUnicode(text_page, i), 0x10FFFF)) for i in range(handle.count_chars())])
    if not (words := list(WORD.finditer(text))):
        return [], 0
    # Places are measured along and across the text, so that a turned page reads like any other.
    angle = Counter(font_at(text_page, word.start())[2] for word in words[:: len(words) // 9 + 1]).most_common(1)[0][0]
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    x0, y0, x1, y1 = page.get_bbox()
    top, *_, bottom = sorted(across * sin - up * cos for across in (x0, x1) for up in (y0, y1))
    lines: list[list[Word]] = []
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    for match in words:
        raw.FPDFText_GetCharOrigin(text_page, match.start(), x, y)
        raw.FPDFText_GetLooseCharBox(text_page, match.end() - 1, box)
        left, baseline = x.value * cos + y.value * sin, x.value * sin - y.value * cos - top
        right = max(box.left * cos, box.right * cos) + max(box.top * sin, box.bottom * sin)
        if not lines or abs(baseline - lines[-1][-1].y) > 5 or left < lines[-1][-1].left:
            lines.append([])
        lines[-1].append(Word(mark_superscript(text_page, match), match.start(), left, right, baseline))
    dots = drawn_bullets(page) if angle == 0 else []
    spans = []
    for cell in split_cells(text_page, lines):
        first, last = cell[0], cell[-1]
        size, is_bold, own_angle = font_at(text_page, cell[len(cell) // 2].position)
        is_bold = is_bold and font_at(text_page, last.position)[1]
        # Some characters arrive as two halves, which a round trip through UTF-16 joins.
        text = " ".join(word.text for word in cell).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        text = clean(re.sub("[\x02\xad]$", "-", text))
        if any(0 < first.left - across < 2 * size and 0 < first.y + top + up < size * 0.6 for across, up in dots):
            text = f"• {text}"
        if text and not 15 < own_angle % 90 < 75:  # Diagonal text is a watermark.
            spans.append(Span(text, first.left, last.right, first.y, size, is_bold, number))
    return spans, bottom - top


def mark_superscript(text_page: Any, word: re.Match[str]) -> str:
    """A caret goes before small digits that end a word, so that a footnote's mark does not change a number."""
    if (digits := re.search(r"(?<=.)\d{1,2}$", word[0])) is None:
        return word[0]
    for start in range(digits.start(), len(word[0])):
        if font_at(text_page, word.start() + start)[0] < font_at(text_page, word.start())[0] * 0.9:
            return f"{word[0][:start]}^{word[0][start:]}"
    return word[0]


def split_cells(text_page: Any, lines: list[list[Word]]) -> Iterator[list[Word]]:
    """Each line is cut at the gaps that are too wide to be spaces, measured in multiples of the font's size."""
    column_starts: set[int] = set()
    for line in lines:
        size, is_bold, _ = font_at(text_page, line[-1].position)
        gaps = [(word.left - before.right) / size for before, word in pairwise(line)]
        # A justified line stretches all its spaces alike.
        widest_space = min(max(0.65, 1.8 * min(gaps, default=0)), 2 if len(line) > 4 else 0.95)
        # In a cramped table, only the lack of a space character shows where one cell ends.
        lacks_space = [raw.FPDFText_IsGenerated(text_page, word.position - 1) == 1 for word in line[1:]]
        is_in_table = is_bold or max(gaps, default=0) > 3
        cell = line[:1]
        for word, gap, is_drawn_apart in zip(line[1:], gaps, lacks_space, strict=True):
            if len(cell) == 1 and gap < 3 and MARKER.match(f"{cell[0].text} {word.text}"):
                is_cut = False
            elif is_drawn_apart and not all(lacks_space) and (is_in_table or round(word.left) in column_starts):
                is_cut = gap > 0.2
            else:
                is_cut = gap > widest_space * (2 if cell[-1].text.endswith((".", "?", "!")) else 1)
            if is_cut:
                column_starts.add(round(word.left))
                yield cell
                cell = []
            cell.append(word)
        yield cell


def drawn_bullets(page: Any) -> list[tuple[float, float]]:
    """Browsers draw bullets as small shapes, and the result is the centre of each."""
    centres = []
    edges = [ctypes.c_float() for _ in range(4)]
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        shape = raw.FPDFPage_GetObject(page.raw, index)
        if raw.FPDFPageObj_GetType(shape) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(shape, *edges):
            left, bottom, right, top = (edge.value for edge in edges)
            if 1.2 < right - left < 8 and abs(right - left - (top - bottom)) < 0.5:
                centres.append(((left + right) / 2, (bottom + top) / 2))
    return centres


def repeat_keys(line: list[Span]) -> set[tuple[int, str]]:
    """A running line has the same place and text on other pages, apart from a number that counts the pages."""
    text, page = " ".join(span.text for span in line), line[0].page or 0
    numbers = list(re.finditer(r"\d{1,4}", text))[-8:]
    texts = [text, *(f"{text[: found.start()]}<{int(found[0]) - page}>{text[found.end() :]}" for found in numbers)]
    return {(round(line[0].y / 3), text) for text in texts}


def drop_running_lines(pages: list[tuple[list[Span], float]]) -> list[Span]:
    lines_by_page = []
    for spans, _ in pages:
        by_height: dict[int, list[Span]] = {}
        for span in spans:
            by_height.setdefault(round(span.y), []).append(span)
        lines_by_page.append([by_height[y] for y in sorted(by_height)])
    counts = Counter(key for lines in lines_by_page for line in lines[:3] + lines[3:][-3:] for key in repeat_keys(line))

    def repeats(line: list[Span]) -> bool:
        return any(counts[key] >= (2 if len(pages) < 6 else 3) for key in repeat_keys(line))

    kept: list[Span] = []
    for (spans, height), lines in zip(pages, lines_by_page, strict=True):
        dropped: set[int] = set()
        for inwards in lines, lines[::-1]:
            candidates: list[Span] = []
            for number, line in enumerate(inwards[:3]):
                inner = inwards[number + 1 : number + 5]
                margin, size = min(line[0].y, height - line[0].y), line[0].size
                is_page_number = len(line) == 1 and PAGE_NUMBER.fullmatch(line[0].text)
                is_browser_note = margin < 28 and size < 9
                if margin > height * 0.12 or not (repeats(line) or is_page_number or is_browser_note):
                    break
                candidates += line
                # A line that sits close to the body belongs to it, as a table's repeated header does.
                distance = abs(inner[0][0].y - line[0].y) / size if inner else math.inf
                is_above_cells = len(line) > 1 and any(len(other) > 1 for other in inner)
                if is_browser_note or distance > (3 if is_above_cells else 1.6):
                    dropped.update(map(id, candidates))
        kept += [span for span in spans if id(span) not in dropped]
    return kept
