"""Schemathesis, against the server's own OpenAPI document."""

import os
from collections import defaultdict

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ninja.openapi.schema import OpenAPISchema
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from memgov.api import shapes
from memgov.api.rest import api
from tests.sources.cast import add_source
from tests.world import CALLS, KYC, NEW, SHARED, World, add, body_of

OPERATIONS = [
    (method, path)
    for path, methods in api.get_openapi_schema(path_prefix="/api/v1")["paths"].items()
    for method in methods
]


@pytest.fixture(scope="module")
def furnished(server_url):
    """With ids that exist, so that requests get past the first lookup."""
    world = World()
    world.fleet["people"][0]["roles"] = ["admin", "compliance"]
    world.fleet["outbound_hosts"] = []  # so that no address it makes up is ever fetched
    world.apply()
    world.consent("c-1")
    ids = {
        "entries": world.seed()["id"],
        "cards": world.bot.propose(add(NEW))["id"],
        "sources": add_source(world, scopes=[SHARED])["id"],
        "sessions": world.asha.session().split("/")[-1],
        "journal": world.asha.remember("user/asha", "It rained.", kind="episode")["id"],
    }
    return world, ids, schemathesis.openapi.from_url(f"{server_url}/api/v1/openapi.json")


@pytest.mark.slow
@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_nothing_that_it_generates_is_a_server_error_or_gets_another_shape(furnished, method, path):
    world, ids, schema = furnished
    real = {
        "id": ids.get(path.split("/")[3]),
        "scope": "user/asha",
        "scopes": [KYC],
        "handle": "scribe",
        "name": "research",
        "ref": "c-1",
        "purpose": CALLS,
    }
    kinds = (schema[path][method].as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(max_examples=int(os.environ.get("EXAMPLES", 12)), suppress_health_check=list(HealthCheck))
    @given(st.one_of(*kinds), st.booleans())
    def send(case, is_aimed):
        for part in (case.path_parameters, case.query, case.body) if is_aimed else ():
            if isinstance(part, dict):
                part.update({name: real[name] for name in part if real.get(name)})
        if is_aimed and case.headers:
            case.headers.pop("On-Behalf-Of", None)
            case.headers.pop("Token-Mode", None)
            case.headers.pop("Project", None)
        headers = {"Authorization": f"Bearer {world.asha.token}"}
        case.call_and_validate(headers=headers, checks=[not_a_server_error, response_schema_conformance])

    send()


def test_a_recall_has_the_shape_that_the_document_gives(acme):
    acme.seed(tags=["a"], expires_at="2100-01-01T00:00:00Z")
    reply = body_of(acme.bot.post("/recall", query="LLP"))
    shaped = shapes.Recalled.model_validate(reply).model_dump()
    assert (set(shaped), set(shaped["results"][0])) == (set(reply), set(reply["results"][0]))


def test_no_two_shapes_share_a_name(monkeypatch):
    """django-ninja keeps only one of them, so the document would be wrong about the other."""
    real, seen = OpenAPISchema.add_schema_definitions, defaultdict(set)

    def noting(self, definitions):
        for name, shape in definitions.items():
            seen[name].add(tuple(sorted(shape.get("properties") or shape.get("enum") or ())))
        real(self, definitions)

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", noting)
    api.get_openapi_schema(path_prefix="/api/v1")
    assert (len(seen) > 100, [name for name, shapes in seen.items() if len(shapes) > 1]) == (True, [])
