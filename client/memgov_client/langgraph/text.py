"""Converts between a value and the text that people read and correct: a line of `name: value` for each field."""

import json
import re
from collections.abc import Sequence
from typing import Any

SHOWN_CHARS = 7500  # under the server's 8,000, with room for the screen's replacements
CUT = " […]"
EMPTY = "(empty)"
_FIELD = re.compile(r'("(?:[^"\\]|\\.)*"|[^:]+): (.*)')


def render(value: dict[str, Any]) -> str:
    """Returns the value as text, with its fields sorted, since the database does not keep their order."""
    lines = (f"{_dump(name) if ':' in name else _write(name)}: {_write(value[name])}" for name in sorted(value))
    text = "\n".join(lines) or EMPTY
    return text if len(text) <= SHOWN_CHARS else text[:SHOWN_CHARS] + CUT


def part_of(value: dict[str, Any], fields: list[str] | None) -> dict[str, Any]:
    return value if fields is None else {name: value[name] for name in fields if name in value}


def fields_named_by(paths: Sequence[str], value: dict[str, Any]) -> list[str] | None:
    """Returns the top-level fields that LangGraph's paths lead into, such as `a` for `a.b[0]`, or None for all."""
    named = {re.split(r"[.\[]", each.strip())[0] for path in paths for each in path.strip("{}").split(",")}
    return None if named & {"$", "*"} else sorted(named & set(value))


def corrected(value: dict[str, Any], text: str, shown: list[str] | None = None) -> dict[str, Any]:
    """Returns the value as its text now has it, so that a person's correction reaches the graph."""
    if shown is not None:
        return {name: each for name, each in value.items() if name not in shown} | corrected(
            part_of(value, shown), text
        )
    if text == (written := render(value)):
        return value
    lines = [line.strip() for line in text.strip().split("\n")]
    fields: dict[str, Any] = {}
    if len(written) > SHOWN_CHARS and lines[-1].endswith(CUT.strip()):  # what is not shown whole is kept
        fields, lines = dict(value), lines[:-1]
    prose = []
    for line in filter(None, lines):
        if found := _FIELD.fullmatch(line):
            name = _read(found[1])
            fields[name if isinstance(name, str) else found[1]] = _read(found[2])
        else:
            prose.append(line)
    return fields | ({"text": "\n".join(prose)} if prose else {})


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _write(value: Any) -> str:
    """Returns the value as JSON, or a string without quotes wherever it would be read back the same."""
    is_plain = isinstance(value, str) and value and value.isprintable() and _read(value.strip()) == value
    return value if is_plain else _dump(value)


def _read(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return written
