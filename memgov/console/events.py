"""These functions put an event of the audit log into words."""

from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery, UUIDField
from django.db.models.functions import Coalesce

from audit.models import Event
from audit.names import ACTIONS
from memgov.gateway.activity import events_seen_by
from memgov.privacy.queries import erasures_seen_by
from memgov.store.models import Subject
from memgov.tenancy.actor import Actor

_DETAILS_SHOWN = (
    *("attempted", "code", "version", "revision", "state", "verdict", "method", "mode", "roles", "changed", "verb"),
    *("result", "events", "since", "until", "made_at", "capabilities", "purposes", "host", "purpose", "basis", "of"),
    *("number", "passages", "findings"),
)


_ACCESS_FIELDS = ("readers", "approvers", "quorum", "self_approval", "writer", "rollback_owner")


def with_whom_they_concern(actor: Actor) -> QuerySet[Event]:
    """Returns the actor's events, each with the id of its subject, or the handle of the person whom it erased."""
    erasure = erasures_seen_by(actor).filter(id=OuterRef("target_id"))
    subject = Subject.objects.filter(id=OuterRef("target_id"))
    return events_seen_by(actor).annotate(
        subject=Coalesce(Subquery(subject.values("id")), Subquery(erasure.values("subject")), output_field=UUIDField()),
        erased=Subquery(erasure.values("principal__handle")),
    )


def who(event: Any) -> str:
    nobody = "memgov" if event.action.startswith("log.") else "Nobody signed in"
    return f"{event.actor} for {event.user}" if event.user else event.actor or nobody


def what(event: Any, ref: str | None = None) -> str:
    """A subject is called by the start of their id, unless the reader may know their reference and it is given."""
    words = ACTIONS.get(event.action, event.action)
    if event.action == "agent.tool_called":
        approval = f", and says that {event.principal} approved" if event.principal else ""
        return f"{words}: {event.details['tool']} ({event.details['status']}){approval}"
    whom = f"subject {ref or str(event.subject)[:8]}" if event.subject else event.principal or event.erased
    if whom and words.endswith("a subject"):
        return words.removesuffix("a subject") + whom
    return f"{words}: {whom}" if whom else words


def _as_words(value: Any, name: str = "") -> str:
    if value in (None, "", {}):
        return "any" if name == "outbound_hosts" else "the default"
    if isinstance(value, dict):
        return "(" + ", ".join(f"{key} {_as_words(each)}" for key, each in value.items()) + ")"
    if isinstance(value, bool):
        return "on" if value else "off"
    return ", ".join(map(str, value)) or "none" if isinstance(value, list) else str(value)


def details(event: Any) -> str:
    held = event.details
    parts = [(name, _as_words(held[name])) for name in _DETAILS_SHOWN if held.get(name)]
    if "roles" in held.get("changed", ()) and not held.get("roles"):
        parts.append(("roles", "none"))
    for how in ("added", "removed") if event.action == "principal.changed" else ():
        parts += [(f"{name} {how}", _as_words(names)) for name, names in held.get(how, {}).items()]
    parts += [(name, str(number)) for name, number in held.get("counts", {}).items() if number]
    if event.action.startswith("principal."):
        listed = [*event.listed, *["external people"] * held.get("acts_for_anyone", False)]
        parts += [(name, _as_words(listed)) for name in ("members", "acts_for") if name in held]
    parts += [(name, _as_words(value)) for name, value in held.get("policy", {}).items() if name in _ACCESS_FIELDS]
    for name, value in held.get("after", {}).items():
        parts.append((name, f"from {_as_words(held['before'].get(name), name)} to {_as_words(value, name)}"))
    text = "; ".join(f"{name}: {words}" for name, words in parts)
    return text.replace("<uuid:id>", "…").replace("<id>", "…").replace("_", " ")
