from django.db import models
from django.db.models import Q

from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Notice(TenantModel):
    """A notice is a message in a person's inbox. It holds no memory text."""

    recipient = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    topic = models.CharField(max_length=200, help_text="A person has one unread notice on a topic.")
    message = models.TextField()
    path = models.CharField(max_length=200, blank=True, help_text="The console page that it is about.")
    urgent = models.BooleanField(default=False, help_text="Shown as a banner, and emailed at once.")
    read_at = models.DateTimeField(null=True)
    emailed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["path"], condition=Q(read_at=None), name="notice_unread_by_path")]
        constraints = [
            models.UniqueConstraint(
                fields=["recipient", "topic"], condition=Q(read_at=None), name="one_unread_notice_per_topic"
            )
        ]


class Webhook(TenantModel):
    url = models.CharField(max_length=2000)


class Delivery(TenantModel):
    """A delivery is one event for one webhook. Its id is the message's id on every attempt."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    body = models.JSONField(help_text="Ids, addresses and states; never memory text.")
    delivered_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=400, blank=True)
