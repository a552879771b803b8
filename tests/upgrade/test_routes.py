"""Today's OpenAPI document takes every request that a release's took, and has every reply field that it had."""

import gzip
import json
import re
from pathlib import Path

import pytest

from memgov.api.rest import api

DOCUMENTS = sorted(Path(__file__).parent.glob("*/openapi.json.gz"))
# Where two classes shared a name, that release's document described the wrong one. Its server did as today's does.
MISDESCRIBED = {
    "82203a8": [
        r".*(/cards|card).*state: no longer =(dry_run|unreadable|destroyed)",
        r"(GET /api/v1/files|POST /api/v1/imports) reply 200 \w+ \* content_base64: .*",
        r"POST /api/v1/cards/\{id\}/comments request body ((line|path|reason): no longer \w+|text: newly required)",
    ]
}


def fields_in(schema, document, place, inside=()):
    """Yields (place, fact) for the schema and everything in it. A fact is a type, an enum's value or `required`."""
    if reference := schema.get("$ref"):
        if reference not in inside:
            named = document["components"]["schemas"][reference.rpartition("/")[2]]
            yield from fields_in(named, document, place, (*inside, reference))
        return
    choices = [each for word in ("anyOf", "oneOf", "allOf") for each in schema.get(word, [])]
    for choice in choices:
        yield from fields_in(choice, document, place, inside)
    if not choices:
        yield place, schema.get("type", "any")
    for value in [schema["const"]] if "const" in schema else schema.get("enum", []):
        yield place, f"={value}"
    for name, field in schema.get("properties", {}).items():
        yield from fields_in(field, document, (*place, name), inside)
        if name in schema.get("required", []):
            yield (*place, name), "required"
    for word in ("items", "additionalProperties"):
        if isinstance(schema.get(word), dict):
            yield from fields_in(schema[word], document, (*place, "*"), inside)


def facts_in(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield (route,), "route"
            yield (route, "request"), "request"
            sent = [((each["in"] + ":" + each["name"]), each, each["schema"]) for each in operation["parameters"]]
            body = operation.get("requestBody", {})
            sent += [("body", body, each["schema"]) for each in body.get("content", {}).values()]
            for name, part, schema in sent:
                yield from fields_in(schema, document, (route, "request", name))
                if part.get("required"):
                    yield (route, "request", name), "required"
            for status, reply in operation["responses"].items():
                yield (route, "reply", status), "status"
                for each in reply.get("content", {}).values():
                    yield from fields_in(each["schema"], document, (route, "reply", status))


def breaks(old, new):
    before, now = set(facts_in(old)), set(facts_in(new))
    places = {place for place, _ in before}
    gone = {(place, fact) for place, fact in before - now if (place[1:2], fact) != (("request",), "required")}
    demanded = {
        place
        for place, fact in now - before
        if (place[1:2], fact) == (("request",), "required") and place[:-1] in places
    }
    faults = [f"{' '.join(place)}: no longer {fact}" for place, fact in gone]
    return sorted(faults + [f"{' '.join(place)}: newly required" for place in demanded])


@pytest.mark.parametrize("stored", DOCUMENTS, ids=lambda stored: stored.parent.name)
def test_nothing_is_gone_from_the_api_and_nothing_is_newly_required(stored):
    today = json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1")))
    found = breaks(json.loads(gzip.decompress(stored.read_bytes())), today)
    excused = MISDESCRIBED.get(stored.parent.name, [])
    assert [each for each in found if not any(re.fullmatch(pattern, each) for pattern in excused)] == []


def document(path="/notes", query="limit", sent="text tag", required="text", answered="id"):
    def content(names, required):
        fields = {name: {"type": "string"} for name in names.split()}
        schema = {"type": "object", "properties": fields, "required": required.split()}
        return {"content": {"application/json": {"schema": schema}}}

    operation = {
        "parameters": [{"in": "query", "name": name, "schema": {"type": "string"}} for name in query.split()],
        "requestBody": content(sent, required),
        "responses": {"200": content(answered, answered)},
    }
    return {"paths": {path: {"post": operation}}}


@pytest.mark.parametrize(
    ("change", "is_break"),
    [
        ({"query": "limit cursor", "sent": "text tag key", "required": "", "answered": "id at"}, False),
        ({"path": "/memos"}, True),
        ({"query": ""}, True),
        ({"sent": "text"}, True),
        ({"required": "text tag"}, True),
        ({"sent": "text tag key", "required": "text key"}, True),
        ({"answered": "at"}, True),
    ],
)
def test_only_additions_pass_for_the_same_api(change, is_break):
    assert bool(breaks(document(), document(**change))) == is_break
