from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse

from corrections.actions.facts import NewFact, add_fact
from memgov.console.forms.tiers import FactForm
from memgov.console.links import url
from memgov.console.pages import Request, attempt, go_after_write, page
from memgov.console.wording import shorten
from memgov.core.inputs import parse
from memgov.gateway.graph import MAX_DEPTH, Graph, Neighbourhood, Walk
from memgov.gateway.visibility import access_scopes, scope_or_own
from memgov.store import setup
from memgov.store.triples import entity_key

DRAWN, LISTED = 30, 200  # facts, and entities
BOX, COLUMN, ROW = 150, 260, 50
LABEL_WIDTH = 20  # Latin letters; a Chinese one takes two


@dataclass(frozen=True)
class Node:
    x: int  # of its centre
    y: int
    label: str
    type: str  # blank for a plain value
    entity: str
    is_centre: bool


@dataclass(frozen=True)
class Arrow:
    path: str
    x: int  # of its label
    y: int
    label: str


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    arrows: list[Arrow]
    width: int
    height: int


def draw(found: Neighbourhood) -> Drawing:
    centre = next(iter(found.depths))
    names, children, depths = dict(found.names), defaultdict(list), {centre: 0}
    relations = defaultdict(list)
    for edge in found.edges:
        assert edge.entry.triple
        target = edge.target or str(edge.entry.id)
        names.setdefault(target, edge.entry.triple["object"])
        relations[edge.source, target].append(edge.relation.replace("_", " "))
        for near, far in ((edge.source, target), (target, edge.source)):
            if near in depths and far not in depths:
                depths[far] = depths[near] + 1
                children[near].append(far)

    nodes: dict[str, Node] = {}
    rows = count()

    def place(key: str) -> int:
        """Each leaf has a row of its own, and any other node sits level with the middle of its children."""
        below = [place(child) for child in children[key]] or [next(rows) * ROW + ROW // 2 + 15]
        kind, _, name = names[key].partition(":") if key in found.depths else ("", "", names[key])
        label = shorten(name, LABEL_WIDTH // 2 if max(name, default="") > "\u2e80" else LABEL_WIDTH)
        x, y = depths[key] * COLUMN + BOX // 2 + 15, (below[0] + below[-1]) // 2
        nodes[key] = Node(x, y, label, kind.lower(), names[key], key == centre)
        return y

    place(centre)
    arrows = [_arrow(nodes[a], nodes[b], ", ".join(words), (b, a) in relations) for (a, b), words in relations.items()]
    return Drawing(list(nodes.values()), arrows, max(depths.values()) * COLUMN + BOX + 110, next(rows) * ROW + 30)


def _arrow(source: Node, target: Node, label: str, has_return: bool) -> Arrow:
    """An arrow's label goes at its outer end, where the arrows have spread apart."""
    label, half = shorten(label, 17), BOX // 2
    if source.x == target.x:
        side, bulge = source.x + half, source.x + half + 50
        path = f"M{side} {source.y - 8}C{bulge} {source.y - 8} {bulge} {target.y + 8} {side} {target.y + 8}"
        return Arrow(path, bulge, (source.y + target.y) // 2, label)
    sign = 1 if target.x > source.x else -1
    lift = -8 * sign if has_return else 0
    inner, outer = (source, target)[::sign]
    bend = inner.x + half + 30
    start, end = (f"{node.x + side * sign * half} {node.y + lift}" for node, side in ((source, 1), (target, -1)))
    path = f"M{start}C{bend} {source.y + lift} {bend - 25} {target.y + lift} {end}"
    return Arrow(path, outer.x - half - 52, outer.y + lift, label)


def show(request: Request) -> HttpResponse:
    actor, ontology, wanted = request.actor, setup.ontology(), request.GET.get("entity", "").strip()
    initial = {"subject": wanted, "scope": scope_or_own(None, actor=actor).address}
    form = FactForm(request.POST or None, ontology, sorted(access_scopes(None, actor=actor), key=str), initial=initial)
    if form.is_valid():
        with attempt(request, form):
            fact = parse(NewFact, form.cleaned_data)
            return go_after_write(
                request, add_fact(fact, actor=actor), f"{url('graph')}?{urlencode({'entity': fact.subject})}"
            )

    graph, key = Graph(actor=actor), entity_key(wanted)
    context: dict[str, Any] = {"form": form, "ontology": ontology, "wanted": wanted, "depths": range(1, MAX_DEPTH + 1)}
    if key in graph.names:
        walk = parse(Walk, {"entity": wanted, "depth": request.GET.get("depth", 2), "limit": DRAWN})
        found = graph.around(walk)
        context |= {"walk": walk, "found": found, "drawing": draw(found)}
    else:
        matching = sorted(
            (each for each in graph.names if key in each), key=lambda each: (-len(graph.edges_at[each]), each)
        )
        context["entities"] = [(graph.names[each], len(graph.edges_at[each])) for each in matching[:LISTED]]
        context["entity_count"] = len(matching)
    return page(request, "graph", graph.names.get(key, "Graph"), **context)
