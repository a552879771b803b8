from django.db import models
from django.db.models import Q

from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.store.models import Subject
from memgov.tenancy.models import Principal


class ErasureState(models.TextChoices):
    DRY_RUN = "dry_run"
    UNREADABLE = "unreadable"
    DESTROYED = "destroyed"


class Erasure(TenantModel):
    """An erasure is one request and its certificate. It holds ids and counts, and no name or search term."""

    class Of(models.TextChoices):
        SUBJECT = "subject", "A subject"
        PRINCIPAL = "principal", "A person"
        ENTITY = "entity", "An entity of the graph"
        MENTIONS = "mentions", "Mentions"
        ENTRY = "entry", "One entry, forgotten by its owner"
        RETENTION = "retention", "Entries past their retention"

    State = ErasureState

    of = models.CharField(max_length=10, choices=Of)
    state = models.CharField(max_length=10, choices=State)
    subject = models.ForeignKey(Subject, models.PROTECT, null=True, related_name="erasures")
    principal = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    requested_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    found = models.JSONField(default=dict, help_text="The ids of what it takes, by sort.")
    counts = models.JSONField(default=dict)
    readers = models.JSONField(default=list, help_text="[{agent, reads, last_at}]")
    destroyed_at = models.DateTimeField(null=True)

    @property
    def path(self) -> str:
        return console_path("erasure", self.id)

    @property
    def takes_derived(self) -> bool:
        """Returns whether derived entries go too. They stay when an owner forgets an entry, and under retention."""
        return self.of not in (self.Of.ENTRY, self.Of.RETENTION)


class Hold(TenantModel):
    """A legal hold keeps a subject's records, or a person's own memory, from being erased."""

    subject = models.ForeignKey(Subject, models.PROTECT, null=True, related_name="holds")
    principal = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    placed_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(subject=None, principal__isnull=False) | Q(subject__isnull=False, principal=None),
                name="hold_is_on_one",
            )
        ]

    @property
    def on(self) -> str:
        return (
            f"the subject {self.subject.ref}"
            if self.subject
            else f"the memory of {self.principal and self.principal.handle}"
        )
