"""Makes a case of each promptfoo test that means the same here."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from corrections.cards.proposals import CaseDraft
from corrections.models import CaseKind
from corrections.replay.assertions import TYPES, Assertion, check_patterns, split_values
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.core.scanning import find
from memgov.core.scanning.inputs import screened_under
from memgov.interchange.blocks import Reading, Remark, Unreadable
from memgov.interchange.formats.promptfoo.config import Test

_QUESTIONS = ("question", "query", "input", "prompt", "message")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# The parts that are honoured, or that do not alter what is asked or what passes.
_IN_A_TEST = {"vars", "assert", "options", "threshold", "description", "metadata", "metric"}
_IN_OPTIONS = {"disableDefaultAsserts", "provider", "rubricPrompt", "factuality", "runSerially", "disableVarExpansion"}
_IN_AN_ASSERTION = {"type", "value", "weight", "metric", "threshold", "description"}


def cases_from(tests: list[Test], reading: Reading, contacts: str) -> Iterator[CaseDraft]:
    try:
        check_patterns(each for test in tests if isinstance(test.fields, dict) for each in test.fields["assert"])
    except ValueError as fault:
        raise Unreadable(f"{fault}.", tests[0].line) from None
    if not tests:
        raise Unreadable("It has no tests.")
    for test in tests:
        refuse, note = (partial(_remark, remarks, test) for remarks in (reading.refused, reading.notes))
        try:
            if isinstance(test.fields, Unreadable):
                raise test.fields
            yield screened_under(contacts, _case(test.fields, refuse, note))
        except Unreadable as fault:
            refuse(fault.reason)
        except Invalid as refusal:
            refuse(" ".join(each["message"] for each in refusal.extra["errors"]))


def _remark(remarks: list[Remark], test: Test, reason: str) -> None:
    remarks.append(Remark(test.path, test.line, reason))


def _named(name: Any) -> str:
    """Returns a name from the file, if it is safe to repeat."""
    return name if isinstance(name, str) and re.fullmatch(r"[\w:$-]{1,40}", name) and not find(name) else "with no name"


def _case(test: dict[str, Any], refuse: Callable[[str], None], note: Callable[[str], None]) -> CaseDraft:
    unknown = [name for name in test if name not in _IN_A_TEST] + [
        name for name in test["options"] if name not in _IN_OPTIONS
    ]
    if test.get("threshold") not in (None, 1, "1", "1.0"):  # at 1, as here, every assertion must pass
        unknown.append("threshold")
    if unknown:
        raise Unreadable(f"This test has `{_named(unknown[0])}`, which memgov cannot honour, so it makes no case.")
    words = {str(name): _as_text(value) for name, value in test["vars"].items()}
    if any(each is None or each.startswith("file://") or "{{" in each for each in words.values()):
        raise Unreadable("A variable is a list, a mapping, a template or a file. Write each case's question out.")
    variables = {name: each or "" for name, each in words.items()}
    by_name = {name.lower(): each for name, each in variables.items()}
    question = next((by_name[name] for name in _QUESTIONS if name in by_name), " ".join(variables.values()))
    assertions = []
    for each in test["assert"]:
        try:
            if isinstance(each, dict) and each.get("weight") == 0:
                note(f"The assertion {_named(each.get('type'))} has weight 0, so it cannot fail and is left out.")
            else:
                assertions.append(_assertion(each, variables))
        except Unreadable as fault:
            refuse(fault.reason)
    if not (assertions and question.strip()):
        lacks = "no assertion that memgov can run" if question.strip() else "no variable to ask as its question"
        raise Unreadable(f"This test has {lacks}, so it makes no case.")
    fields = {"kind": CaseKind.KNOWN_GOOD, "question": question, "assert": assertions}
    for at, message in unstorable(fields):
        raise Invalid.field(str(at[0]), message)
    return parse(CaseDraft, fields)


def _as_text(value: Any) -> str | None:
    """Returns a plain value as JavaScript spells it, or None for a list or a mapping."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if isinstance(value, dict | list) else "" if value is None else str(value)


def _assertion(assertion: Any, variables: dict[str, str]) -> dict[str, Any]:
    def filled(value: Any) -> str | None:
        text = None if value is None else _as_text(value)
        return text and _VARIABLE.sub(lambda found: variables.get(found[1], found[0]), text)

    name = _named(assertion.get("type") if isinstance(assertion, dict) else None)
    if name.removeprefix("not-") not in TYPES:
        raise Unreadable(f"memgov cannot run the assertion {name}, so it was left out.")
    if unknown := [each for each in assertion if each not in _IN_AN_ASSERTION]:
        raise Unreadable(
            f"The assertion {name} has `{_named(unknown[0])}`, which memgov cannot honour, so it was left out."
        )
    given = assertion.get("value")
    value: Any = [filled(each) for each in given] if isinstance(given, list) else filled(given)
    if re.search(r"\{[{%]|file://", str(value)):
        raise Unreadable(f"The assertion {name} needs a template or a file, so it was left out.")
    if isinstance(value, str) and name.endswith(("-any", "-all")):
        value = list(filter(None, split_values(value)))
    try:
        parse(Assertion, fields := {"type": str(name), "value": value})
    except Invalid as refusal:
        raise Unreadable(f"The assertion {name} was left out. {refusal.extra['errors'][0]['message']}") from None
    return fields
