from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from memgov.core.models import TenantModel
from memgov.store.models import Entry
from memgov.tenancy.models import Principal


class Manifest(TenantModel):
    """A manifest lists the entry versions that one read served, as arrays of equal length."""

    reader = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    entries = ArrayField(models.UUIDField())
    versions = ArrayField(models.PositiveIntegerField())
    trials = ArrayField(models.UUIDField(), default=list, help_text="The cards that were laid over what it read.")
    tallied = models.BooleanField(default=False)
    limit = models.PositiveSmallIntegerField(null=True, help_text="A recall's. Other reads are not in order of rank.")
    question = models.TextField(blank=True, help_text="Only if a scope that was read keeps its questions.")
    asked_of = ArrayField(models.UUIDField(), default=list)
    subject = models.CharField(max_length=128, blank=True)
    purpose = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "created_at"], name="manifest_in_order"),
            models.Index(fields=["tenant_id"], condition=Q(tallied=False), name="manifest_untallied"),
            models.Index(fields=["tenant_id", "created_at"], condition=~Q(question=""), name="manifest_with_question"),
        ]


class Tally(TenantModel):
    """Counts how often one reader was served one version. A job adds up the manifests, so reads do not wait for it."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+", db_index=False)
    version = models.PositiveIntegerField()
    reader = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    count = models.PositiveBigIntegerField()
    last_at = models.DateTimeField(help_text="created_at is the first.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["entry", "version", "reader", "user"], nulls_distinct=False, name="one_tally"
            )
        ]
