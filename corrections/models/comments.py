from django.db import models

from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Comment(TenantModel):
    card = models.ForeignKey("Card", models.PROTECT, related_name="comments")
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    text = models.TextField()

    class Meta:
        ordering = ["created_at"]


class Repeat(TenantModel):
    """A repeat records another proposer of a card's changes, or other evidence. The count is on the card."""

    card = models.ForeignKey("Card", models.PROTECT, related_name="repeats")
    proposer = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    proposed_for = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    evidence = models.JSONField(default=dict)

    class Meta:
        ordering = ["created_at"]
