from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from corrections.actions.facts import NewFact, add_fact
from memgov.api import present, shapes
from memgov.api.requests import Request
from memgov.gateway.graph import Graph, Walk
from memgov.gateway.reads import record_agent_read
from memgov.store import setup
from memgov.store.subjects import subject_access_for
from memgov.store.triples import Ontology

router = Router(tags=["Graph"], by_alias=True)


class Node(shapes.Shape):
    entity: str
    depth: int


class Neighbourhood(shapes.Shape):
    entities: list[Node]
    facts: list[shapes.Entry]
    truncated: bool = Field(description="There are more facts within that depth than `limit`.")
    conflicting: list[UUID] = Field(description="The facts whose relation takes one value, and is given another too.")
    misworded: list[UUID] = Field(description="The facts whose text does not seem to say their triple.")
    manifest: UUID | None


@router.get("/graph/ontology", response=Ontology)
def get_ontology(request: Request) -> Ontology:
    return setup.ontology()


@router.post("/graph/facts", response=shapes.WRITTEN)
def write_fact(request: Request, body: NewFact) -> Status[Any]:
    """Writes an entry with a `triple`, by the same rules as any other. With no text, it is given a plain one."""
    return present.written(add_fact(body, actor=request.actor), request.actor)


@router.get("/graph", response=Neighbourhood)
def walk_graph(request: Request, query: Query[Walk]) -> dict[str, Any]:
    """Returns the facts around an entity, breadth first, among those that the caller may read."""
    graph = Graph(query.scope, subject_access=subject_access_for(query, actor=request.actor), actor=request.actor)
    found = graph.around(query)
    entries = [edge.entry for edge in found.edges]
    return {
        "entities": [{"entity": found.names[key], "depth": depth} for key, depth in found.depths.items()],
        "facts": [present.entry(each, request.actor) for each in entries],
        "truncated": found.truncated,
        "conflicting": [edge.entry.id for edge in found.edges if graph.rivals_of(edge)],
        "misworded": [edge.entry.id for edge in found.edges if graph.is_misworded(edge)],
        "manifest": record_agent_read(entries, request.actor),
    }
