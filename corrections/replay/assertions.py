"""Checks assertions on an answer, with promptfoo's names and meaning. None runs code."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Self

from pydantic import field_validator, model_validator

from memgov.core import patterns
from memgov.core.inputs import Input

MAX_VALUE_CHARS = 8000
MAX_PATTERN_CHARS = 1000
MAX_VALUES = 100
_VALUE = re.compile(r'\s*+(?:"(?P<quoted>(?:[^"\\]|\\.|"")*+)"\s*+|(?P<bare>[^,]*+)),', re.DOTALL)

_ON_ONE_VALUE: dict[str, Callable[[str, str], bool]] = {
    "contains": lambda answer, value: value in answer,
    "icontains": lambda answer, value: value.casefold() in answer.casefold(),
    "equals": lambda answer, value: answer == value,
    "starts-with": lambda answer, value: answer.startswith(value),
    "regex": lambda answer, value: patterns.finds(value, answer),
}
_ON_A_LIST = {
    f"{single}-{name}": (single, combine)
    for single in ("contains", "icontains")
    for name, combine in (("any", any), ("all", all))
}
TYPES = (*_ON_ONE_VALUE, *_ON_A_LIST)


def values_of(assertion: dict[str, Any]) -> list[str]:
    value = assertion["value"]
    if isinstance(value, list):
        return value
    is_list_type = assertion["type"].removeprefix("not-") in _ON_A_LIST
    return split_values(value) if is_list_type else [value]


def split_values(text: str) -> list[str]:
    """Splits at each comma that is not in double quotes. Inside those, a quote is doubled or has a backslash."""
    return [
        re.sub(r'\\(["\\])|"(")', r"\1\2", found["quoted"]) if found["quoted"] is not None else found["bare"].strip()
        for found in _VALUE.finditer(f"{text},")
    ]


def holds(assertion: dict[str, Any], answer: str) -> bool:
    name = assertion["type"].removeprefix("not-")
    single, combine = _ON_A_LIST.get(name, (name, all))
    met = combine(_ON_ONE_VALUE[single](answer, value) for value in values_of(assertion))
    return met != assertion["type"].startswith("not-")


def check_patterns(assertions: Iterable[Any]) -> None:
    """Refuses assertions, as they were sent, whose patterns are too large together. Other faults are found later."""
    named = (each for each in assertions if isinstance(each, dict) and each.get("type") in ("regex", "not-regex"))
    written = (each["value"] for each in named if isinstance(each.get("value"), str))
    patterns.check_together((each for each in written if len(each) <= MAX_PATTERN_CHARS), skipping_bad=True)


class Assertion(Input):
    type: str
    value: str | list[str]

    @field_validator("type")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.removeprefix("not-") not in TYPES:
            raise ValueError(f"Must be one of {', '.join(TYPES)}, with or without not- in front")
        return name

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        name = self.type.removeprefix("not-")
        if isinstance(self.value, list) and name not in _ON_A_LIST:
            raise ValueError(f"The value of {name} is one string, not a list")
        values = values_of(self.model_dump())
        if not 1 <= len(values) <= MAX_VALUES:
            raise ValueError(f"The value must list 1 to {MAX_VALUES} strings")
        if name != "equals" and not all(values):
            raise ValueError("The value must not be empty, because that matches any answer")
        limit = MAX_PATTERN_CHARS if name == "regex" else MAX_VALUE_CHARS
        if any(len(value) > limit for value in values):
            raise ValueError(f"The value is longer than the limit of {limit:,} characters")
        if name == "regex":
            patterns.size_of(values[0])
        return self
