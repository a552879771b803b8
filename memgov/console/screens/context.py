"""This screen shows, line by line, what an agent is given at the start of a session."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.cards.context import ContextRequest, context_for, context_from
from memgov.console.forms.base import Form
from memgov.console.pages import Request, attempt, page
from memgov.core.inputs import parse
from memgov.gateway.context.build import DEFAULT_BUDGET
from memgov.gateway.visibility import scopes_shared_with
from memgov.tenancy.models import Principal

OMISSIONS_SHOWN = 50


class ContextForm(Form):
    agent = forms.ChoiceField(label="Reading as", required=False)
    query = forms.CharField(label="Topic or question (optional)", required=False, empty_value=None)
    task = forms.CharField(label="Task name (optional)", required=False, empty_value=None)
    budget_tokens = forms.IntegerField(label="Size limit, in tokens", initial=DEFAULT_BUDGET, min_value=1)


@require_GET
def show(request: Request) -> HttpResponse:
    actor = request.actor
    agents = {each.handle: each for each in Principal.objects.filter(kind=Principal.Kind.AGENT, is_active=True)}
    own = next((handle for handle, each in sorted(agents.items()) if each.owner_id == actor.id), "")
    form = ContextForm(request.GET or {"agent": own, "budget_tokens": DEFAULT_BUDGET})
    form.fields["agent"].choices = [("", "Me"), *sorted((h, str(each)) for h, each in agents.items())]  # type: ignore[attr-defined]
    found: dict[str, Any] = {}
    if form.is_valid():
        with attempt(request, form):
            agent, asked = agents.get(form.cleaned_data.pop("agent")), parse(ContextRequest, form.cleaned_data)
            scopes, found["hidden"] = scopes_shared_with(agent, actor=actor)
            context = context_from(scopes, asked, actor=actor) if agent else context_for(asked, actor=actor)
            found |= {
                "context": context,
                "budget": asked.budget_tokens,
                "lines": [line for _, line in context.served],
                "left_out": context.over_budget[:OMISSIONS_SHOWN],
            }
    return page(request, "context", "Session start", form=form, **found)
