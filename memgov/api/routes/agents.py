from typing import Any

from ninja import Query, Router, Status

from memgov.api import shapes
from memgov.api.requests import Request
from memgov.api.routes.paging import Paging
from memgov.core.errors import NotFound
from memgov.core.inputs import Input, Number, parse_id
from memgov.core.pages import page
from memgov.tenancy.actions.agents import Why, save_contract, set_paused
from memgov.tenancy.actions.runs import RunReport, report_run
from memgov.tenancy.contracts import ContractSpec, contract_of, spec_of
from memgov.tenancy.models import Principal, Run
from memgov.tenancy.queries import access_agent, agent_named, runs_seen_by

router = Router(tags=["Agents"])


class ContractEdit(Input):
    version: Number
    contract: ContractSpec


class RunFilter(Paging):
    agent: str | None = None


def _agent(agent: Principal) -> dict[str, Any]:
    contract = contract_of(agent)
    spec = spec_of(contract)
    return {
        "id": agent.id,
        "handle": agent.handle,
        "owner": agent.owner and agent.owner.handle,
        "paused": agent.paused_at is not None,
        "paused_at": agent.paused_at,
        "pause_reason": (agent.paused_at and agent.pause_reason) or None,
        "contract": spec.model_dump(),
        "contract_version": contract.version if contract else 0,
        "contract_empty": spec.empty_terms,
        "report_by": None if agent.paused_at else agent.run_due_at,
    }


def _run(run: Run) -> dict[str, Any]:
    plain = {name: getattr(run, name) for name in ("id", "at", "result", "coverage", "contract")}
    optional = {name: getattr(run, name) or None for name in ("summary", "verdict", "output")}
    return {"agent": run.agent.handle, **plain, **optional}


@router.get("/agents/{handle}", response=shapes.Agent)
def get_agent(request: Request, handle: str) -> dict[str, Any]:
    return _agent(access_agent(handle, actor=request.actor))


@router.put("/agents/{handle}/contract", response=shapes.Agent)
def put_contract(request: Request, handle: str, body: ContractEdit) -> dict[str, Any]:
    """Replaces the whole contract. `version` is the one that it replaces, and 0 for the first."""
    save_contract(agent_named(handle), body.contract, version=body.version, actor=request.actor)
    return _agent(agent_named(handle))


@router.post("/agents/{handle}/pause", response=shapes.Agent)
def pause(request: Request, handle: str, body: Why = Why()) -> dict[str, Any]:
    """Pauses an agent, as its owner or an admin. From its next call, every token of the agent gets 403."""
    return _agent(set_paused(agent_named(handle), True, body, actor=request.actor))


@router.post("/agents/{handle}/resume", response=shapes.Agent)
def resume(request: Request, handle: str, body: Why = Why()) -> dict[str, Any]:
    return _agent(set_paused(agent_named(handle), False, body, actor=request.actor))


@router.post("/runs", response={201: shapes.Run})
def add_run(request: Request, body: RunReport) -> Status[Any]:
    """Reports a run, as the agent that ran. A run that failed, or failed its check, alerts the owner."""
    run, is_masked = report_run(body, actor=request.actor)
    notice = "Secrets, personal numbers or contacts were taken out." if is_masked else None
    return Status(201, _run(run) | {"notice": notice})


@router.get("/runs", response=shapes.Listing[shapes.Run])
def list_runs(request: Request, query: Query[RunFilter]) -> dict[str, Any]:
    """Lists an agent's own runs, those of a person's agents, or for an admin all runs."""
    runs = runs_seen_by(request.actor)
    if query.agent is not None:
        runs = runs.filter(agent=access_agent(query.agent, actor=request.actor))
    found = page(runs, limit=query.limit, cursor=query.cursor)
    return {"items": [_run(each) for each in found.items], "next_cursor": found.next_cursor}


@router.get("/runs/{id}", response=shapes.Run)
def get_run(request: Request, id: str) -> dict[str, Any]:
    run = runs_seen_by(request.actor).filter(id=parse_id(id, "run")).first()
    if run is None:
        raise NotFound("run")
    return _run(run)
