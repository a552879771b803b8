from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse

from corrections.actions.facts import NewFact, add_fact
from memgov.console.forms.tiers import FactForm
from memgov.console.graph_layout import draw
from memgov.console.links import url
from memgov.console.pages import Request, attempt, go_after_write, page
from memgov.core.inputs import parse
from memgov.gateway.graph import MAX_DEPTH, Graph, Walk
from memgov.gateway.visibility import access_scopes, scope_or_own
from memgov.store import setup
from memgov.store.triples import entity_key

DRAWN, LISTED = 30, 200  # facts, and entities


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
    return page(request, "graph", graph.names.get(key, "Graph"), **context)
