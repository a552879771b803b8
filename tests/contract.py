"""Holds each call that a test makes, and that succeeds, to the server's own OpenAPI document."""

import json
import re
from functools import cache

import jsonschema_rs


@cache
def _document():
    from memgov.api.rest import api

    return json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1")))


@cache
def _validator(route, method, *where):
    part = _document()["paths"][re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", f"/{route}")][method]
    for step in where:
        part = part.get(step, {})
    schema = part.get("content", {}).get("application/json", {}).get("schema")
    assert part or where == ("requestBody",), f"{method} {route} has no {where} in the document"
    return schema and jsonschema_rs.validator_for(schema | {"components": _document()["components"]})


def check_call(route, method, sent, status, answered):
    for where, body in ((["requestBody"], sent), (["responses", str(status)], answered)):
        if body is not None and (validator := _validator(route, method.lower(), *where)):
            validator.validate(body)
