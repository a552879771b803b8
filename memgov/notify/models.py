from django.db import models
from django.db.models import Q

from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Notice(TenantModel):
    """Something that a person should know, shown until they dismiss it. It holds no memory text."""

    recipient = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    topic = models.CharField(max_length=200, help_text="A person has one unread notice on a topic.")
    message = models.TextField()
    dismissed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["recipient", "topic"], condition=Q(dismissed_at=None), name="one_unread_notice_per_topic"
            )
        ]
