"""These functions put an event of the audit log into words."""

from typing import Any

from audit.names import ACTIONS

_DETAILS_SHOWN = (
    *("attempted", "code", "version", "revision", "state", "verdict", "method", "mode", "roles", "changed", "verb"),
    *("result", "events", "since", "until", "made_at", "capabilities", "purposes", "host", "purpose", "basis", "of"),
    *("number", "passages", "findings"),
)


_ACCESS_FIELDS = ("readers", "approvers", "quorum", "self_approval", "writer", "rollback_owner")


def who(event: Any) -> str:
    nobody = "memgov" if event.action.startswith("log.") else "Nobody signed in"
    return f"{event.actor} for {event.user}" if event.user else event.actor or nobody


def what(event: Any) -> str:
    words = ACTIONS.get(event.action, event.action)
    if event.action == "agent.tool_called":
        approval = f", and says that {event.principal} approved" if event.principal else ""
        return f"{words}: {event.details['tool']} ({event.details['status']}){approval}"
    return f"{words}: {event.principal}" if event.principal else words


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
    parts += [(name, str(number)) for name, number in held.get("counts", {}).items() if number]
    if event.action.startswith("principal."):
        listed = [*event.listed, *["external people"] * held.get("acts_for_anyone", False)]
        parts += [(name, _as_words(listed)) for name in ("members", "acts_for") if name in held]
    parts += [(name, _as_words(value)) for name, value in held.get("policy", {}).items() if name in _ACCESS_FIELDS]
    for name, value in held.get("after", {}).items():
        parts.append((name, f"from {_as_words(held['before'][name], name)} to {_as_words(value, name)}"))
    text = "; ".join(f"{name}: {words}" for name, words in parts)
    return text.replace("<uuid:id>", "…").replace("<id>", "…").replace("_", " ")
