"""These screens find the entries behind an answer, by asking again or from the manifest of the read."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from memgov.console.forms.base import Form
from memgov.console.pages import Request, attempt, page
from memgov.core.errors import NotFound
from memgov.core.inputs import parse
from memgov.gateway.manifests import access_manifest, versions_shown
from memgov.gateway.recall import recall_as
from memgov.gateway.search import Search
from memgov.store.models import Entry
from memgov.store.queries import scopes_approved_by
from memgov.tenancy.models import Principal


class RecallForm(Form):
    question = forms.CharField(label="When asked", widget=forms.TextInput({"dir": "auto", "autofocus": True}))
    agent = forms.ChoiceField(label="Reading as", required=False)


@require_GET
def ask(request: Request) -> HttpResponse:
    agents = {each.handle: each for each in Principal.objects.filter(kind=Principal.Kind.AGENT, is_active=True)}
    form = RecallForm(request.GET or None)
    form.fields["agent"].choices = [  # type: ignore[attr-defined]
        ("", "Me: every scope that I read"),
        *((handle, str(agent)) for handle, agent in sorted(agents.items())),
    ]
    found: dict[str, Any] = {"is_approver": scopes_approved_by(request.actor).exists()}
    if form.is_valid():
        with attempt(request, form):
            search = parse(Search, {"query": form.cleaned_data["question"]})
            agent = agents.get(form.cleaned_data["agent"])
            found["recalled"], found["scopes"], found["hidden"] = recall_as(agent, search, actor=request.actor)
    return page(request, "recall", "What would the agent get?", form=form, **found)


@require_GET
def show_manifest(request: Request) -> HttpResponse:
    try:
        found, items = access_manifest(request.GET.get("id", "").strip(), actor=request.actor)
    except NotFound as refusal:
        refusal.detail = (
            f"There is no such manifest. One is kept for {settings.MEMGOV_MANIFEST_DAYS} days, "
            "and shown to the approvers of what it served. You can still ask the question again."
        )
        raise
    served = versions_shown(items, actor=request.actor)
    now = dict(Entry.objects.filter(id__in=[row.id for row in served]).values_list("id", "version"))
    rows = [(row, now[row.id] > row.version) for row in served]
    hidden = len(found.entries) - len(served)
    return page(request, "manifest", "What one read served", manifest=found, rows=rows, hidden=hidden)
