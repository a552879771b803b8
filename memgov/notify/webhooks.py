"""Manages webhooks, and delivers signed events to them at least once."""

from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from audit.actions import record
from memgov.core import jobs, outbound
from memgov.core.errors import Conflict, Invalid, NotFound
from memgov.core.inputs import Input
from memgov.core.links import console_path
from memgov.core.tenant import in_tenant
from memgov.notify.models import Delivery, Webhook
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import outbound_hosts

DELIVER = "webhooks.deliver"
TIMEOUT = 10
MAX_WEBHOOKS = 10


class WebhookSpec(Input):
    url: outbound.Url


@transaction.atomic
def add_webhook(spec: WebhookSpec, *, actor: Actor) -> Webhook:
    actor.require_admin()
    if not outbound.is_listed(spec.url, outbound_hosts()):
        raise Invalid.field("url", outbound.not_listed(spec.url))
    if Webhook.objects.count() >= MAX_WEBHOOKS:
        raise Conflict("too_many_webhooks", f"A tenant has at most {MAX_WEBHOOKS} webhooks. Remove one first.")
    webhook = Webhook.objects.create(url=spec.url)
    record("webhook.added", webhook, actor=actor, host=urlsplit(webhook.url).hostname)
    _queue(webhook, "webhook.added", {})  # so that the admin sees at once whether it can be reached
    return webhook


@transaction.atomic
def remove_webhook(webhook_id: UUID, *, actor: Actor) -> None:
    actor.require_admin()
    webhook = Webhook.objects.filter(id=webhook_id).first()
    if webhook is None:
        raise NotFound("webhook")
    record("webhook.removed", webhook, actor=actor, host=urlsplit(webhook.url).hostname)
    jobs.failed().filter(name=DELIVER, lane=webhook.id).delete()
    webhook.delete()


@transaction.atomic
def retry_deliveries(webhook_id: UUID, *, actor: Actor) -> int:
    """Tries each of a webhook's failed deliveries again now, and returns how many there are."""
    actor.require_admin()
    if not Webhook.objects.filter(id=webhook_id).exists():
        raise NotFound("webhook")
    failed = list(jobs.failed().filter(name=DELIVER, lane=webhook_id).order_by("created_at"))
    for job in failed:
        jobs.requeue(job)
        record("job.retried", job, actor=actor, name=job.name)
    return len(failed)


def send_webhook(event: str, **data: Any) -> None:
    """Queues an event for every webhook. `data` takes ids, addresses and states, and never memory text."""
    for webhook in Webhook.objects.all():
        _queue(webhook, event, data)


def _text(event: str, data: dict[str, Any]) -> str:
    """Words an event for a chat's incoming webhook. Names are marked as code, so that they cannot link or format."""
    about = "".join(f" {word} `{data[name]}`" for name, word in (("agent", "for"), ("scope", "in")) if name in data)
    path = console_path("card", data["card"]) if "card" in data else console_path("index")
    return f"memgov: {event.replace('.', ' ').replace('_', ' ')}{about}. {settings.MEMGOV_URL}{path}"


def _queue(webhook: Webhook, event: str, data: dict[str, Any]) -> None:
    body = {"type": event, "timestamp": timezone.now().isoformat(), "data": data, "text": _text(event, data)}
    # One lane for each webhook, so that a slow one ties up a single worker thread.
    jobs.enqueue(DELIVER, Delivery.objects.create(webhook=webhook, body=body).id, lane=webhook.id)


def deliver(delivery_id: UUID, lease: jobs.Lease) -> None:
    waiting = Delivery.objects.filter(id=delivery_id, delivered_at=None)
    with in_tenant(lease.job.tenant_id):
        delivery, hosts = waiting.select_related("webhook").first(), outbound_hosts()
    if delivery is None:
        return
    secret = outbound.signing_secret(delivery.webhook_id)
    try:
        outbound.post_signed(
            delivery.webhook.url,
            delivery.body,
            secret=secret,
            message_id=str(delivery.id),
            timeout=TIMEOUT,
            hosts=hosts,
            attempts=1,  # its job tries again, for far longer
        )
    except outbound.CallFailed as failure:
        with in_tenant(lease.job.tenant_id):
            waiting.update(error=str(failure)[:400])
        raise
    with in_tenant(lease.job.tenant_id):
        waiting.update(delivered_at=timezone.now(), error="")
