"""Checks `data` against a scope's JSON Schema, in bounded time. The library is imported only when needed."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from memgov.core import patterns

MOST_STEPS = 300_000  # keywords applied to values: about a second
STEPS_IN_A_MATCH = 5


class Unusable(ValueError):
    """Its message says what is wrong with a schema."""


def check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError

    try:
        _draft_of(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise Unusable(f"Is not a JSON Schema, at /{'/'.join(map(str, error.path))}") from None
    _check_patterns(schema)
    return schema


def faults_in(data: Any, schema: dict[str, Any]) -> Iterator[str]:
    """Yields the ways in which data breaks the schema, quoting the schema and never the data."""
    from referencing.exceptions import Unresolvable

    try:
        _check_patterns(schema)  # it may have been saved before these were checked
        for error in islice(_validator(schema).iter_errors(data), 10):
            where = "/".join(map(str, error.absolute_schema_path))
            yield f"Does not meet the scope's schema, where {where} is {str(error.validator_value)[:200]}."
    except (Unresolvable, RecursionError):
        yield "The scope's schema has a $ref that is circular or leads outside it. An admin must mend that."
    except ValueError as fault:
        yield f"The scope's schema cannot be applied. {fault}. An admin must mend that."


def _draft_of(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    if not isinstance(schema.get("$schema", ""), str):
        raise Unusable("Is not a JSON Schema, at /$schema")
    return validators.validator_for(schema, Draft202012Validator)


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects_in(inner)


def _check_patterns(schema: dict[str, Any]) -> None:
    parts = list(_objects_in(schema))
    named = [
        key for each in parts if isinstance(each.get("patternProperties"), dict) for key in each["patternProperties"]
    ]
    if named and any("unevaluatedProperties" in each for each in parts):
        raise Unusable("Cannot have both patternProperties and unevaluatedProperties; use additionalProperties")
    written = [*named, *(each["pattern"] for each in parts if isinstance(each.get("pattern"), str))]
    patterns.check_together(map(_for_re2, written))


def _for_re2(pattern: str) -> str:
    """Spells JavaScript's escapes of characters as RE2 does."""
    return re.sub(r"\\u([0-9a-fA-F]{4})|\\.", lambda found: f"\\x{{{found[1]}}}" if found[1] else found[0], pattern)


def _validator(schema: dict[str, Any]) -> Any:
    """Returns a validator whose patterns run on RE2, and which gives up where references multiply its work."""
    from jsonschema import ValidationError, validators
    from referencing import Registry

    steps = 0

    def spend(more: int) -> None:
        nonlocal steps
        if (steps := steps + more) > MOST_STEPS:
            raise Unusable("It takes too many steps on this data")

    def finds(wanted: str, text: str) -> bool:
        spend(STEPS_IN_A_MATCH)
        return patterns.finds(wanted, text)

    def pattern(validator: Any, wanted: str, instance: Any, _: Any) -> Iterator[Any]:
        if isinstance(instance, str) and not finds(_for_re2(wanted), instance):
            yield ValidationError("")

    def by_pattern(validator: Any, wanted: dict[str, Any], instance: Any, _: Any) -> Iterator[Any]:
        for written, inner in wanted.items() if isinstance(instance, dict) else ():
            for name in (each for each in instance if finds(_for_re2(written), each)):
                yield from validator.descend(instance[name], inner, path=name, schema_path=written)

    def additional(validator: Any, wanted: Any, instance: Any, around: dict[str, Any]) -> Iterator[Any]:
        written = [_for_re2(each) for each in around.get("patternProperties", {})]
        for name in instance if isinstance(instance, dict) else ():
            if name not in around.get("properties", {}) and not any(finds(each, name) for each in written):
                yield from [ValidationError("")] if wanted is False else validator.descend(instance[name], wanted)

    def unique(validator: Any, wanted: bool, instance: Any, _: Any) -> Iterator[Any]:
        if wanted and isinstance(instance, list) and len(set(map(_canonical, instance))) < len(instance):
            yield ValidationError("")

    def counted(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def apply(*arguments: Any) -> Any:
            spend(1)
            return keyword(*arguments)

        return apply

    draft, plain = _draft_of(schema), json.loads(json.dumps(schema))
    for part in _objects_in(plain):  # or the library would go back to its own validator for that part
        if isinstance(part.get("$schema"), str):
            del part["$schema"]
    ours = {
        "pattern": pattern,
        "patternProperties": by_pattern,
        "additionalProperties": additional,
        "uniqueItems": unique,
    }
    keywords = {name: counted(each) for name, each in (draft.VALIDATORS | ours).items()}
    # With an empty registry, a $ref to another host is an error and not a request.
    return validators.extend(draft, keywords)(plain, registry=Registry())


def _canonical(value: Any) -> Any:
    """Returns a value that can be hashed, and is equal for equal JSON: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((name, _canonical(each)) for name, each in value.items())
    return tuple(map(_canonical, value)) if isinstance(value, list) else (isinstance(value, bool), value, None)
