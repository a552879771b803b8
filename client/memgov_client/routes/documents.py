from collections.abc import Sequence
from datetime import date
from typing import Unpack

from memgov_client.calls import Call, Steps, fetch_all, given, quote_name
from memgov_client.fields import Evidence
from memgov_client.parsing import parse, parse_written
from memgov_client.results import Entry, File, Handoff, Written


def journal(
    text: str,
    *,
    scope: str | None = None,
    tags: Sequence[str] | None = None,
    day: date | None = None,
    corrects: str | None = None,
) -> Steps[Written]:
    """Appends an episode, by default to the caller's own journal."""
    body = given(text=text, scope=scope, tags=tags, day=day, corrects=corrects)
    return parse_written((yield Call("POST", "/journal", body)))


def list_episodes(
    *, scope: str | None = None, since: date | None = None, until: date | None = None, tag: str | None = None
) -> Steps[list[Entry]]:
    """Lists episodes in the order written. Both `since` and `until` are included."""
    return parse(list[Entry], (yield from fetch_all("/journal", scope=scope, since=since, until=until, tag=tag)))


def put_handoff(
    task: str,
    goal: str,
    *,
    done: Sequence[str] = (),
    next: Sequence[str] = (),
    learned: Sequence[str] = (),
    abandoned: Sequence[str] = (),
    scope: str | None = None,
    version: int | None = None,
    **evidence: Unpack[Evidence],
) -> Steps[Written]:
    """Writes a task's handoff. With no `version` it replaces whatever the task has."""
    body = given(goal=goal, done=done, next=next, learned=learned, abandoned=abandoned, scope=scope, version=version)
    return parse_written((yield Call("PUT", f"/handoffs/{quote_name(task)}", {**body, **evidence})))


def get_handoff(task: str, *, scope: str | None = None) -> Steps[Handoff]:
    return parse(Handoff, (yield Call("GET", f"/handoffs/{quote_name(task)}", params={"scope": scope})))


def put_file(
    path: str, text: str, *, scope: str | None = None, version: int | None = None, **evidence: Unpack[Evidence]
) -> Steps[Written]:
    """Replacing a file takes its `version`. To delete one, `forget` its entry."""
    body = given(text=text, scope=scope, version=version)
    return parse_written((yield Call("PUT", f"/files/{quote_name(path)}", {**body, **evidence})))


def get_file(path: str, *, scope: str | None = None) -> Steps[Entry]:
    return parse(Entry, (yield Call("GET", f"/files/{quote_name(path)}", params={"scope": scope})))


def list_files(*, scope: str | None = None, prefix: str | None = None) -> Steps[list[File]]:
    """Lists files, without their text."""
    return parse(list[File], (yield from fetch_all("/files", scope=scope, prefix=prefix)))
