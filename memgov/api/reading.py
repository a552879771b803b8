"""Reads a call's headers, query and body, and refuses what could not be stored."""

import json
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest

from memgov.api.problems import too_large
from memgov.core.errors import Invalid, TooLarge
from memgov.core.inputs import path, unstorable


def header(request: HttpRequest, name: str) -> str:
    value = request.headers.get(name, "")
    refuse_unstorable({name: value})
    return value


def query_names(model: Any) -> list[str]:
    return list(model.__ninja_flatten_map__) if model.__ninja_param_source__ == "query" else []


def check_query(request: HttpRequest, known: set[str]) -> None:
    try:
        query = request.GET
    except TooManyFieldsSent:
        raise Invalid("invalid", "The query string has too many parameters.") from None
    for name, values in query.lists():
        if name not in known:
            raise Invalid.field(path([name]), "Unknown parameter; remove it or check its spelling.")
        if len(values) > 1:
            raise Invalid.field(name, "Give it once.")
    refuse_unstorable(query.dict())


def parse_body(request: HttpRequest) -> Any:
    if refusal := too_large(request):
        raise refusal
    # Parsed, a body of tiny values would take some twenty times its size.
    if (values := sum(map(request.body.count, (b",", b"{", b"[")))) > settings.MEMGOV_MAX_BODY_BYTES:
        raise TooLarge("too_large", f"The body has about {values:,} values. Send fewer.")
    try:
        body = json.loads(request.body) if request.body else None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Invalid("malformed_json", f"The body is not valid JSON: {error.msg} ({where}).") from None
    except ValueError:
        raise Invalid("malformed_json", "The body is not UTF-8 JSON, or holds a number that is too long.") from None
    except RecursionError:
        raise Invalid.field("body", f"Is nested too deeply; the limit is {settings.MEMGOV_MAX_JSON_DEPTH}.") from None
    if request.body and request.method in ("GET", "DELETE"):
        raise Invalid.field("body", f"{request.method} takes no body.")
    refuse_unstorable(body)
    return body


def refuse_unstorable(document: Any) -> None:
    if problems := [(path(at), message) for at, message in islice(unstorable(document), 20)]:
        raise Invalid.fields(problems)
