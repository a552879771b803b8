from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class KeptReply(TenantModel):
    """Keeps for a day the reply to a write that carried an Idempotency-Key."""

    principal = models.ForeignKey(Principal, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64, help_text="A hash of the key and the person acted for.")
    request = models.CharField(max_length=64, help_text="A keyed hash of the request.")
    status = models.PositiveSmallIntegerField(default=0)
    body = models.TextField(blank=True, help_text="Emptied by an erasure.")
    ids = ArrayField(models.UUIDField(), default=list, help_text="Those in the body, by which an erasure finds it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["principal", "key"], name="one_reply_per_key")]
