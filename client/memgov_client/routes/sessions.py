from collections.abc import Sequence
from typing import Any, Unpack

from memgov_client.calls import Call, Steps, given, quote_id, quote_name
from memgov_client.fields import Evidence
from memgov_client.parsing import parse, parse_written
from memgov_client.results import Session, SessionState, Stored, Written


def _path(id: str) -> str:
    return f"/sessions/{quote_id(id)}"


def start_session(use_case: str, *, ttl_seconds: int | None = None, subject: str | None = None) -> Steps[Session]:
    body = given(use_case=use_case, ttl_seconds=ttl_seconds, subject=subject)
    return parse(Session, (yield Call("POST", "/sessions", body)))


def get_session(id: str) -> Steps[SessionState]:
    return parse(SessionState, (yield Call("GET", _path(id))))


def set_state(id: str, key: str, value: Any, *, pinned: bool | None = None) -> Steps[Stored]:
    """Sets a value in the session. The result's `rotated` names the keys that were dropped to make room."""
    body = {"value": value, **given(pinned=pinned)}
    return parse(Stored, (yield Call("PUT", f"{_path(id)}/state/{quote_name(key)}", body)))


def remove_state(id: str, key: str) -> Steps[Session]:
    return parse(Session, (yield Call("DELETE", f"{_path(id)}/state/{quote_name(key)}")))


def promote_state(
    id: str,
    state_key: str,
    *,
    scope: str | None = None,
    text: str | None = None,
    kind: str | None = None,
    key: str | None = None,
    purpose: str | None = None,
    **evidence: Unpack[Evidence],
) -> Steps[Written]:
    """Writes the value at `state_key` as an entry, which outlives the session."""
    body = {"from": state_key, **given(scope=scope, text=text, kind=kind, key=key, purpose=purpose), **evidence}
    return parse_written((yield Call("POST", f"{_path(id)}/promote", body)))


def extend_session(id: str, *, ttl_seconds: int | None = None) -> Steps[Session]:
    return parse(Session, (yield Call("POST", f"{_path(id)}/extend", given(ttl_seconds=ttl_seconds))))


def suspend_session(id: str, *, card: str | None = None) -> Steps[Session]:
    return parse(Session, (yield Call("POST", f"{_path(id)}/suspend", given(card=card))))


def resume_session(id: str) -> Steps[Session]:
    return parse(Session, (yield Call("POST", f"{_path(id)}/resume")))


def close_session(
    id: str,
    *,
    summary: str | None = None,
    tags: Sequence[str] | None = None,
    scope: str | None = None,
    purpose: str | None = None,
) -> Steps[Written | None]:
    """Ends it. A summary is written as an episode, and that write is returned."""
    reply = yield Call("POST", f"{_path(id)}/close", given(summary=summary, tags=tags, scope=scope, purpose=purpose))
    return parse_written(reply["summary"]) if reply.get("summary") else None
