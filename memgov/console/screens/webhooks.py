from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from memgov.console.forms.base import Form
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.core.inputs import parse
from memgov.core.outbound import signing_secret
from memgov.notify.models import Webhook
from memgov.notify.webhooks import WebhookSpec, add_webhook, remove_webhook

RECENT = 5


class WebhookForm(Form):
    url = forms.CharField(
        label="Address", help_text="It gets a signed POST for each event, with ids and no memory text."
    )


def show(request: Request) -> HttpResponse:
    request.actor.require_admin()
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with attempt(request, form):
            add_webhook(parse(WebhookSpec, form.cleaned_data), actor=request.actor)
            return go("webhooks")
    webhooks = [
        (webhook, signing_secret(webhook.id), webhook.deliveries.order_by("-created_at")[:RECENT])
        for webhook in Webhook.objects.order_by("created_at")
    ]
    return page(request, "webhooks", "Webhooks", form=form, webhooks=webhooks)


@require_POST
def remove(request: Request, id: UUID) -> HttpResponse:
    remove_webhook(id, actor=request.actor)
    return go("webhooks")
