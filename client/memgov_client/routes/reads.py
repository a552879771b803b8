from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from memgov_client.calls import Call, Steps, given
from memgov_client.parsing import parse
from memgov_client.results import Context, Recalled


def context(
    query: str | None = None,
    *,
    budget_tokens: int | None = None,
    session: str | None = None,
    task: str | None = None,
    scopes: Sequence[str] | None = None,
    subject: str | None = None,
    purpose: str | None = None,
    rerank: bool | None = None,
    where: Mapping[str, str] | None = None,
) -> Steps[Context]:
    """Returns one text to start a session from."""
    body = given(query=query, budget_tokens=budget_tokens, session=session, task=task, scopes=scopes)
    body |= given(subject=subject, purpose=purpose, rerank=rerank, where=where)
    return parse(Context, (yield Call("POST", "/context", body)))


def recall(
    query: str,
    *,
    scopes: Sequence[str] | None = None,
    limit: int | None = None,
    min_score: float | None = None,
    kinds: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    filter: Mapping[str, Any] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    as_of: datetime | None = None,
    subject: str | None = None,
    purpose: str | None = None,
    rerank: bool | None = None,
    where: Mapping[str, str] | None = None,
) -> Steps[Recalled]:
    """Returns the entries that best answer a query, by default from every scope that the caller reads."""
    body = given(query=query, scopes=scopes, limit=limit, min_score=min_score, kinds=kinds, tags=tags, filter=filter)
    body |= given(since=since, until=until, as_of=as_of, subject=subject, purpose=purpose, rerank=rerank, where=where)
    return parse(Recalled, (yield Call("POST", "/recall", body)))
