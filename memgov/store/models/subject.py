from django.db import models
from django.db.models import Q

from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Subject(TenantModel):
    """A subject is a customer or other person that memory is about, known only by the application's reference."""

    ref = models.CharField(max_length=128, help_text="A keyed hash of it, once the subject's erasure has finished.")
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "ref"], name="one_subject_per_ref")]

    @property
    def is_unnamed(self) -> bool:
        return self.ref.startswith("#")

    @property
    def path(self) -> str:
        return console_path("subject", self.id)


class Basis(models.TextChoices):
    CONSENT = "consent"
    LEGITIMATE_INTEREST = "legitimate_interest", "Legitimate interest"


class Consent(TenantModel):
    """Records the legal basis for one purpose. It is ended and never edited, so entries can point at it."""

    class End(models.TextChoices):
        REPLACED = "replaced"
        WITHDRAWN = "withdrawn"
        ERASED = "erased"

    subject = models.ForeignKey(Subject, models.PROTECT, related_name="consents")
    purpose = models.CharField(max_length=64)
    basis = models.CharField(max_length=20, choices=Basis)
    evidence = models.TextField()
    recorded_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    end = models.CharField(max_length=10, choices=End, blank=True)
    ended_at = models.DateTimeField(null=True)
    ended_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["subject", "purpose"], condition=Q(end=""), name="one_basis_in_force")
        ]
