from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope

DEFAULT_TOP = 5


class CaseKind(models.TextChoices):
    CORRECTED = "corrected", "Corrected"
    KNOWN_GOOD = "known_good", "Known good"
    BOUNDARY = "boundary", "Boundary"


class Case(TenantModel):
    """A case is a test that a published card brought. The live ones are their scope's golden set."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="cases")
    receipt = models.ForeignKey("Receipt", models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12, choices=CaseKind)
    question = models.TextField()
    assertions = models.JSONField()
    top = models.PositiveSmallIntegerField(default=DEFAULT_TOP)
    erased_at = models.DateTimeField(null=True)
    live = models.BooleanField(default=True)
