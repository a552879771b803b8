from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Min
from django.http import HttpResponse
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from memgov.console.forms.base import Form
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.core import jobs
from memgov.core.inputs import parse
from memgov.core.models import Job
from memgov.core.outbound import signing_secret
from memgov.notify.models import Webhook
from memgov.notify.webhooks import DELIVER, WebhookSpec, add_webhook, remove_webhook, retry_deliveries

RECENT = 5


class WebhookForm(Form):
    url = forms.CharField(
        label="Address", help_text="It gets a signed POST for each event, with ids and no memory text."
    )


def _with_deliveries(webhook: Webhook) -> dict[str, Any]:
    deliveries = webhook.deliveries.order_by("-created_at")
    undelivered = deliveries.filter(delivered_at=None)
    failed = jobs.failed().filter(name=DELIVER, lane=webhook.id)
    return {
        "id": webhook.id,
        "url": webhook.url,
        "secret": signing_secret(webhook.id),
        "undelivered": undelivered.count(),
        "has_failed": failed.exists(),
        "next_try": failed.filter(state=Job.State.QUEUED).aggregate(at=Min("not_before"))["at"],
        "shown": [*undelivered[:RECENT], *deliveries.exclude(delivered_at=None)[:RECENT]],
        "total": deliveries.count(),
    }


def show(request: Request) -> HttpResponse:
    request.actor.require_admin()
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with attempt(request, form):
            add_webhook(parse(WebhookSpec, form.cleaned_data), actor=request.actor)
            return go("webhooks")
    webhooks = [_with_deliveries(webhook) for webhook in Webhook.objects.order_by("created_at")]
    return page(request, "webhooks", "Webhooks", form=form, webhooks=webhooks)


@require_POST
def remove(request: Request, id: UUID) -> HttpResponse:
    remove_webhook(id, actor=request.actor)
    messages.success(request, "The webhook is removed.")
    return go("webhooks")


@require_POST
def retry(request: Request, id: UUID) -> HttpResponse:
    if count := retry_deliveries(id, actor=request.actor):
        messages.success(request, f"{count} event{pluralize(count)} will be sent again now. Reload to see the result.")
    else:
        messages.warning(request, "No failed event is waiting to be sent again.")
    return go("webhooks")
