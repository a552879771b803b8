"""Parses JSON and YAML, keeping the line of each object for messages. A syntax error refuses the file, by line."""

import json
import re
from typing import Any

from ruamel.yaml import YAML, CommentedMap, RoundTripConstructor

from memgov.interchange import aliases
from memgov.interchange.blocks import Unreadable

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\n]')
_TRAILING_COMMA = re.compile(r",\s*\Z")


class _Object(dict[str, Any]):
    line: int


def line_of(value: Any, otherwise: int = 1) -> int:
    """Returns the line, from 1, on which a parsed object starts."""
    if isinstance(value, CommentedMap):
        return int(value.lc.line) + 1
    return value.line if isinstance(value, _Object) else otherwise


def load_json(text: str, first_line: int = 1) -> Any:
    line, opened, closed = first_line, [], []
    for found in _STRING_OR_BRACE.finditer(text):
        line += found[0] == "\n"
        if found[0] == "{":
            opened.append(line)
        elif found[0] == "}" and opened:
            closed.append(opened.pop())
    starts = iter(closed)  # the parser finishes objects in the order in which they close

    def placed(pairs: list[tuple[str, Any]]) -> _Object:
        made = _Object(pairs)
        made.line = next(starts, first_line)
        if len(made) < len(pairs):
            raise Unreadable("An object gives the same name twice. Remove one.", made.line)
        return made

    try:
        return json.loads(text, object_pairs_hook=placed)
    except json.JSONDecodeError as error:
        comma = _TRAILING_COMMA.search(text, max(error.pos - 200, 0), error.pos)
        if comma and text[error.pos : error.pos + 1] in ("]", "}"):
            at = first_line + text.count("\n", 0, comma.start())
            raise Unreadable("This is not valid JSON: a comma follows the last item. Remove it.", at) from None
        raise Unreadable(f"This is not valid JSON: {error.msg}.", first_line + error.lineno - 1) from None
    except (ValueError, RecursionError):
        raise Unreadable("This JSON is nested too deeply, or holds a number that is too long.", first_line) from None


def is_json_lines(text: str) -> bool:
    """Says whether the text starts with an object that ends on its line, and goes on with another."""
    return bool(re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text))


def load_json_lines(text: str) -> tuple[list[Any], list[Unreadable]]:
    values, faults = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not isinstance(value := load_json(line, number), dict):
                raise Unreadable("This line is no JSON object.", number)
            values += [value] if line.strip() else []
        except Unreadable as fault:
            faults.append(fault)
    return values, faults


class _TimesAsText(RoundTripConstructor):
    """Keeps a date or a time as it is spelt, since an assertion looks for that spelling."""


_TimesAsText.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _yaml() -> YAML:
    made = YAML()
    made.Constructor = _TimesAsText
    return made


def load_yaml(text: str) -> Any:
    try:
        overgrown = aliases.overgrown(YAML().compose(text)) if "&" in text else None
        document = None if overgrown else _yaml().load(text)
    except Exception as error:  # the parser lets out errors of many kinds
        mark = getattr(error, "problem_mark", None)
        # Only up to its first quotation, which may be of the file.
        cause = re.split("[\"']", getattr(error, "problem", None) or "")[0].removesuffix(", but found ").strip()
        cause = "a tab, or a sign such as ` or @, cannot start a value" if cause == "found character" else cause
        raise Unreadable(
            f"This is not valid YAML{cause and ': '}{cause}. Check its indents and quotes.", mark and mark.line + 1
        ) from None
    if overgrown:
        raise Unreadable(aliases.TOO_MANY, overgrown.start_mark.line + 1)
    return document
