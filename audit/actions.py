import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable
from typing import Any, Protocol
from uuid import UUID

from django.db.models import Model

from audit.models import Event
from audit.names import ACTIONS
from memgov.core.errors import Refusal
from memgov.core.prepared import insert


class Someone(Protocol):
    @property
    def id(self) -> UUID: ...

    @property
    def user_id(self) -> UUID | None: ...


def event(
    action: str, target: Model | None, *, actor: Someone | None, scope_id: UUID | None = None, **details: Any
) -> Event:
    """Builds an unsaved event. The log is never edited, so `details` takes ids, numbers and codes, never text."""
    if action not in ACTIONS:
        raise ValueError(f"Add {action} to audit.names.ACTIONS.")
    return Event(
        action=action,
        actor_id=actor.id if actor else None,
        user_id=actor.user_id if actor else None,
        target_type=target._meta.model_name or "" if target else "",
        target_id=target.pk if target else None,
        scope_id=scope_id,
        details=json.loads(json.dumps(details, default=str)),
    )


def record(action: str, target: Model | None, *, actor: Someone | None, **details: Any) -> None:
    """Writes an audit event. Call it inside the change's transaction, so that the two commit together."""
    insert([event(action, target, actor=actor, **details)])


def record_all(events: Iterable[Event]) -> None:
    insert(list(events))


def record_refusal(refusal: Refusal, *, actor: Someone | None, attempted: str, target_id: UUID | None = None) -> None:
    """Logs that a request was refused. Call it after the refused work has been rolled back."""
    refused = event("request.refused", None, actor=actor, attempted=attempted, code=refusal.code, status=refusal.status)
    refused.target_id = target_id
    refused.save()


def new_salt() -> str:
    return secrets.token_hex(16)


def commitment(salt: str, content: Any) -> str:
    """Returns a keyed hash that ties an event to content. It reveals nothing without the content's stored salt."""
    return hmac.new(salt.encode(), json.dumps(content, sort_keys=True).encode(), hashlib.sha256).hexdigest()
