"""What every screen shares: its actor, its page, and how it meets a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.response import TemplateResponse

from audit.actions import record_refusal
from memgov.console.wording import with_links
from memgov.core.errors import Refusal
from memgov.tenancy.actor import Actor


class Request(HttpRequest):
    actor: Actor


def page(request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, f"console/{template}.html", {"title": title, **context}, status=status)


def audit_refusal(request: Request, refusal: Refusal) -> None:
    match = request.resolver_match
    assert match
    attempted = f"{request.method} /{match.route}"
    record_refusal(refusal, actor=request.actor, attempted=attempted, target_id=match.kwargs.get("id"))


@contextmanager
def attempt(request: Request, form: BaseForm | None = None) -> Iterator[None]:
    """If the block is refused: undoes it, audits that, says why on the form or in a banner, and goes on."""
    try:
        with transaction.atomic():
            yield
    except Refusal as refusal:
        audit_refusal(request, refusal)
        if form is None:
            messages.error(request, with_links(refusal.detail))
            return
        for error in refusal.extra.get("errors", []):
            if error["field"] in form.fields:
                form.add_error(error["field"], error["message"])
            else:
                form.add_error(None, f"{error['field']}: {error['message']}")
        if "errors" not in refusal.extra:
            form.add_error(None, with_links(refusal.detail))
