"""Each agent has a page, which its owner and admins can see."""

from itertools import pairwise
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from corrections.cards.activity import Activity
from memgov.console.forms.base import TextArea
from memgov.console.forms.settings import SettingsForm
from memgov.console.links import go
from memgov.console.pages import Request, attempt, first_or_not_found, page, posted_fields
from memgov.console.tokens import token_context
from memgov.core.inputs import parse, parse_id
from memgov.gateway.models import Manifest
from memgov.notify.inbox import seen
from memgov.tenancy.actions.agents import Why, save_contract, set_paused
from memgov.tenancy.contracts import TERMS, ContractSpec, contract_of, spec_of
from memgov.tenancy.models import Contract, Principal, Run
from memgov.tenancy.queries import agents_seen_by

RUNS_PER_PAGE = 15
READS_PER_PAGE = 50
VERSIONS_SHOWN = 20
LATEST_FIRST = ("-at", "-created_at")  # by when it ran, since an old run may be reported late


class ContractForm(SettingsForm):
    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        for name, term in TERMS.items():
            self.fields[name] = TextArea(label=term.title, help_text=term.description)
        self.fields |= {
            "schedule": forms.CharField(
                required=False,
                help_text="A cron line, such as 0 9 * * 1-5. Its owner is alerted if a run does not report.",
            ),
            "time_zone": forms.CharField(
                label="The schedule’s time zone",
                required=False,
                empty_value=None,
                help_text=f"Such as Asia/Kolkata. Left empty, {timezone.get_current_timezone_name()}.",
            ),
            "grace_minutes": forms.IntegerField(label="Minutes to wait for a run’s report before alerting"),
        }


def _access_agent(request: Request, agent_id: UUID) -> Principal:
    return first_or_not_found(agents_seen_by(request.actor).filter(id=agent_id), "agent")


@require_GET
def show_list(request: Request) -> HttpResponse:
    runs = Run.objects.filter(agent=OuterRef("id")).order_by(*LATEST_FIRST)
    agents = list(
        agents_seen_by(request.actor).annotate(run=Subquery(runs.values("id")[:1])).order_by("-is_active", "handle")
    )
    last = {run.agent_id: run for run in Run.objects.filter(id__in=[agent.run for agent in agents])}
    contracts = Contract.objects.filter(agent__in=agents).order_by("agent", "-version").distinct("agent")
    latest = {contract.agent_id: contract for contract in contracts}
    rows = [(agent, last.get(agent.id), len(spec_of(latest.get(agent.id)).empty_terms)) for agent in agents]
    return page(request, "agents", "Agents", rows=rows)


def _contract_history(agent: Principal) -> list[tuple[Contract, list[tuple[str, Any, Any]]]]:
    """Each version of the contract, newest first, is paired with the fields that it changed."""
    versions = list(agent.contracts.select_related("author").order_by("-version")[: VERSIONS_SHOWN + 1])
    fields = ContractSpec.model_fields
    history = []
    for contract, earlier in list(pairwise([*versions, None]))[:VERSIONS_SHOWN]:
        assert contract
        new, old = spec_of(contract).model_dump(), spec_of(earlier).model_dump()
        names = [name for name in fields if new[name] != old[name]]
        history.append((contract, [(fields[n].title or n.replace("_", " "), old[n], new[n]) for n in names]))
    return history


def agent_page(request: Request, agent: Principal, **extra: Any) -> HttpResponse:
    contract = contract_of(agent)
    spec = spec_of(contract)
    seen(agent.agent_path, actor=request.actor)
    runs = agent.runs.order_by(*LATEST_FIRST)
    context: dict[str, Any] = {
        "agent": agent,
        "last_run": runs.first(),
        "contract": contract,
        "spec": spec,
        "terms": [(name, term, getattr(spec, name)) for name, term in TERMS.items()],
        "history": _contract_history(agent),
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
        "activity": Activity(agent, request.actor),
    }
    return page(request, "agent", str(agent), **context, **token_context(agent, request.actor), **extra)


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    return agent_page(request, _access_agent(request, id))


@require_GET
def list_reads(request: Request, id: UUID) -> HttpResponse:
    """A busy agent has too many reads to count, so each page starts from the last read of the one before."""
    agent = _access_agent(request, id)
    reads = Manifest.objects.filter(reader=agent).select_related("user").order_by("-created_at", "-id")
    if "before" in request.GET:
        last = first_or_not_found(reads.filter(id=parse_id(request.GET["before"], "read")), "read")
        reads = reads.filter(created_at__lte=last.created_at).exclude(created_at=last.created_at, id__gte=last.id)
    found = list(reads[: READS_PER_PAGE + 1])
    context: dict[str, Any] = {"reads": found[:READS_PER_PAGE], "has_more": len(found) > READS_PER_PAGE}
    return page(request, "agent_reads", f"Reads by {agent}", agent=agent, days=settings.MEMGOV_MANIFEST_DAYS, **context)


def edit_contract(request: Request, id: UUID) -> HttpResponse:
    agent = _access_agent(request, id)
    contract = contract_of(agent)
    form = ContractForm(request.POST or None, initial=spec_of(contract).model_dump())
    if form.is_valid():
        with attempt(request, form):
            version = contract.version if contract else 0  # the one that the form was compared with
            saved = save_contract(agent, parse(ContractSpec, form.cleaned_data), version=version, actor=request.actor)
            messages.success(request, f"Saved as version {saved.version}." if saved else "Nothing has changed.")
            return go("agent", id)
    lead = "If a fleet file gives this agent a contract, change it there too: applying the file undoes edits here."
    return page(request, "form", f"Contract of {agent}", form=form, lead=lead, submit="Save")


@require_POST
def pause_or_resume(request: Request, id: UUID) -> HttpResponse:
    agent = _access_agent(request, id)
    with attempt(request):
        set_paused(
            agent, "resume" not in request.POST, parse(Why, posted_fields(request, "reason")), actor=request.actor
        )
    return go("agent", id)
