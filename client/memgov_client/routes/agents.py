from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from memgov_client.calls import Call, Steps, fetch_all, given
from memgov_client.parsing import parse
from memgov_client.results import Me, Run


def me() -> Steps[Me]:
    """Returns whose token this is, their own scope, and the scopes that they read."""
    return parse(Me, (yield Call("GET", "/me")))


def report_run(
    result: Literal["success", "partial", "failed"],
    *,
    summary: str | None = None,
    coverage: Mapping[str, Literal["full", "partial", "none"]] | None = None,
    verdict: Literal["pass", "fail"] | None = None,
    output: str | None = None,
    at: datetime | None = None,
) -> Steps[Run]:
    body = given(result=result, summary=summary, coverage=coverage, verdict=verdict, output=output, at=at)
    return parse(Run, (yield Call("POST", "/runs", body)))


def list_runs(*, agent: str | None = None) -> Steps[list[Run]]:
    return parse(list[Run], (yield from fetch_all("/runs", agent=agent)))
