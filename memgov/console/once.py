"""Gives a form its effect once, however often a double click or a reload sends it."""

import json
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgov.console.links import url
from memgov.console.pages import Request, is_htmx
from memgov.core.models import SentForm

KEPT_FOR = timedelta(days=1)  # longer than a browser's session
SAVED_COOKIE = "saved"  # tells drafts.js that it can drop its copy of the form
SHOWN_ONCE = ("new_token", "new_link", "codes")  # a page that has one of these is the form's result


def once(request: Request, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Each drawing of a page has its own masked CSRF token, so the same fields can be sent again from a new one.

    The row is written in the form's own transaction, so a repeat sent at the same moment waits on the unique index.
    """
    if "csrfmiddlewaretoken" not in request.POST or is_htmx(request):  # htmx drops a repeat itself
        return respond()
    files = [(each.name, each.size) for _, chosen in request.FILES.lists() for each in chosen]
    whole = json.dumps([str(request.actor.id), request.get_full_path(), list(request.POST.lists()), files])
    sent, is_first = SentForm.objects.get_or_create(key=salted_hmac("form", whole, algorithm="sha256").hexdigest())
    came_from = urlsplit(request.headers.get("Referer", ""))
    if is_first:
        response = respond()
        is_result = any((getattr(response, "context_data", None) or {}).get(name) for name in SHOWN_ONCE)
        if getattr(request, "is_refused", False) or not (is_result or "Location" in response):
            sent.delete()
            return response
        sent.led_to = urlsplit(response.get("Location", "")).path
        sent.save()
    else:
        again = "That was already done, so it was not done again."
        messages.info(request, again if sent.led_to else f"{again} A token, link or code is shown only once.")
        is_back = sent.led_to in ("", came_from.path) and came_from.path.startswith(url("index"))
        is_back = is_back and (bool(sent.led_to) or came_from.path != request.path)
        back = came_from._replace(scheme="", netloc="").geturl()
        response = HttpResponseRedirect(back if is_back else sent.led_to or url("index"))
    response.set_cookie(SAVED_COOKIE, "1", max_age=60, secure=request.is_secure(), samesite="Strict")
    return response


def forget_sent_forms() -> None:
    SentForm.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
