import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from textwrap import wrap

from markdown_it import MarkdownIt

LENGTH = 900  # characters: about what the embedder reads
LONG, WINDOW = 400, 80  # characters: a text of the first length is also embedded in windows of at least the second
_SENTENCE_END = re.compile(r"(?<=[.!?।؟])\s+|(?<=[。！？])|\n+")  # noqa: RUF001
_LINE_BREAK = re.compile(r"\r\n?|\n")
# Its first line must look like YAML, since --- also separates notes.
_FRONT_MATTER = re.compile(
    r"""---[ \t]*\n(?=\s*+(?:[\w"'$.-]++[ \t]*:|[#{]|---))(.*?\n)??---[ \t]*(?:\n|\Z)""", re.DOTALL
)


@dataclass(frozen=True)
class Passage:
    text: str
    heading: str  # with those above it, as in "Billing > Refunds"
    line: int  # its first, from 1

    @property
    def searched(self) -> str:
        return f"{self.heading}\n{self.text}" if self.heading else self.text


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt().disable("inline")


def split_front_matter(text: str) -> tuple[str, str]:
    """Returns the YAML front matter, and the whole text with those lines left blank."""
    text = _LINE_BREAK.sub("\n", text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}"))
    found = _FRONT_MATTER.match(text)
    return (found[1] or "", "\n" * found[0].count("\n") + text[found.end() :]) if found else ("", text)


def windows_of(text: str) -> list[str]:
    """Splits a long text into runs of sentences, since one vector for all of it blurs each fact and misses its end."""
    if len(text) <= LONG:
        return []
    windows = [""]
    for sentence in (piece for each in _SENTENCE_END.split(text) for piece in wrap(each, LONG)):
        if len(windows[-1]) >= WINDOW:
            windows.append("")
        windows[-1] = f"{windows[-1]} {sentence}".lstrip()
    return windows


def passages_of(text: str) -> list[Passage]:
    """Splits a file into passages. None crosses a heading, and each ends at the end of a block where it can."""
    front, body = split_front_matter(text)
    lines = body.split("\n")
    passages = list(_pack_passages(front.split("\n"), 0, {0}, "", first_line=2))
    tokens = _parser().parse(body)
    blocks = {token.map[0] for token in tokens if token.map and token.level <= 1}
    trail: dict[str, str] = {}
    start = 0

    def close(end: int, has_subheadings: bool) -> list[Passage]:
        heading = " > ".join(trail.values())
        found = list(_pack_passages(lines[start:end], start, blocks, heading))
        is_bare = trail and not (found or has_subheadings)  # then the heading is all that it says
        return [Passage(trail[max(trail)], heading, start)] if is_bare else found

    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            passages += close(token.map[0], token.tag > max(trail, default=""))
            trail = {tag: title for tag, title in trail.items() if tag < token.tag}
            trail[token.tag], start = " ".join(following.content.split())[:120], token.map[1]
    passages += close(len(lines), False)
    return passages or [Passage(text.strip()[:LENGTH], "", 1)]


def _pack_passages(
    lines: list[str], offset: int, blocks: set[int], heading: str, first_line: int = 1
) -> Iterator[Passage]:
    starts = [number for number in range(len(lines)) if number == 0 or number + offset in blocks]
    pieces: list[tuple[int, str]] = []
    for start, end in pairwise([*starts, len(lines)]):
        block = "\n".join(lines[start:end])
        if len(block) <= LENGTH:
            pieces.append((start, block))
            continue
        for number in range(start, end):
            parts = wrap(lines[number], LENGTH, break_on_hyphens=False) if len(lines[number]) > LENGTH else None
            pieces += [(number, part) for part in parts or [lines[number][:LENGTH]]]

    held, first = "", 0
    for number, piece in [*pieces, (0, " " * (LENGTH + 1))]:  # the last one sends out what is held
        if held.strip() and len(held) + len(piece) >= LENGTH:
            yield Passage(held.rstrip(), heading, first + offset + first_line)
            held = ""
        held, first = (f"{held}\n{piece}", first) if held.strip() else (piece, number)
