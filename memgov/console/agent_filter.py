"""An agent's page links to the lists of journals, handoffs and sessions, narrowed to that agent."""

from typing import Any

from memgov.console.pages import Request, first_or_not_found
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level
from memgov.store.queries import readable_scopes
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import agents_seen_by


def chosen_agent(request: Request) -> Principal | None:
    handle = request.GET.get("agent")
    return first_or_not_found(agents_seen_by(request.actor).filter(handle=handle), "agent") if handle else None


def written_out_of_sight(request: Request, agent: Principal | None, kind: Kind) -> dict[str, Any]:
    """Counts what the chosen agent, or else the viewer's own agents, wrote in scopes that the viewer does not read."""
    writers = [agent] if agent else request.actor.principal.agents.all()
    unread = Entry.objects.live().filter(kind=kind, writer__in=writers)
    unread = unread.exclude(scope__in=readable_scopes(request.actor))
    personal = unread.filter(scope__level=Level.USER).count()
    return {"agent": agent, "in_own_memory": personal, "elsewhere": unread.count() - personal}
