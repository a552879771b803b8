"""The menu: grouped by job, with only what this person can use."""

from typing import Any

from corrections.cards.queue import count_waiting
from corrections.upkeep.progress import due
from memgov.console.links import url
from memgov.console.pages import Request
from memgov.notify.inbox import unread
from memgov.store.models import GOVERNED, Level, Scope
from memgov.store.queries import ids_of, readable_scopes, scopes_owned_by
from memgov.store.setup import ontology
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Role
from memgov.tenancy.models.principal import Delegation


def _jobs(actor: Actor) -> dict[str, list[tuple[str, str, str, bool]]]:
    """Each page's title, icon and route, and whether it can hold anything for this person."""
    levels = set(Scope.objects.filter(id__in=ids_of(readable_scopes, actor)).values_list("level", flat=True))
    reads_governed, audits = not levels.isdisjoint(GOVERNED), actor.has_role(Role.AUDITOR)
    owns_agent = actor.principal.agents.exists()
    has_agent = owns_agent or Delegation.objects.filter(person=actor.id).exists()
    shares = reads_governed or has_agent or Level.BOARD in levels  # some memory, with an agent
    return {
        "Decide on changes": [
            ("Waiting for me", "inbox", "index", True),
            ("Inbox", "notifications", "inbox", True),
            ("All cards", "style", "corrections_card_changelist", shares or actor.is_admin),
            ("Golden sets", "checklist", "golden_sets", reads_governed),
            ("Dashboard", "monitoring", "dashboard", reads_governed or actor.oversees),
        ],
        "Look after memory": [
            ("My memory", "psychology", "memory", True),
            ("Reviews", "event_repeat", "reviews", bool(levels) or actor.is_admin),
            ("Files", "description", "files", True),
            ("Import and export", "sync_alt", "import", True),
            ("Graph", "hub", "graph", shares and bool(ontology().relations)),
        ],
        "Trace an answer": [
            ("What would the agent get?", "manage_search", "recall", shares),
            ("Entries", "notes", "store_entry_changelist", shares),
            ("Receipts", "receipt_long", "corrections_receipt_changelist", shares or actor.oversees),
        ],
        "Follow agents": [
            ("Agents", "smart_toy", "agents", owns_agent or actor.is_admin),
            ("Session start", "wb_twilight", "context", shares),
            ("Sessions", "timer", "sessions", has_agent or actor.is_admin),
            ("Journal", "menu_book", "journal", has_agent),
            ("Handoffs", "move_down", "handoffs", has_agent or Level.BOARD in levels),
            ("Boards", "dashboard", "boards", Level.BOARD in levels or actor.is_admin),
        ],
        "Answer privacy requests": [
            ("Subjects", "badge", "subjects", actor.is_compliance),
            ("Erasures", "delete_forever", "erasures", actor.is_compliance),
        ],
        "Check the record": [
            ("Audit log", "history", "audit_event_changelist", True),
            ("Inspection", "policy", "inspection", audits),
            ("Erasures", "delete_forever", "erasures", audits and not actor.is_compliance),
            ("What can leave", "output", "outbound", actor.oversees),
        ],
        "Set up": [
            ("People and agents", "group", "tenancy_principal_changelist", actor.is_admin),
            ("Scopes", "rule", "store_scope_changelist", actor.is_admin),
            ("Webhooks", "webhook", "webhooks", actor.is_admin),
            ("Jobs", "manufacturing", "core_job_changelist", actor.is_admin),
        ],
    }


def sidebar(request: Request) -> list[dict[str, Any]]:
    actor = request.actor
    counts = {
        "index": count_waiting(actor),
        "inbox": unread(actor).count(),
        "reviews": due(scopes_owned_by(actor)).count(),
    }

    def item(title: str, icon: str, route: str) -> dict[str, Any]:
        link = url(route)
        active = request.path == link if route == "index" else request.path.startswith(link)
        return {"title": title, "icon": icon, "link": link, "active": active, "badge": counts.get(route)}

    shown = {job: [item(*page[:3]) for page in pages if page[3]] for job, pages in _jobs(actor).items()}
    return [{"title": job, "items": items} for job, items in shown.items() if items]
