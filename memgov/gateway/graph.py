"""Walks the typed facts that a reader may see."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from memgov.core.errors import Invalid
from memgov.gateway.reads import entries_in
from memgov.store import setup
from memgov.store.conditions import as_change, compete
from memgov.store.content import SubjectRef
from memgov.store.models import Entry
from memgov.store.sentences import disagrees
from memgov.store.subjects import NO_SUBJECT, SubjectAccess
from memgov.store.triples import Name, Triple, entity_key, same_value, slot_of
from memgov.store.words import unaccented
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import Handle

MAX_DEPTH = 4


class Walk(BaseModel):
    entity: Name
    depth: int = Field(1, ge=1, le=MAX_DEPTH)
    relation: str | None = Field(None, description="Follow only these, separated by commas.")
    direction: Literal["both", "out", "in"] = "both"
    scope: str | None = None
    subject: SubjectRef | None = Field(None, description="With a purpose, it walks the facts about that subject.")
    purpose: Handle | None = None
    limit: int = Field(200, ge=1, le=200, description="Of facts.")


@dataclass(frozen=True)
class Edge:
    entry: Entry
    source: str  # entities are known by their keys
    relation: str
    target: str | None  # None where the object is a plain value


@dataclass(frozen=True)
class Neighbourhood:
    depths: dict[str, int]  # of each entity, in the order reached
    names: dict[str, str]
    edges: list[Edge]
    truncated: bool


def other_values(triple: Triple, *, actor: Actor) -> list[Entry]:
    """Returns the facts that the actor reads which give another value, where the relation takes one."""
    if not setup.ontology().is_single(triple["relation"]):
        return []
    related = entries_in(None, actor=actor).filter(triple__relation=triple["relation"])
    return [each for each in related if _gives_another_value(each, triple)]


def _gives_another_value(entry: Entry, triple: Triple) -> bool:
    return bool(entry.triple and slot_of(entry.triple) == slot_of(triple) and not same_value(entry.triple, triple))


class Graph:
    """The graph holds only the facts that the reader may see, so nothing is reached through a hidden one."""

    def __init__(self, address: str | None = None, *, subject_access: SubjectAccess = NO_SUBJECT, actor: Actor) -> None:
        self.ontology = ontology = setup.ontology()
        self.relations = {each.name for each in ontology.relations}
        self.names: dict[str, str] = {}  # as each was first written
        self.edges_at: dict[str, list[Edge]] = defaultdict(list)
        for entry in (
            entries_in(address, subject_access=subject_access, actor=actor)
            .filter(triple__isnull=False)
            .order_by("created_at", "id")
        ):
            assert entry.triple
            subject, value = entry.triple["subject"], entry.triple["object"]
            relation = ontology.relation(entry.triple["relation"])
            ends = {
                entity_key(each): each for each in ((subject, value) if relation and relation.target else [subject])
            }
            target = entity_key(value) if relation and relation.target else None
            edge = Edge(entry, entity_key(subject), entry.triple["relation"], target)
            for key, name in ends.items():
                self.names.setdefault(key, name)
                self.edges_at[key].append(edge)

    def key_of(self, entity: str) -> str:
        """A name may be typed without its accents, where that leaves only one entity that it could be."""
        key = entity_key(entity)
        alike = [] if key in self.names else [each for each in self.names if unaccented(each) == unaccented(key)]
        return alike[0] if len(alike) == 1 else key

    def rivals_of(self, edge: Edge) -> list[Entry]:
        """Returns the facts that give another value, where the relation takes one."""
        beside = self.edges_at[edge.source] if self.ontology.is_single(edge.relation) else []
        assert edge.entry.triple
        return [
            each.entry
            for each in beside
            if _gives_another_value(each.entry, edge.entry.triple) and compete(as_change(edge.entry), each.entry)
        ]

    def is_misworded(self, edge: Edge) -> bool:
        return disagrees(edge.entry.text, edge.entry.triple, self.ontology)

    def around(self, walk: Walk) -> Neighbourhood:
        """Returns the facts near an entity. It walks breadth first in sorted order, so the answer is repeatable."""
        relations = {each.strip() for each in walk.relation.split(",")} if walk.relation else None
        if relations and not relations <= self.relations:
            raise Invalid.field("relation", "The ontology has no such relation.")
        start = self.key_of(walk.entity)
        depths, edges, frontier = {start: 0}, dict[Edge, None](), [start]
        names = {start: walk.entity, **self.names}
        for depth in range(1, walk.depth + 1):
            for edge in (each for key in frontier for each in self._followed(key, walk.direction, relations)):
                if edge not in edges and len(edges) == walk.limit:
                    return Neighbourhood(depths, names, list(edges), truncated=True)
                edges[edge] = None
                for end in filter(None, (edge.source, edge.target)):
                    depths.setdefault(end, depth)
            frontier = sorted(key for key, reached in depths.items() if reached == depth)
        return Neighbourhood(depths, names, list(edges), truncated=False)

    def _followed(self, key: str, direction: str, relations: set[str] | None) -> list[Edge]:
        edges = (
            edge
            for edge in self.edges_at.get(key, [])
            if key in {"both": (edge.source, edge.target), "out": [edge.source], "in": [edge.target]}[direction]
            and (relations is None or edge.relation in relations)
        )
        return sorted(edges, key=lambda edge: (edge.relation, edge.source, edge.target or "", edge.entry.text))
