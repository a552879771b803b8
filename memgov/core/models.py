import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgov.core.tenant import TENANT_SQL


class CurrentTenant(models.Func):
    template = TENANT_SQL
    output_field = models.BigIntegerField()


class TenantModel(models.Model):
    """This is the base of every row that belongs to a tenant. Its migration must run `core.isolation.Isolate`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant_id = models.BigIntegerField(db_default=CurrentTenant(), editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {str(self.pk)[:8]}"


class Job(TenantModel):
    """A job is background work that must happen. Its row is deleted when it is done."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DEAD = "dead"

    name = models.CharField(max_length=60)
    target = models.UUIDField()
    lane = models.UUIDField(null=True, help_text="Jobs that share a lane run one at a time.")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    fence = models.PositiveIntegerField(default=0, help_text="Rises with each lease; only its holder may finish.")
    due_at = models.DateTimeField(help_text="When the sweeper sends a queued job again, or a lease runs out.")
    not_before = models.DateTimeField(null=True, help_text="Set while it waits to be tried again.")
    error = models.CharField(max_length=200, blank=True)

    class Meta:
        indexes = [models.Index(fields=["tenant_id", "due_at"], name="job_due")]
        constraints = [models.UniqueConstraint(fields=["lane"], condition=Q(state="running"), name="one_job_per_lane")]


class Daily(TenantModel):
    """Records the last day on which a tenant's daily work of this name was queued."""

    name = models.CharField(max_length=60)
    day = models.DateField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "name"], name="one_daily_per_name")]


class SentForm(TenantModel):
    """Records that a console form has had its effect, so that sending it again has none."""

    key = models.CharField(max_length=64, help_text="A keyed hash of the person, the page as drawn and what was sent.")
    led_to = models.TextField(help_text="A path, without its query.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "key"], name="form_sent_once")]


class Heartbeat(models.Model):
    name = models.CharField(primary_key=True, max_length=20)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Counter(models.Model):
    """Counts attempts in the current rate-limit window, across all processes. The key is a keyed hash."""

    key = models.CharField(primary_key=True, max_length=64)
    count = models.PositiveIntegerField()
    resets_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key
