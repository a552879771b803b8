"""Every reader yields parts, and this module makes blocks of them by rules that all formats share."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

MAX_CHARACTERS = 4_000_000
MAX_HEADING = 120

EMPTY = "The document has no text to read. Check that it is the right file, and upload it again."
TOO_LARGE = "The document is too large or too complex to read. Split it into smaller documents and upload those."
TOO_LONG = "The document has over 4 million characters of text. Split it into smaller documents and upload those."
DAMAGED = (
    "The file is damaged, or its content is not what the ending of its name says. "
    "Open it in the program that made it, save a new copy with the right ending, and upload that."
)
ENCRYPTED = "The file is encrypted. Save a copy without a password, and upload that."

INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ufffe\uffff\ud800-\udfff]")
LIGATURE = re.compile("[\ufb00-\ufb06]")
SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z0-9“\"])|(?<=[.!?][”\")]) (?=[A-Z0-9])")
ABBREVIATION = re.compile(r"(^[\d.]+|\b([A-Za-z]|Mrs?|Ms|Dr|No|Rs|St|Inc|Ltd|Co|vs|Sec|Art|approx|incl|max|min))\.$")


@dataclass(frozen=True)
class Block:
    """A block is one paragraph, list item or table row, as plain text."""

    text: str
    heading: str
    page: int | None
    is_row: bool = False


class Unreadable(Exception):
    """The message tells the uploader the cause and the fix, and never quotes the document."""


@dataclass(frozen=True)
class Part:
    """A part is a piece of a document as a reader found it, where a higher level means deeper nesting."""

    kind: Literal["heading", "guessed heading", "text", "row"]
    text: str
    level: float = 0  # A paragraph is text at level 0, and a list item is text at any higher level.
    page: int | None = None


def decode(content: bytes) -> str:
    if content.startswith((b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise Unreadable(DAMAGED)
    if len(content) > 25 * MAX_CHARACTERS:
        raise Unreadable(TOO_LARGE)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable(
            "The file is not UTF-8 text. Open it in your editor, choose Save As with the encoding UTF-8, "
            "and upload it again."
        ) from None


def clean(text: str) -> str:
    """The text comes back with single spaces, plain letters for ligatures and no invisible characters."""
    text = LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).replace("\u2011", "-").split())


def looks_like_heading(text: str) -> bool:
    return len(text) <= 80 and len(text.split()) <= 10 and not re.search(r"[.,;:!][\"”’)]?$", text)


def name_cells(names: list[str], cells: list[str]) -> str:
    """Each cell that is not empty follows its column's name."""
    pairs = (f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell)
    return "; ".join(pair for before, pair in pairwise(["", *pairs]) if pair != before)


def split_last_sentence(text: str) -> tuple[str, str]:
    for end in reversed([match.start() for match in SENTENCE_END.finditer(text)]):
        if not ABBREVIATION.search(text, max(0, end - 10), end):
            return text[:end], text[end + 1 :]
    return "", text


def build_blocks(parts: Iterable[Part]) -> list[Block]:
    """Each part gets its path of headings, and each list item gets its lead-in."""
    blocks: list[Block] = []
    headings: list[Part] = []
    lead_ins: list[Part] = []
    length = 0
    for part, following in pairwise([*(part for part in parts if part.text), Part("heading", "", float("-inf"))]):
        lead_ins = [lead_in for lead_in in lead_ins if part.kind == "text" and lead_in.level < part.level]
        if part.kind.endswith("heading"):
            headings = [heading for heading in headings if heading.level < part.level]
            # A guessed heading with nothing under it may be a short rule, so it is kept as a paragraph.
            if part.kind == "heading" or not following.kind.endswith("heading") or following.level > part.level:
                headings.append(part)
                continue
        text, prefix = part.text, [lead_in.text for lead_in in lead_ins]
        if part.kind == following.kind == "text" and text.endswith(":") and following.level > part.level:
            text, last_sentence = split_last_sentence(text)
            lead_ins.append(Part("text", last_sentence, part.level))
        if text:
            path = " > ".join(heading.text[:MAX_HEADING].rstrip() for heading in headings)
            blocks.append(Block(" ".join([*prefix, text]), path, part.page, part.kind == "row"))
            length += len(blocks[-1].text)
        if length > MAX_CHARACTERS:
            raise Unreadable(TOO_LONG)
    if not blocks:
        raise Unreadable(EMPTY)
    return blocks
