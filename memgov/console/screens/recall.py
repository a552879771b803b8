"""These screens find the entries behind an answer, by asking again or from the manifest of the read."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_GET

from corrections.cards.agent_view import AgentView, part_by_viewer, view_context, view_recall
from corrections.cards.context import ContextRequest
from memgov.console.forms.recall import RecallForm
from memgov.console.links import url
from memgov.console.pages import Request, attempt, page
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse
from memgov.gateway.context.build import DEFAULT_BUDGET
from memgov.gateway.oversight import access_traced_read, acting_as, agents_open_to, usual_agent
from memgov.gateway.search import Search
from memgov.gateway.visibility import may_open
from memgov.store.models import Entry
from memgov.store.queries import versions_at
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode
from memgov.tenancy.queries import users_of

LEFT_OUT = {
    "quarantined": "Quarantined",
    "over_limit": "Over the limit on results",
    "over_budget": "Over the size limit",
    "expired": "Expired",
    "cold": "Episodes too old to be recalled",
    "applies_elsewhere": "For another place",
    "overridden": "Replaced here by an exception",
    "no_match": "With no word of the question",
}


def _view(form: RecallForm, reader: Actor, actor: Actor) -> AgentView:
    typed = form.cleaned_data
    asked = {"query": typed["question"] or None, "where": typed["where"]}
    if not form.is_session_start:
        as_of = typed["as_of"] and typed["as_of"].isoformat()
        return view_recall(parse(Search, asked | {"as_of": as_of}), reader, actor=actor)
    asked |= {"task": typed["task"], "budget_tokens": typed["budget_tokens"] or DEFAULT_BUDGET}
    try:
        return view_context(parse(ContextRequest, asked), reader, actor=actor)
    except Invalid as refusal:
        if refusal.code == "budget_too_small":
            refusal.detail = (
                f"The agent would be refused: its identity and pinned entries alone take {refusal.extra['needed']:,} "
                "tokens. Raise the size limit, or unpin some."
            )
        raise


@require_GET
def ask(request: Request) -> HttpResponse:
    actor = request.actor
    form = RecallForm(request.GET or None, agents_open_to(actor), initial={"agent": usual_agent(actor)})
    found: dict[str, Any] = {}
    if form.is_valid():
        with attempt(request, form):
            typed, agent = form.cleaned_data, form.agents.get(form.cleaned_data["agent"])
            reader = acting_as(agent, typed["user"], typed["mode"] or Mode.MAIN, actor=actor) if agent else actor
            view = _view(form, reader, actor)
            found = {
                "view": view,
                "agent": agent,
                "reader": reader,
                "acts_for_viewer": agent and users_of(agent).filter(id=actor.id).exists(),
                "budget": typed["budget_tokens"] or DEFAULT_BUDGET,
                "lines": [item for _, item in view.served.shown],
                "left_out": [
                    (words, view.left_out[reason], view.examples.get(reason, []))
                    for reason, words in LEFT_OUT.items()
                    if view.left_out[reason] > 0
                ],
            }
    return page(request, "recall", "What would the agent get?", form=form, **found)


@require_GET
def redirect_session_start(request: Request) -> HttpResponse:
    """Session start had this address. It read as the viewer's own agent by default, and for the viewer if it could."""
    asked, own = request.GET.copy(), request.actor.principal
    agents = agents_open_to(request.actor)
    agent = (agents.filter(handle=asked.get("agent", "")) if asked else agents.filter(owner=own)).first()
    if agent:
        asked["agent"] = agent.handle
        asked.setdefault("user", own.handle if users_of(agent).filter(id=own.id).exists() else "")
    asked["question"], asked["start"] = asked.pop("query", [""])[-1], "1"
    return HttpResponseRedirect(f"{url('recall')}?{asked.urlencode()}")


@require_GET
def show_manifest(request: Request) -> HttpResponse:
    actor = request.actor
    try:
        manifest = access_traced_read(request.GET.get("id", "").strip(), actor=actor)
    except NotFound as refusal:
        refusal.detail = (
            "That read cannot be shown to you. A read is open to its user, to its agent’s owner, to admins and to "
            f"those who answer for what it served, for {settings.MEMGOV_MANIFEST_DAYS} days. Check the id, or ask the "
            "question again with its date."
        )
        raise
    named = list(zip(map(str, manifest.entries), manifest.versions, strict=True))
    history, entries = versions_at(named), Entry.with_erased.select_related("scope").in_bulk(manifest.entries)
    rows = [(history[each], entries[history[each].id]) for each in named if each in history]
    items = [((row, now), now, may_open(row, actor=actor)) for row, now in rows if not now.erased_at]
    served, erased = part_by_viewer(items, actor), len(named) - len(items)
    return page(request, "manifest", "What one read served", manifest=manifest, served=served, erased=erased)
