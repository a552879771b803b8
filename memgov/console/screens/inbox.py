import re
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from corrections.cards.notifications import drop_outdated
from corrections.queries import visible_cards
from memgov.console.links import go
from memgov.console.pages import Request, page
from memgov.console.screens.corrections import TABS, listed, tabs_for
from memgov.notify.inbox import dismiss, notices_of

PAGE = 50


@require_GET
def show(request: Request) -> HttpResponse:
    tab = request.GET.get("show", "")
    if tab in TABS:
        return page(request, "inbox", "Inbox", tab=tab, tabs=tabs_for(request.actor), **listed(request, tab))
    drop_outdated(request.actor)
    notices = notices_of(request.actor).alias(is_read=Q(read_at__isnull=False)).order_by("is_read", "-created_at")
    shown = Paginator(notices, PAGE).get_page(request.GET.get("page"))
    # A notice holds no memory text, so which card it means is looked up now, with this person's rights.
    ids = [match[1] for notice in shown if (match := re.fullmatch("/admin/cards/(.+)/", notice.path))]
    cards = {card.path: card for card in visible_cards(request.actor).filter(id__in=ids)}
    rows = [(notice, cards.get(notice.path)) for notice in shown]
    context: dict[str, Any] = {
        "page": shown,
        "rows": rows,
        "tabs": tabs_for(request.actor),
        "email_on": settings.MEMGOV_EMAIL_ON,
    }
    return page(request, "inbox", "Inbox", **context)


@require_POST
def mark_read(request: Request, id: UUID | None = None) -> HttpResponse:
    dismiss(id, actor=request.actor)
    back = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(back, {request.get_host()})
    return HttpResponseRedirect(back) if is_ours and request.POST.get("back") else go("inbox")
