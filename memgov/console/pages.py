"""What every screen shares: its actor, its page, and how it meets a refusal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.template.response import TemplateResponse

from audit.actions import record_refusal
from corrections.actions.write import Written
from corrections.models import Card
from corrections.queries import visible_cards
from memgov.console.forms.base import as_typed
from memgov.console.links import go
from memgov.console.wording import field_in_words, with_links
from memgov.core.errors import Invalid, Refusal
from memgov.core.inputs import Input, Time, parse, path, unstorable
from memgov.core.scanning import masked
from memgov.core.scanning.inputs import REFUSED
from memgov.tenancy.actor import Actor


class Request(HttpRequest):
    actor: Actor


def page(request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, f"console/{template}.html", {"title": title, **context}, status=status)


def fragment(request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
    """Part of a page, for htmx to put in place."""
    return TemplateResponse(request, f"console/{template}.html", {"is_fragment": True, **context})


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def posted(request: Request, *names: str) -> dict[str, str]:
    """The fields of a small form, for `parse` to check."""
    fields = {name: as_typed(request.POST.get(name, "")) for name in names}
    for at, message in unstorable(fields):
        raise Invalid.field(path(at), message)
    return fields


def number(request: Request, name: str) -> int:
    value = request.POST.get(name, "")
    if not re.fullmatch("[0-9]{1,9}", value):
        raise Invalid.field(name, "Must be a number. Reload the page and try again.")
    return int(value)


class _Seen(Input):
    seen_at: Time


def seen_at(request: Request) -> datetime:
    """When the page that was posted was drawn."""
    return parse(_Seen, posted(request, "seen_at")).seen_at


def go_after_write(request: Request, written: Written, back: str) -> HttpResponse:
    if written.notice or written.entry:
        messages.success(request, written.notice or "Saved.")
    return go_to_card(request, written.card) if written.card else HttpResponseRedirect(back)


def go_to_card(request: Request, card: Card) -> HttpResponse:
    """Or to the queue, if the card is not, or no longer, this person's to see."""
    return go("card", card.id) if visible_cards(request.actor).filter(id=card.id).exists() else go("index")


def audit_refusal(request: Request, refusal: Refusal) -> None:
    match = request.resolver_match
    assert match
    attempted = f"{request.method} /{match.route}"
    record_refusal(refusal, actor=request.actor, attempted=attempted, target_id=match.kwargs.get("id"))


def _mask(posted: QueryDict) -> None:
    """A form that is shown again keeps what was typed, but not what the screen refused."""
    posted._mutable = True
    for name, values in posted.lists():
        posted.setlist(name, values if name.endswith("entry") else [masked(value) for value in values])


@contextmanager
def attempt(request: Request, form: BaseForm | None = None) -> Iterator[None]:
    """If the block is refused: undoes it, audits that, says why on the form or in a banner, and goes on."""
    try:
        with transaction.atomic():
            yield
    except Refusal as refusal:
        audit_refusal(request, refusal)
        if refusal.code == REFUSED:
            _mask(request.POST)
        if form is None:
            messages.error(request, with_links(refusal.detail))
            return
        for error in refusal.extra.get("errors", []):
            if error["field"] in form.fields:
                form.add_error(error["field"], error["message"])
            else:
                form.add_error(None, f"{field_in_words(error['field'])}: {error['message']}")
        if "errors" not in refusal.extra:
            form.add_error(None, with_links(refusal.detail))
