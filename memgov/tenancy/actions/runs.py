"""Records what unattended runs report, and notices a scheduled run that does not report."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import AfterValidator, Field

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import Forbidden
from memgov.core.inputs import Input, NotBlank, Time
from memgov.core.scanning import masked
from memgov.tenancy.actions.agents import lock_agent
from memgov.tenancy.actor import Actor
from memgov.tenancy.contracts import contract_of, spec_of
from memgov.tenancy.models import Principal, Run

ALERT = "runs.alert"
FAST_CLOCK = timedelta(minutes=2)  # a run that reports this early still counts as the scheduled one


def _past(time: datetime) -> datetime:
    if time > timezone.now() + timedelta(minutes=10):
        raise ValueError("Must not be in the future")
    return time


Source = Annotated[str, Field(max_length=200), NotBlank]


class RunReport(Input):
    result: Literal["success", "partial", "failed"]
    at: Annotated[Time, AfterValidator(_past)] | None = None
    summary: str | None = Field(None, max_length=8000)
    coverage: dict[Source, Literal["full", "partial", "none"]] = Field({}, max_length=200)
    verdict: Literal["pass", "fail"] | None = None
    output: str | None = Field(None, max_length=2000)


@transaction.atomic
def report_run(report: RunReport, *, actor: Actor) -> tuple[Run, bool]:
    """Records a run, and says whether anything was masked. Secrets are masked, as refusing would lose an alert."""
    if not actor.is_agent:
        raise Forbidden("agents_only", "A run is reported with the token of the agent that ran.")
    summary, output = masked(report.summary or ""), masked(report.output or "")
    coverage: dict[str, str] = {}
    for number, (source, share) in enumerate(report.coverage.items(), 1):
        name = masked(source)
        coverage[name if name == source else f"{name} ({number})"] = share  # two masked names can be alike

    agent, now = lock_agent(actor.principal), timezone.now()
    contract = contract_of(agent)
    run = Run.objects.create(
        agent=agent,
        at=report.at or now,
        result=report.result,
        summary=summary,
        coverage=coverage,
        verdict=report.verdict or "",
        output=output,
        contract=contract.version if contract else None,
    )
    deadline = spec_of(contract).deadline_after(run.at + FAST_CLOCK)
    if deadline and deadline > (agent.run_due_at or now):  # an old run, reported late, moves nothing
        Principal.objects.filter(id=agent.id).update(run_due_at=deadline)
    _record_and_alert("run.reported", run, actor)
    return run, (summary, output, coverage) != (report.summary or "", report.output or "", report.coverage)


@transaction.atomic
def note_missed_runs() -> None:
    """Records one missed run for each overdue agent. Its next deadline is set when it reports again."""
    late = Principal.objects.filter(run_due_at__lte=timezone.now(), paused_at=None, is_active=True)
    for agent in late.select_for_update(skip_locked=True, no_key=True):
        contract = contract_of(agent)
        assert contract
        assert agent.run_due_at
        at = agent.run_due_at - spec_of(contract).grace
        run = Run.objects.create(agent=agent, at=at, result=Run.Result.MISSED, contract=contract.version)
        Principal.objects.filter(id=agent.id).update(run_due_at=None)
        _record_and_alert("run.missed", run, Actor.process())


def _record_and_alert(action: str, run: Run, actor: Actor) -> None:
    record(action, run.agent, actor=actor, run=run.id, result=run.result, verdict=run.verdict)
    if run.went_wrong:
        jobs.enqueue(ALERT, run.id)
