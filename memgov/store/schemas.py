"""Checks `data` against a scope's JSON Schema. The library is slow and seldom needed, so it is imported late."""

from collections.abc import Iterator
from itertools import islice
from typing import Any


def check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"Is not a JSON Schema, at /{'/'.join(map(str, error.path))}") from None
    return schema


def faults_in(data: Any, schema: dict[str, Any]) -> Iterator[str]:
    """Yields the ways in which data breaks the schema, quoting the schema and never the data."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a $ref to another host is an error and not a request.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        for error in islice(validator.iter_errors(data), 10):
            where = "/".join(map(str, error.absolute_schema_path))
            yield f"Does not meet the scope's schema, where {where} is {str(error.validator_value)[:200]}."
    except (Unresolvable, RecursionError):
        yield "The scope's schema has a $ref that is circular or leads outside it. An admin must mend that."
