from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from corrections import queries
from memgov.console.links import go
from memgov.console.pages import Request, page
from memgov.notify.actions import dismiss
from memgov.store.queries import scopes_approved_by

PAGE = 100
ASIDE = 20


def waiting(request: Request) -> HttpResponse:
    actor = request.actor
    mine, blocked = queries.waiting_for(actor), queries.blocked_for(actor)
    proposed = queries.undecided_from(actor).exclude(id__in=mine.values("id")).exclude(id__in=blocked.values("id"))
    context: dict[str, Any] = {
        "waiting": Paginator(mine.order_by("created_at"), PAGE).get_page(request.GET.get("page")),
        "blocked": Paginator(blocked.order_by("-updated_at"), ASIDE).page(1),
        "proposed": Paginator(proposed.order_by("-created_at"), ASIDE).page(1),
        "is_approver": scopes_approved_by(actor).filter(holder=None).exists(),
    }
    return page(request, "waiting", "Waiting for me", **context)


@require_POST
def dismiss_notice(request: Request, id: UUID) -> HttpResponse:
    dismiss(id, actor=request.actor)
    return go("index")
