"""Every screen uses these helpers to read a post, render a page and show a refusal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from django.contrib import messages
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.template.response import TemplateResponse

from audit.actions import record_refusal
from corrections.actions.write import Written
from corrections.models import Card
from corrections.queries import visible_cards
from memgov.console.forms.base import as_typed
from memgov.console.links import go
from memgov.console.wording import error_in_words, refusal_in_words, with_links
from memgov.core.errors import Invalid, NotFound, Refusal
from memgov.core.inputs import Input, Time, parse, path, unstorable
from memgov.core.scanning import masked
from memgov.core.scanning.inputs import REFUSED
from memgov.tenancy.actor import Actor

Row = TypeVar("Row", bound=Model)


class Request(HttpRequest):
    actor: Actor
    is_refused: bool  # set only where it is


def page(request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, f"console/{template}.html", {"title": title, **context}, status=status)


def fragment(request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
    """A fragment is a part of a page, which htmx puts in place."""
    return TemplateResponse(request, f"console/{template}.html", {"is_fragment": True, **context})


def first_or_not_found(rows: QuerySet[Row], what: str) -> Row:
    if (row := rows.first()) is None:
        raise NotFound(what)
    return row


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def posted_fields(request: Request, *names: str) -> dict[str, str]:
    """A small form's fields are returned as text, for `parse` to check."""
    fields = {name: as_typed(request.POST.get(name, "")) for name in names}
    for at, message in unstorable(fields):
        raise Invalid.field(path(at), message)
    return fields


def posted_number(request: Request, name: str) -> int:
    value = request.POST.get(name, "")
    if not re.fullmatch("[0-9]{1,9}", value):
        raise Invalid.field(name, "Must be a number. Reload the page and try again.")
    return int(value)


class _SeenAtInput(Input):
    seen_at: Time


def seen_at(request: Request) -> datetime:
    """A form's `seen_at` field says when its page was drawn."""
    return parse(_SeenAtInput, posted_fields(request, "seen_at")).seen_at


def go_after_write(request: Request, written: Written, back: str) -> HttpResponse:
    if written.notice or written.entry:
        (messages.warning if written.warns else messages.success)(request, written.notice or "Saved.")
    return go_to_card(request, written.card) if written.card else HttpResponseRedirect(back)


def go_to_card(request: Request, card: Card) -> HttpResponse:
    """A person who may not see the card, or may no longer see it, goes to the queue instead."""
    return go("card", card.id) if visible_cards(request.actor).filter(id=card.id).exists() else go("index")


def audit_refusal(request: Request, refusal: Refusal) -> None:
    match = request.resolver_match
    assert match
    request.is_refused = True
    attempted = f"{request.method} /{match.route}"
    record_refusal(refusal, actor=request.actor, attempted=attempted, target_id=match.kwargs.get("id"))


def _mask_refused_text(posted: QueryDict) -> None:
    """A form that is shown again keeps what was typed, except the text that scanning refused."""
    posted._mutable = True
    for name, values in posted.lists():
        posted.setlist(name, values if name.endswith("entry") else [masked(value) for value in values])


@contextmanager
def attempt(request: Request, form: BaseForm | None = None) -> Iterator[None]:
    """A refusal inside the block is undone, audited and shown on the form or in a banner. The view then goes on."""
    try:
        with transaction.atomic():
            yield
    except Refusal as refusal:
        audit_refusal(request, refusal)
        if refusal.code == REFUSED:
            _mask_refused_text(request.POST)
        if form is None:
            messages.error(request, refusal_in_words(refusal))
            return
        for error in refusal.extra.get("errors", []):
            if (name := error["field"].partition("[")[0]) in form.fields:
                form.add_error(name, error["message"])
            else:
                form.add_error(None, error_in_words(**error))
        if "errors" not in refusal.extra:
            form.add_error(None, with_links(refusal.detail))
