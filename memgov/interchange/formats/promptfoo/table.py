"""Reads promptfoo's tests from a CSV or TSV file."""

import csv
import io
import re
from typing import Any

from corrections.replay.assertions import TYPES
from memgov.interchange.blocks import Unreadable

_EXPECTED = re.compile(r"""(?:^|[,;\t|])[ "]*_?_expected\d*[ "]*(?:$|[,;\t|])""", re.IGNORECASE)
_BARE_EXPECTED = re.compile(_EXPECTED.pattern.replace("_?_", ""), re.IGNORECASE)
_ASSERTION = re.compile(rf"""[,;\t|][ "]*(?:not-)?(?:{"|".join(TYPES)}):""")
_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
# "type: value" or "type(threshold): value". An unknown word is more likely a slip than the start of an exact answer.
_TYPED = re.compile(r"([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?:\([\d.]+\))?(?::(?!//)\s*(.*))?", re.DOTALL)
_OPTIONS = ("prefix", "suffix")
UNDERSCORES = "The column of assertions is called __expected, with two underscores."


def has_assertions(text: str) -> bool:
    return _header_in(text.split("\n", 50)[:50]) is not None


def _header_in(lines: list[str]) -> int | None:
    """Finds the line that names __expected. If cells hold assertions, one that lacks the underscores will do."""
    for pattern in (_EXPECTED, *[_BARE_EXPECTED] * any(map(_ASSERTION.search, lines))):
        if (at := next((number for number, line in enumerate(lines) if pattern.search(line)), None)) is not None:
            return at
    return None


def tests_in_table(text: str) -> list[tuple[int, dict[str, Any] | Unreadable]]:
    """Returns each row's line with its test, as YAML would give it. A title and empty rows may be above the header."""
    lines = text.split("\n")
    declared = _SEPARATOR.fullmatch(lines[0])
    at = _header_in(lines) or int(bool(declared))
    delimiter = declared[1] if declared else max(",;\t|", key="".join(lines[at : at + 1]).count)
    rows = csv.reader(io.StringIO("\n".join(lines[at:])), delimiter=delimiter, strict=True, skipinitialspace=True)
    tests: list[tuple[int, dict[str, Any] | Unreadable]] = []
    line = at + 1
    try:
        header = _checked([cell.strip() for cell in next(rows, [])], line)
        if has_assertions(text) and not _EXPECTED.search(lines[at]):
            raise Unreadable(UNDERSCORES, line)
        line += rows.line_num
        for row in ([cell.strip() for cell in each] for each in rows):
            if any(cell for name, cell in zip([*header, *[""] * len(row)], row, strict=False) if not name):
                tests.append(
                    (line, Unreadable("This row has a cell that the header does not name. Put quotes round a comma."))
                )
            elif any(row) and row != header:
                tests.append((line, _test([(name, cell) for name, cell in zip(header, row, strict=False) if cell])))
            line = at + rows.line_num + 1
    except csv.Error:
        raise Unreadable("This is not valid CSV: a quote is left open, or has text after it.", line) from None
    return tests


def _checked(header: list[str], line: int) -> list[str]:
    named = [name.lower() for name in header if name]
    if len(set(named)) < len(named):
        raise Unreadable("Two columns have one name. Number them, as in __expected1 and __expected2.", line)
    if any(name.startswith("_expected") for name in named):
        raise Unreadable(UNDERSCORES, line)
    return header


def _test(cells: list[tuple[str, str]]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}}
    for name, cell in cells:
        special = name[2:].partition(":")[0] if name.startswith("__") else None
        if special is None:
            test["vars"][name] = cell
        elif special.lower().startswith("expected"):
            test["assert"].append(_assertion(cell))
        elif special in _OPTIONS:
            test["options"][special] = cell
        elif special != "config":  # which only sets the threshold of an assertion that is scored, and none of ours is
            test[special] = cell
    return test


def _assertion(cell: str) -> dict[str, Any]:
    typed = _TYPED.fullmatch(cell)
    if cell.startswith("file://"):
        return {"type": "file"}
    if typed is None or (typed[2] is None and not typed[1].removeprefix("not-").startswith(("is-", "contains-"))):
        return {"type": "equals", "value": cell}
    return {"type": typed[1], "value": typed[2]}
