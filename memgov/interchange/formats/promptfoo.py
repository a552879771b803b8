"""Reads promptfoo's tests, in YAML or CSV, as cases. Each assertion that memgov cannot run is reported."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, CommentedSeq

from corrections.cards.proposals import CaseDraft
from corrections.models import CaseKind
from corrections.replay.assertions import Assertion, check_patterns
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.core.scanning.inputs import screened_under
from memgov.interchange import aliases
from memgov.interchange.blocks import Reading, Unreadable

_QUESTIONS = ("question", "query", "input", "prompt", "message")
_RUNNABLE = re.compile(r"(not-)?(i?contains(-any|-all)?|equals|starts-with|regex)")
# In a CSV cell, "type: value" or "type(threshold): value". A word with a hyphen is taken for a type, as are these.
_TYPED = re.compile(
    r"((?:not-)?(?:[a-z]+(?:-[a-z0-9]+)+|i?contains|equals|regex|similar|javascript|python|ruby|fn|eval|grade|latency|cost"
    r"|levenshtein|webhook|factuality|classifier|moderation|perplexity|bleu|gleu|meteor))(?:\([\d.]+\))?(?::\s*(.*))?",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


@dataclass(frozen=True)
class Test:
    line: int
    variables: dict[str, Any]
    assertions: list[Any]


def tests_in_yaml(text: str, reading: Reading) -> list[Test] | None:
    """Returns the tests in the YAML, or None if it is not a promptfoo file."""
    try:
        overgrown = aliases.overgrown(YAML().compose(text)) if "&" in text else None
        document: Any = None if overgrown else YAML().load(text)
    except Exception as error:  # the parser lets out errors of many kinds
        mark = getattr(error, "problem_mark", None)
        raise Unreadable("This is not valid YAML.", mark and mark.line + 1) from None
    if overgrown:
        raise Unreadable(aliases.TOO_MANY, overgrown.start_mark.line + 1)
    listed = document.get("tests") if isinstance(document, dict) else document
    if not (isinstance(document, dict) and listed is not None) and not _are_tests(listed):
        return None
    default = document.get("defaultTest") if isinstance(document, dict) else None
    default = default if isinstance(default, dict) else {}
    tests = []
    for number, test in enumerate(listed if isinstance(listed, list) else [listed]):
        line = (listed.lc.item(number) if isinstance(listed, CommentedSeq) else document.lc.key("tests"))[0] + 1
        parts = [
            (each.get("vars") or {}, each.get("assert") or []) for each in (default, test) if isinstance(each, dict)
        ]
        if isinstance(test, str):
            reading.note(line, "These tests are in another file. Import that file too.")
        elif isinstance(test, dict) and all(isinstance(v, dict) and isinstance(a, list) for v, a in parts):
            tests.append(Test(line, {**parts[0][0], **parts[1][0]}, [*parts[0][1], *parts[1][1]]))
        else:
            reading.refuse(line, "A test has `vars`, which are named, and `assert`, which is a list.")
    return tests


def _are_tests(listed: Any) -> bool:
    return isinstance(listed, list) and any(
        isinstance(each, dict) and {"vars", "assert"} & set(each) for each in listed
    )


def tests_in_csv(text: str) -> list[Test]:
    first = text.lstrip().partition("\n")[0]
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=first.count))
    header, tests, line = None, [], 1
    try:
        for row in rows:
            if any(cell.strip() for cell in row) and header:
                cells = [(name, cell.strip()) for name, cell in zip(header, row, strict=False) if cell.strip()]
                expected = [_from_cell(cell) for name, cell in cells if re.fullmatch(r"__expected\d*", name.lower())]
                if any(cell.strip() for cell in row[len(header) :]):
                    raise Unreadable("This row has more cells than the header. Put quotes round a comma.", line)
                tests.append(Test(line, {name: cell for name, cell in cells if not name.startswith("__")}, expected))
            elif any(cell.strip() for cell in row):
                header = [cell.strip() for cell in row]
                if not any(name.lower().startswith("__expected") for name in header):
                    raise Unreadable("The first row names no __expected column, so there is nothing to assert.", line)
            line = rows.line_num + 1
    except csv.Error:
        raise Unreadable("This is not valid CSV.", line) from None
    return tests


def _from_cell(cell: str) -> dict[str, Any]:
    typed = _TYPED.fullmatch(cell)
    if cell.startswith("file://"):
        return {"type": "file"}
    if typed is None or (typed[2] is None and not typed[1].removeprefix("not-").startswith(("is-", "contains-"))):
        return {"type": "equals", "value": cell}
    is_list = typed[1].endswith(("-any", "-all"))
    value = (
        [each.strip() for each in next(csv.reader([typed[2] or ""], skipinitialspace=True), [])]
        if is_list
        else typed[2]
    )
    return {"type": typed[1], "value": value}


def cases_from(tests: list[Test], reading: Reading, contacts: str) -> Iterator[CaseDraft]:
    try:
        check_patterns(each for test in tests for each in test.assertions)
    except ValueError as fault:
        reading.refuse(tests[0].line, f"{fault}.")
        return
    for test in tests:
        words = {str(name): str(value) for name, value in test.variables.items() if not isinstance(value, dict | list)}
        assertions = list(_runnable(test, words, reading))
        question = next((words[name] for name in _QUESTIONS if name in words), " ".join(words.values()))
        fields = {"kind": CaseKind.KNOWN_GOOD, "question": question, "assert": assertions}
        if len(words) < len(test.variables) or any(each.startswith("file://") for each in words.values()):
            reading.refuse(test.line, "A variable is a list, a mapping or a file. Write each case's question out.")
        elif not (assertions and question.strip()):
            lacks = "no assertion that memgov can run" if question.strip() else "no variable to ask as its question"
            reading.refuse(test.line, f"This test has {lacks}, so it makes no case.")
        else:
            try:
                for at, message in unstorable(fields):
                    raise Invalid.field(str(at[0]), message)
                yield screened_under(contacts, parse(CaseDraft, fields))
            except Invalid as refusal:
                reading.refuse(test.line, " ".join(each["message"] for each in refusal.extra["errors"]))


def _runnable(test: Test, words: dict[str, str], reading: Reading) -> Iterator[dict[str, Any]]:
    def filled(value: Any) -> Any:
        is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
        return _VARIABLE.sub(lambda found: words.get(found[1], found[0]), str(value)) if is_plain else None

    for assertion in test.assertions:
        named = assertion.get("type") if isinstance(assertion, dict) else None
        name = named if isinstance(named, str) and re.fullmatch(r"[\w:-]{1,40}", named) else "with no type"
        if not _RUNNABLE.fullmatch(name):
            reading.refuse(test.line, f"memgov cannot run the assertion {name}, so it was left out.")
            continue
        value = assertion.get("value")
        fields = {
            "type": str(name),
            "value": [filled(each) for each in value] if isinstance(value, list) else filled(value),
        }
        if "transform" in assertion or re.search(r"\{\{|file://", str(fields["value"])):
            reading.refuse(
                test.line, f"The assertion {name} needs a transform, a template or a file, so it was left out."
            )
            continue
        try:
            parse(Assertion, fields)
        except Invalid as refusal:
            reading.refuse(test.line, f"The assertion {name} was left out. {refusal.extra['errors'][0]['message']}")
        else:
            yield fields
