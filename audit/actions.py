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
    """An unsaved event. `details` takes ids, numbers and codes: the log is never edited, so never pass text."""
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
    """Call it inside the transaction of the change, so that the two commit together."""
    insert([event(action, target, actor=actor, **details)])


def record_all(events: Iterable[Event]) -> None:
    insert(list(events))


def record_refusal(refusal: Refusal, *, actor: Someone | None, attempted: str, target_id: UUID | None = None) -> None:
    """Call it after the refused work has been rolled back."""
    refused = event("request.refused", None, actor=actor, attempted=attempted, code=refusal.code, status=refusal.status)
    refused.target_id = target_id
    refused.save()


def new_salt() -> str:
    return secrets.token_hex(16)


def commitment(salt: str, content: Any) -> str:
    """Ties an event to content. The salt is stored beside the content, so without those this reveals nothing."""
    return hmac.new(salt.encode(), json.dumps(content, sort_keys=True).encode(), hashlib.sha256).hexdigest()
