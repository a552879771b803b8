"""The sidebar shows a person the few pages that their role uses, and folds the rest into groups."""

from typing import Any, NamedTuple

from corrections.cards.queue import count_waiting
from corrections.queries.sources import readable_sources
from corrections.upkeep.progress import due
from memgov.console.links import url
from memgov.console.pages import Request
from memgov.notify.inbox import unread
from memgov.store.models import GOVERNED, Level, Scope
from memgov.store.queries import ids_of, readable_scopes, scopes_approved_by, scopes_owned_by
from memgov.store.setup import ontology
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Role
from memgov.tenancy.models.principal import Delegation


class MenuItem(NamedTuple):
    title: str
    icon: str
    route: str
    is_offered: bool = True  # the page can hold something for this person
    first: bool = False  # it is shown above the groups, and not inside its own


def _items_by_group(actor: Actor) -> dict[str, list[MenuItem]]:
    levels = set(Scope.objects.filter(id__in=ids_of(readable_scopes, actor)).values_list("level", flat=True))
    reads_governed, owns_agent = not levels.isdisjoint(GOVERNED), actor.principal.agents.exists()
    has_agent = owns_agent or Delegation.objects.filter(person__in=actor.identities).exists()
    shares_memory = reads_governed or has_agent or Level.BOARD in levels
    admin, compliance, auditor = actor.is_admin, actor.is_compliance, actor.has_role(Role.AUDITOR)
    # One job picks a person's first items, so that several roles do not add up to more than seven.
    inspects = compliance or auditor
    approves = scopes_approved_by(actor).filter(holder=None).exists()
    sets_up = admin and not inspects and not approves
    reviewer = not (inspects or sets_up)
    has_sources = approves or admin or readable_sources(actor).exists()
    return {
        "Changes to memory": [
            MenuItem("Waiting for me", "inbox", "index", first=True),
            MenuItem("Inbox", "notifications", "inbox", first=True),
            MenuItem("All cards", "style", "corrections_card_changelist", shares_memory or admin, first=reviewer),
            MenuItem("Sources", "library_books", "sources", has_sources, first=not inspects),
            MenuItem("Receipts", "receipt_long", "corrections_receipt_changelist", shares_memory or actor.oversees),
            MenuItem("Golden sets", "checklist", "golden_sets", reads_governed),
            MenuItem("Dashboard", "monitoring", "dashboard", reads_governed or actor.oversees),
        ],
        "Stored memory": [
            MenuItem("My memory", "psychology", "memory", first=True),
            MenuItem("Reviews", "event_repeat", "reviews", bool(levels) or admin, first=reviewer),
            MenuItem("Entries", "notes", "store_entry_changelist", shares_memory),
            MenuItem("Files", "description", "files"),
            MenuItem("Graph", "hub", "graph", shares_memory and bool(ontology().relations)),
            MenuItem("Import and export", "sync_alt", "import"),
        ],
        "Agents at work": [
            MenuItem("What would the agent get?", "manage_search", "recall", shares_memory or admin, first=reviewer),
            MenuItem("Agents", "smart_toy", "agents", owns_agent or admin, first=sets_up),
            MenuItem("Sessions", "timer", "sessions", has_agent or admin),
            MenuItem("Journal", "menu_book", "journal", has_agent),
            MenuItem("Handoffs", "move_down", "handoffs", has_agent or Level.BOARD in levels),
            MenuItem("Boards", "dashboard", "boards", Level.BOARD in levels or owns_agent or admin),
        ],
        "Privacy and audit": [
            MenuItem("Subjects", "badge", "subjects", compliance, first=True),
            MenuItem("Erasures", "delete_forever", "erasures", inspects, first=True),
            MenuItem("Audit log", "history", "audit_event_changelist", first=inspects),
            MenuItem("Inspection", "policy", "inspection", auditor, first=True),
            MenuItem("What can leave", "output", "outbound", actor.oversees),
        ],
        "Administration": [
            MenuItem("People and agents", "group", "tenancy_principal_changelist", admin, first=sets_up),
            MenuItem("Scopes", "rule", "store_scope_changelist", admin, first=sets_up),
            MenuItem("Webhooks", "webhook", "webhooks", admin),
            MenuItem("Jobs", "manufacturing", "core_job_changelist", admin),
        ],
    }


def build_sidebar(request: Request) -> list[dict[str, Any]]:
    """The first section has no title and is always in view. Each of the others is a group that opens on demand."""
    actor, reviews_due = request.actor, due(scopes_owned_by(request.actor)).count()
    counts = {"index": count_waiting(actor), "inbox": unread(actor).count(), "reviews": reviews_due}
    sections: dict[str, list[dict[str, Any]]] = {"": []}
    for group, items in _items_by_group(actor).items():
        for item in (each for each in items if each.is_offered):
            link = url(item.route)
            active = request.path == link if item.route == "index" else request.path.startswith(link)
            shown = item._asdict() | {"link": link, "active": active, "badge": counts.get(item.route, 0)}
            sections.setdefault("" if item.first else group, []).append(shown)
    return [
        {"title": title, "items": items, **{name: sum(item[name] for item in items) for name in ("active", "badge")}}
        for title, items in sections.items()
    ]
