"""Merges two texts of a file that is kept whole, line by line. Line endings and a byte-order mark are no change."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from merge3 import Merge3

from memgov.interchange.blocks import digest_of
from memgov.interchange.markdown import BOM, lines_of
from memgov.interchange.matching import Side
from memgov.store.origins import Difference


class Clash(NamedTuple):
    line: int | None
    reason: str
    theirs: str | None = None  # what memgov has


def bare_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in lines_of(text.removeprefix(BOM))]


def merge_texts(
    base: Sequence[str] | None, ours: str | None, theirs: str | None, prefer: Side | None
) -> tuple[str | None, list[Clash]]:
    """Merges the text on disk with memgov's. `base` has bare lines, and None is a file that is not there."""
    here, there = (None if text is None else bare_lines(text) for text in (ours, theirs))
    if base == there or here == there:
        return ours, []
    if base == here:
        return theirs, []
    if base is None or ours is None or here is None or there is None:
        if prefer:
            return ours if prefer == "disk" else theirs, []
        reasons = [
            (ours is None, "It was deleted here, and has changed in memgov."),
            (theirs is None, "It has changed here, and was removed in memgov."),
            (True, "It differs from memgov's, and the two have no version in common."),
        ]
        return ours, [Clash(None, next(reason for holds, reason in reasons if holds), theirs)]
    sides, lines, clashes = [list(base), here, there], list[str](), []
    for kind, *span in Merge3(sides[0], here, there).merge_regions():
        if kind != "conflict":
            lines += sides[{"unchanged": 0, "a": 1, "same": 1, "b": 2}[kind]][span[0] : span[1]]
            continue
        was, mine, other = (side[start:end] for side, start, end in zip(sides, span[::2], span[1::2], strict=True))
        settled = _side_by_side(was, mine, other)
        if settled is None and prefer is None:
            clashes.append(Clash(span[2] + 1, "These lines have changed both here and in memgov.", "\n".join(other)))
        lines += settled if settled is not None else mine if prefer == "disk" else other
    return _saved_like(ours, lines), clashes


def _side_by_side(was: list[str], here: list[str], there: list[str]) -> list[str] | None:
    """Merges edits to neighbouring lines, and additions beside them, which in a list of notes do not conflict."""
    if not was:
        return here + [line for line in there if line not in here or not line.strip()]
    for added, edited in ((here, there), (there, here)):
        if added[: len(was)] == was:
            return edited + [line for line in added[len(was) :] if line not in edited or not line.strip()]
        if added[-len(was) :] == was:
            return [line for line in added[: -len(was)] if line not in edited or not line.strip()] + edited
    if len(was) == len(here) == len(there) and all(
        w in (h, t) or h == t for w, h, t in zip(was, here, there, strict=True)
    ):
        return [t if h == w else h for w, h, t in zip(was, here, there, strict=True)]
    return None


def _saved_like(text: str, lines: list[str]) -> str:
    """Joins bare lines with the endings that they have in `text`, and its byte-order mark."""
    own = lines_of(text.removeprefix(BOM))
    endings = {bare: line[len(bare) :] for line, bare in zip(own, bare_lines(text), strict=True) if line != bare}
    usual = next(iter(endings.values()), "\n")
    joined = "".join(line + endings.get(line, usual) for line in lines)
    return BOM * text.startswith(BOM) + (joined if text.endswith(("\n", "\r")) else joined.rstrip("\r\n"))


def differences(merged: str, on_disk: str) -> list[Difference]:
    """Returns where the file differed from what its merge stored. With that, the next import knows its base."""
    lines = bare_lines(on_disk)
    return [
        Difference(start=start, end=end, digests=[digest_of(line) for line in lines[first:last]])
        for change, start, end, first, last in SequenceMatcher(None, bare_lines(merged), lines).get_opcodes()
        if change != "equal"
    ]


def as_on_disk(merged: str, differs: Sequence[Difference], known: str) -> list[str]:
    """Undoes `differences`. A line that is no longer among the `known` ones is left as its digest."""
    lines, by_digest = bare_lines(merged), {digest_of(line): line for line in bare_lines(known)} if differs else {}
    for each in reversed(differs):
        lines[each["start"] : each["end"]] = [by_digest.get(digest, digest) for digest in each["digests"]]
    return lines
