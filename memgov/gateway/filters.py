"""Checks and applies filters on an entry's `data`, such as {"score": {"$gte": 10}}. A bare value means $eq."""

import json
import operator
from collections.abc import Callable, Collection, Iterator
from typing import Any

from memgov.core.prepared import Values

_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_SIGNS = {"$eq": "=", "$ne": "<>", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
OPERATORS = tuple(_SIGNS)


def _operators_of(condition: Any) -> dict[str, Any]:
    is_operators = isinstance(condition, dict) and any(name.startswith("$") for name in condition)
    return condition if is_operators else {"$eq": condition}


def _comparison_type(value: Any) -> type:
    """Returns the type that a value compares as. Ints and floats share one; True is not 1, and "10" is not 10."""
    return float if type(value) is int else type(value)


def check(conditions: dict[str, Any]) -> dict[str, Any]:
    for field, condition in conditions.items():
        for name, value in _operators_of(condition).items():
            if field.startswith("$") or name not in OPERATORS:
                unknown = field if field.startswith("$") else name
                raise ValueError(f"{unknown[:20]} is not allowed there; a field takes {', '.join(OPERATORS)}")
            if name in _ORDER and _comparison_type(value) not in (float, str):
                raise ValueError(f"{name} takes a number or a string")
    return conditions


def matches(data: Any, conditions: dict[str, Any]) -> bool:
    fields = data if isinstance(data, dict) else {}
    return all(
        _compare(name, fields.get(field), value)
        for field, condition in conditions.items()
        for name, value in _operators_of(condition).items()
    )


def _compare(name: str, actual: Any, value: Any) -> bool:
    comparable = _comparison_type(actual) is _comparison_type(value)
    if name in _ORDER:
        return comparable and _ORDER[name](actual, value)
    return (comparable and actual == value) == (name == "$eq")


def as_sql(column: str, conditions: dict[str, Any], hidden: Collection[str], values: Values) -> Iterator[str]:
    """Yields `matches` as conditions on a jsonb column. A `hidden` field counts as missing."""
    for field, condition in conditions.items():
        actual = "'null'::jsonb" if field in hidden else f"coalesce({column} -> {values.add(field, 'text')}, 'null')"
        for name, value in _operators_of(condition).items():
            sign = _SIGNS[name]
            if name in _ORDER and isinstance(value, str):
                yield f"jsonb_typeof({actual}) = 'string'"
                yield f"({actual} #>> '{{}}') COLLATE ucs_basic {sign} {values.add(value, 'text')}"
            else:
                is_number = f"jsonb_typeof({actual}) = 'number' AND " * (name in _ORDER)
                yield f"{is_number}{actual} {sign} {values.add(json.dumps(value), 'text::jsonb')}"
