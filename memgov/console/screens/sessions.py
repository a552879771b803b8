from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from corrections.queries import visible_cards
from memgov.console.agent_filter import chosen_agent
from memgov.console.links import go
from memgov.console.pages import Request, first_or_not_found, page
from memgov.store.sessions.access import overseen_by, shows_state
from memgov.store.sessions.life import stop_session
from memgov.store.sessions.state import TRACE_KEPT, worth_promoting

PAGE = 50


@require_GET
def show_list(request: Request) -> HttpResponse:
    is_open = Q(ended_at=None, expires_at__gt=timezone.now())
    sessions = overseen_by(request.actor).alias(is_open=is_open).annotate(values=Count("state"))
    if agent := chosen_agent(request):
        sessions = sessions.filter(agent=agent)
    shown = Paginator(sessions.order_by("-is_open", "-created_at"), PAGE).get_page(request.GET.get("page"))
    return page(request, "sessions", "Sessions", page=shown, agent=agent)


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    session = first_or_not_found(overseen_by(request.actor).filter(id=id), "session")
    shows = session.status != "ended" and shows_state(session, actor=request.actor)
    values = list(session.state.order_by("key")) if shows else []
    return page(
        request,
        "session",
        f"A session of {session.agent}",
        session=session,
        shows=shows,
        values=values,
        recurring=worth_promoting(session, values),
        trace=session.trace.order_by("-created_at") if shows else [],
        trace_kept=TRACE_KEPT,
        cards=visible_cards(request.actor).filter(Q(sessions__contains=[id]) | Q(id=session.waits_for)),
    )


@require_POST
def stop(request: Request, id: UUID) -> HttpResponse:
    stop_session(id, actor=request.actor)
    messages.success(request, "The session has ended, and its state is deleted.")
    return go("sessions")
