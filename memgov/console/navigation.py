from typing import Any

from corrections.queries import waiting_for
from memgov.console.links import url
from memgov.console.pages import Request


def sidebar(request: Request) -> list[dict[str, Any]]:
    """Grouped by job, with only what this person can use."""
    actor = request.actor
    groups = {
        "Review": [
            ("Waiting for me", "inbox", url("index")),
            ("All cards", "style", url("corrections_card_changelist")),
        ],
        "Memory": [
            ("Entries", "notes", url("store_entry_changelist")),
            ("What would the agent get?", "manage_search", url("recall")),
        ],
        "Record": [
            ("Receipts", "receipt_long", url("corrections_receipt_changelist")),
            ("Audit log", "history", url("audit_event_changelist")),
        ],
    }
    if actor.is_admin:
        groups["Manage"] = [
            ("People and agents", "group", url("tenancy_principal_changelist")),
            ("Scopes", "rule", url("store_scope_changelist")),
            ("Jobs", "manufacturing", url("core_job_changelist")),
        ]

    def item(title: str, icon: str, link: str) -> dict[str, Any]:
        if link == url("index"):
            marks = {"active": request.path == link, "badge": waiting_for(actor).count(), "badge_variant": "primary"}
        else:
            marks = {"active": request.path.startswith(link)}
        return {"title": title, "icon": icon, "link": link, **marks}

    return [{"title": title, "items": [item(*each) for each in items]} for title, items in groups.items()]
