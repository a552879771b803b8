from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from memgov.core.models import TenantModel
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal


class Impact(TenantModel):
    """An impact says what a revision changes for its scope's kept questions. It points at them, and has no text."""

    revision = models.OneToOneField("Revision", models.PROTECT, related_name="impact")
    is_pending = models.BooleanField(default=True, help_text="It has not been worked out even once.")
    stamp = models.UUIDField(null=True, help_text="The scope's, when it was worked out.")
    measured_at = models.DateTimeField(null=True)
    asked = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    displaced = models.PositiveIntegerField(default=0, help_text="Unrelated questions that lose an entry they need.")
    items = models.JSONField(default=list, help_text="Each group of like questions, with what is served for it.")
    reads = ArrayField(models.UUIDField(), default=list, help_text="Earlier reads that would have got its additions.")


class Feedback(TenantModel):
    """Feedback says whether the answer built on one read was good. It outlasts that read's manifest."""

    manifest_id = models.UUIDField(unique=True)
    reader = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    is_ranked = models.BooleanField(help_text="The read was a recall, so its first results are known.")
    is_good = models.BooleanField()
    comment = models.TextField(blank=True)
    subjects = ArrayField(models.UUIDField(), default=list, help_text="Those whom the read was about.")
    is_counted = models.BooleanField(default=False, help_text="The outcomes of its cards are up to date with it.")

    class Meta:
        indexes = [models.Index(fields=["tenant_id"], condition=Q(is_counted=False), name="feedback_uncounted")]


class FeedbackEntry(TenantModel):
    """This row ties feedback to one of the entry versions that the answer was probably built on."""

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="entries")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")
    version = models.PositiveIntegerField()


class BisectionState(models.TextChoices):
    RUNNING = "running"
    FOUND = "found"
    NEVER_PASSED = "never_passed"
    PASSING = "passing"
    ERROR = "error"


class Bisection(TenantModel):
    """A bisection looks through a scope's history for the write after which a case stopped passing."""

    State = BisectionState

    case_id = models.UUIDField(unique=True, help_text="A published case, or one of a card's.")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")
    state = models.CharField(max_length=12, choices=State, default=State.RUNNING)
    reason = models.TextField(blank=True)
    card = models.ForeignKey("Card", models.PROTECT, null=True, related_name="+", db_index=False)
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", db_index=False)
    version = models.PositiveIntegerField(null=True)
    replays = models.PositiveSmallIntegerField(default=0)
