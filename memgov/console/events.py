"""An event of the log, in words."""

from typing import Any

from audit.models import Event
from audit.names import ACTIONS

_SHOWN = (
    *("attempted", "code", "version", "revision", "state", "verdict", "method", "mode", "roles", "changed", "verb"),
    *("result", "events", "since", "until"),
)


_OF_ACCESS = ("readers", "approvers", "quorum", "self_approval", "writer", "rollback_owner")


def who(event: Any) -> str:
    nobody = "memgov" if event.action.startswith("log.") else "Nobody signed in"
    return f"{event.actor} for {event.user}" if event.user else event.actor or nobody


def what(event: Any) -> str:
    words = ACTIONS.get(event.action, event.action)
    if event.action == "agent.tool_called":
        approval = f", and says that {event.principal} approved" if event.principal else ""
        return f"{words}: {event.details['tool']} ({event.details['status']}){approval}"
    return f"{words}: {event.principal}" if event.principal else words


def _words(value: Any) -> str:
    return ", ".join(map(str, value)) or "none" if isinstance(value, list) else str(value)


def details(event: Event) -> str:
    held = event.details
    parts = [f"{name}: {_words(held[name])}" for name in _SHOWN if held.get(name)]
    parts += [f"{name}: {_words(value)}" for name, value in held.get("policy", {}).items() if name in _OF_ACCESS]
    for name, value in held.get("after", {}).items():
        parts.append(f"{name}: from {_words(held['before'][name])} to {_words(value)}")
    return "; ".join(parts).replace("<uuid:id>", "…").replace("<id>", "…").replace("_", " ")
