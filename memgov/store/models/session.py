from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgov.core.models import TenantModel
from memgov.store.models.subject import Subject
from memgov.tenancy.models import Principal


class Session(TenantModel):
    """A session holds working state for one task. After it ends only this row is left, so its id can answer 410."""

    agent = models.ForeignKey(Principal, models.PROTECT, related_name="+", help_text="Or a person, with their token.")
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    use_case = models.CharField(max_length=200)
    subject = models.ForeignKey(Subject, models.PROTECT, null=True, related_name="sessions")
    ttl = models.DurationField()
    expires_at = models.DateTimeField()
    time_left = models.DurationField(null=True, help_text="Set while it is suspended, when its clock is stopped.")
    waits_for = models.UUIDField(null=True, help_text="The card that it was suspended for.")
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant_id", "expires_at"], condition=Q(ended_at=None), name="session_open")]

    @property
    def status(self) -> str:
        if self.ended_at or self.expires_at <= timezone.now():
            return "ended"
        return "open" if self.time_left is None else "suspended"


class Value(TenantModel):
    session = models.ForeignKey(Session, models.CASCADE, related_name="state", db_index=False)
    key = models.CharField(max_length=200)
    json = models.TextField(help_text="As text, so that it comes back as it was sent, null and key order included.")
    pinned = models.BooleanField(default=False)
    size = models.PositiveIntegerField(help_text="Of the key and the value, in bytes.")
    updated_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="one_value_per_key")]


class Trace(TenantModel):
    """Records one change to a session's state."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="trace")
    change = models.CharField(max_length=10)
    key = models.CharField(max_length=200, blank=True)
    preview = models.TextField(blank=True)


class Sighting(TenantModel):
    """Records the last few sessions in which one value was derived. The value itself is not kept."""

    digest = models.CharField(max_length=64, help_text="A keyed hash of the agent, user, key and value.")
    sessions = ArrayField(models.UUIDField(), default=list)
    promoted = models.BooleanField(default=False)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "digest"], name="one_sighting")]
