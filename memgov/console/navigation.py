from typing import Any

from corrections.queries import waiting_for
from corrections.upkeep.progress import due
from memgov.console.links import url
from memgov.console.pages import Request
from memgov.notify.inbox import unread
from memgov.store.queries import scopes_owned_by
from memgov.tenancy.models import Role


def sidebar(request: Request) -> list[dict[str, Any]]:
    """Grouped by job, with only what this person can use."""
    actor = request.actor
    groups = {
        "Review": [
            ("Waiting for me", "inbox", url("index")),
            ("Inbox", "notifications", url("inbox")),
            ("All cards", "style", url("corrections_card_changelist")),
            ("Dashboard", "monitoring", url("dashboard")),
        ],
        "Memory": [
            ("My memory", "psychology", url("memory")),
            ("Reviews", "event_repeat", url("reviews")),
            ("Entries", "notes", url("store_entry_changelist")),
            ("Files", "description", url("files")),
            ("Graph", "hub", url("graph")),
            ("Import and export", "sync_alt", url("import")),
            ("Golden sets", "checklist", url("golden_sets")),
        ],
        "Agents at work": [
            ("What would the agent get?", "manage_search", url("recall")),
            ("Session start", "wb_twilight", url("context")),
            ("Sessions", "timer", url("sessions")),
            ("Journal", "menu_book", url("journal")),
            ("Handoffs", "move_down", url("handoffs")),
            ("Boards", "dashboard", url("boards")),
        ],
        "Record": [
            ("Receipts", "receipt_long", url("corrections_receipt_changelist")),
            ("Audit log", "history", url("audit_event_changelist")),
        ],
    }
    erasures = ("Erasures", "delete_forever", url("erasures"))
    if actor.is_compliance:
        groups["Privacy"] = [("Subjects", "badge", url("subjects")), erasures]
    elif actor.has_role(Role.AUDITOR):
        groups["Record"].append(erasures)
    if actor.has_role(Role.AUDITOR):
        groups["Record"].append(("Inspection", "policy", url("inspection")))
    if actor.oversees:
        groups["Record"].append(("What can leave", "output", url("outbound")))
    agents = ("Agents", "smart_toy", url("agents"))
    if actor.is_admin:
        groups["Manage"] = [
            agents,
            ("People and agents", "group", url("tenancy_principal_changelist")),
            ("Scopes", "rule", url("store_scope_changelist")),
            ("Webhooks", "webhook", url("webhooks")),
            ("Jobs", "manufacturing", url("core_job_changelist")),
        ]
    elif actor.principal.agents.exists():
        groups["Manage"] = [agents]

    counts = {
        url("index"): waiting_for(actor).count(),
        url("inbox"): unread(actor).count(),
        url("reviews"): due(scopes_owned_by(actor)).count(),
    }

    def item(title: str, icon: str, link: str) -> dict[str, Any]:
        active = request.path == link if link == url("index") else request.path.startswith(link)
        return {
            "title": title,
            "icon": icon,
            "link": link,
            "active": active,
            "badge": counts.get(link),
        }

    return [{"title": title, "items": [item(*each) for each in items]} for title, items in groups.items()]
