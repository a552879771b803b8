"""One walker reads HTML, and Markdown and DOCX are converted to HTML for it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import mammoth  # type: ignore[import-untyped]
from lxml import etree  # type: ignore[import-untyped]
from markdown_it import MarkdownIt

from corrections.sources.documents import blocks
from corrections.sources.documents.blocks import Part, Unreadable, clean, looks_like_heading, name_cells

MAX_UNPACKED_XML = 100 * 1024**2
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# Struck text is left out too, because it would otherwise read as a rule in force.
LEFT_OUT = re.compile("script|noscript|style|nav|template|head|title|svg|iframe|select|del|s|strike")
BLOCK_TAG = re.compile(
    "address|article|aside|blockquote|body|(fig)?caption|center|d[dlt]|details|div|fieldset|figure|footer|form|"
    "h[1-6r]|header|hgroup|html|legend|li|main|[ou]l|p|pre|section|summary|table|t[dhr]|t(body|foot|head)"
)
HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=(?:#.*\n)*[\w\"' -]+:)(?:.*\n)*?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
TYPED_BULLET = re.compile(r"^([•◦▪·*-]|\[[ xX]\]) ")
LINE_BREAK = "\u2028"
WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh
"""


def read_markdown(text: str) -> Iterator[Part]:
    text = FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", text.replace("\0", "").replace("\xa0", " ")))
    return read_html(MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).render(text))


def read_docx(content: bytes) -> Iterator[Part]:
    if content.startswith(b"\xd0\xcf\x11\xe0"):  # Word uses this container for both old and encrypted files.
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise Unreadable(blocks.ENCRYPTED)
        raise Unreadable("The file is in Word's old .doc format. Save it in Word as a .docx file, and upload that.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith((".xml", ".rels")))
        if size > MAX_UNPACKED_XML:
            raise MemoryError
        html = mammoth.convert_to_html(
            io.BytesIO(content), style_map=WORD_STYLES, include_embedded_style_map=False, convert_image=lambda _: []
        ).value
    except MemoryError:
        raise Unreadable(blocks.TOO_LARGE) from None
    except Exception:  # A damaged file can raise nearly anything, and the error may quote the document.
        raise Unreadable(blocks.DAMAGED) from None
    return read_html(html)


def read_html(text: str) -> Iterator[Part]:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers show what follows these closing tags, and the parser would drop it.
    root = etree.fromstring(re.sub(r"(?i)</(body|html)\s*>|\x00", "", text).encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable(blocks.TOO_LARGE)
    if root is None:
        return
    for element in list(root.iterdescendants()):
        if is_left_out(element):
            element.clear(keep_tail=True)
    try:
        yield from walk(root, 0)
    except RecursionError:
        raise Unreadable(blocks.TOO_LARGE) from None


def is_left_out(element: Any) -> bool:
    if element.tag == "a" and element.get("href", "").startswith("#"):  # It may be a footnote's or heading's mark.
        return element.getparent().tag == "sup" or "".join(element.itertext()).strip() in ("↑", "↩", "¶", "#")
    is_hidden = "hidden" in element.attrib or element.get("aria-hidden") == "true"
    is_navigation = element.get("role") == "navigation"
    return bool(
        is_hidden or is_navigation or LEFT_OUT.fullmatch(element.tag) or HIDDEN_STYLE.search(element.get("style", ""))
    )


def contents(element: Any) -> Iterator[Any]:
    """An element's strings and block elements come in order, with the inline elements opened up."""
    yield element.text or ""
    for child in element:
        if BLOCK_TAG.fullmatch(child.tag):
            yield child
        else:
            yield {"br": LINE_BREAK, "sup": "^" if (child.text or "").isdigit() else ""}.get(child.tag, "")
            yield from contents(child)
        yield child.tail or ""


def text_of(element: Any) -> str:
    return clean("".join(piece if isinstance(piece, str) else f" {text_of(piece)} " for piece in contents(element)))


def walk(element: Any, level: int) -> Iterator[Part]:
    if element.tag in HEADINGS:
        yield Part("heading", text_of(element), HEADINGS.index(element.tag))
    elif element.tag == "table" and (rows := read_table(element)):
        yield from rows
    elif element.tag == "dt" and (term := text_of(element)) and looks_like_heading(term) and term[-1] != "?":
        yield Part("text", f"{term}:", level)
    elif element.tag == "p" and not level and is_bold(element) and looks_like_heading(text_of(element)):
        yield Part("guessed heading", text_of(element), len(HEADINGS))
    else:
        level += element.tag in ("ul", "ol", "li", "dd")
        strings: list[str] = []
        for piece in [*contents(element), None]:
            if isinstance(piece, str):
                strings.append(piece)
                continue
            # A line break ends a block unless the sentence goes on after it.
            for line in re.split(rf"{LINE_BREAK}(?!\s*[a-z])", "".join(strings)):
                text, bullets = TYPED_BULLET.subn("", clean(line))
                yield Part("text", text, level + bullets)
            strings = []
            if piece is not None:
                yield from walk(piece, level)


def is_bold(element: Any) -> bool:
    return len(element) == 1 and element[0].tag in ("b", "strong") and text_of(element[0]) == text_of(element)


def span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return min(max(int(value[:4]), 1), 1000) if value.isdecimal() else 1


def read_table(table: Any) -> list[Part]:
    """A table of data gives its rows, and a table that only lays out the page gives nothing."""
    if table.get("role") == "presentation" or table.find(".//table") is not None:
        return []
    rows = [row for row in table.iter("tr") if len(row)]
    if any(next(row.iter(*HEADINGS), None) is not None for row in rows[1:]):
        return []
    placed: list[dict[int, Any]] = [{} for _ in rows]  # A merged cell is placed in every position that it covers.
    for number, row in enumerate(rows):
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in placed[number]:
                column += 1
            for covered in placed[number : number + span(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(column, column + span(cell, "colspan")), cell))
    if sum(len(set(row.values())) > 1 for row in placed) < 2:
        return []
    width = max(map(len, placed))
    parts = [Part("text", text_of(caption)) for caption in table.iterchildren("caption")]
    names: list[str] = []
    for row in placed:
        cells = [text_of(row[column]) if column in row else "" for column in range(width)]
        if len(row) == width and len(set(row.values())) == 1:
            parts.append(Part("text", cells[0]))
        elif not names:
            names, header = cells, row
        elif is_second_header(header, row):
            names = [
                name if name == cell else f"{name} {cell}".strip() for name, cell in zip(names, cells, strict=True)
            ]
            header = row
        elif cells != names:
            parts.append(Part("row", name_cells(names, cells)))
    return parts


def is_second_header(header: dict[int, Any], row: dict[int, Any]) -> bool:
    """A second row of names divides the merged cells of the first."""
    has_merged_names = len(set(header.values())) < len(header)
    return has_merged_names and (header.get(0) is row.get(0) or all(cell.tag == "th" for cell in row.values()))
