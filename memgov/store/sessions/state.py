import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pydantic import StrictBool

from memgov.core.errors import Invalid, NotFound, TooLarge
from memgov.core.inputs import Input, parse
from memgov.store.content import Key
from memgov.store.models import Session, Sighting, Trace, Value
from memgov.store.screening import screened
from memgov.store.sessions.access import ANY, Binding, access_session
from memgov.store.sessions.life import require_running
from memgov.tenancy.actor import Actor

MAX_KEYS = 1000
TRACE_KEPT, PREVIEW_CHARS = 100, 200
WORTH_PROMOTING = 3  # sessions in which a value must recur
SHORTEST_WORTH_KEEPING = 8  # characters of JSON: `true` and `"done"` recur without meaning anything


class Setting(Input):
    value: Any
    pinned: StrictBool | None = None  # left out, a pin stays as it was


class _Screened(Input):
    key: Key
    data: Any = None


@dataclass(frozen=True)
class Stored:
    value: Value
    rotated: list[str]
    redacted: bool
    worth_promoting: bool


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@transaction.atomic
def set_value(session_id: str, key: str, setting: Setting, binding: Binding = ANY, *, actor: Actor) -> Stored:
    access_session(session_id, binding, actor=actor)
    limit, sent = settings.MEMGOV_MAX_SESSION_BYTES, _json(setting.value)
    if len(key.encode()) + len(sent.encode()) > limit:
        raise TooLarge("session_full", f"A session holds {limit:,} bytes, and this value alone has more.")
    text = _json(_screened(key, setting.value))

    session = access_session(session_id, binding, locked=True, actor=actor)
    require_running(session)
    pin = {} if setting.pinned is None else {"pinned": setting.pinned}
    fields = {"json": text, "size": len(key.encode()) + len(text.encode()), "updated_at": timezone.now(), **pin}
    value, _ = Value.objects.update_or_create(session=session, key=key, defaults=fields)
    rotated = _make_room(session, value)
    _trace(session, [("set", key, text), *(("rotated", each, "") for each in rotated)])
    return Stored(value, rotated, text != sent, _record_sighting(session, value))


def _screened(key: str, value: Any) -> Any:
    """Scans a value together with its key, since the key is what makes a short word a password."""
    try:
        return screened(parse(_Screened, {"key": key, "data": {key: value}}), None).data[key]
    except Invalid as refusal:
        errors = refusal.extra["errors"]
        problems = [("key" if each["field"] == "key" else "value", each["message"]) for each in errors]
        raise Invalid.fields(problems, refusal.code) from None


def _make_room(session: Session, newest: Value) -> list[str]:
    """Drops unpinned values, oldest write first, until the session fits its limits. Returns their keys."""
    held = list(session.state.order_by("updated_at").values_list("key", "size", "pinned"))
    excess, extra = sum(size for _, size, _ in held) - settings.MEMGOV_MAX_SESSION_BYTES, len(held) - MAX_KEYS
    rotated = []
    for key, size, pinned in held:
        if (excess > 0 or extra > 0) and not pinned and key != newest.key:
            rotated.append(key)
            excess, extra = excess - size, extra - 1
    if excess > 0 or extra > 0:
        raise TooLarge("session_full", "The session's pinned values leave no room for this. Unpin or remove one.")
    if rotated:
        session.state.filter(key__in=rotated).delete()
    return rotated


@transaction.atomic
def remove_value(session_id: str, key: str, binding: Binding = ANY, *, actor: Actor) -> Session:
    session = access_session(session_id, binding, locked=True, actor=actor)
    require_running(session)
    value_at(session, key).delete()
    _trace(session, [("removed", key, "")])
    return session


def value_at(session: Session, key: str) -> Value:
    value = session.state.filter(key=key).first()
    if value is None:
        raise NotFound("key in that session")
    return value


def _trace(session: Session, changes: list[tuple[str, str, str]]) -> None:
    now = timezone.now()
    Trace.objects.bulk_create(
        Trace(
            session=session,
            change=change,
            key=key,
            preview=text[:PREVIEW_CHARS],
            created_at=now + timedelta(microseconds=n),
        )
        for n, (change, key, text) in enumerate(changes)
    )
    Trace.objects.filter(id__in=session.trace.order_by("-created_at").values("id")[TRACE_KEPT:]).delete()


def _digest(session: Session, value: Value) -> str:
    named = [str(session.agent_id), str(session.user_id), value.key, json.loads(value.json)]
    return salted_hmac("sighting", json.dumps(named, sort_keys=True), algorithm="sha256").hexdigest()


def _record_sighting(session: Session, value: Value) -> bool:
    if session.subject_id or len(value.json) < SHORTEST_WORTH_KEEPING:
        return False
    now = timezone.now()
    seen, _ = Sighting.objects.select_for_update().get_or_create(
        digest=_digest(session, value), defaults={"seen_at": now}
    )
    if session.id not in seen.sessions:
        seen.sessions, seen.seen_at = [*seen.sessions, session.id][-WORTH_PROMOTING:], now
        seen.save()
    return len(seen.sessions) == WORTH_PROMOTING and not seen.promoted


def worth_promoting(session: Session, values: list[Value]) -> list[str]:
    """Returns the keys whose values this agent has derived, for this user, in session after session."""
    keys = {_digest(session, value): value.key for value in values}
    often = Sighting.objects.filter(digest__in=keys, sessions__len=WORTH_PROMOTING, promoted=False)
    return sorted(keys[digest] for digest in often.values_list("digest", flat=True))


def note_promoted(session: Session, value: Value) -> None:
    fields = {"promoted": True, "seen_at": timezone.now()}
    Sighting.objects.update_or_create(digest=_digest(session, value), defaults=fields)
