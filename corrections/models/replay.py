from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope


class Verdict(models.TextChoices):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"


class Replay(TenantModel):
    """One finished run of the cases. Its results point at cases, versions and changes, and hold no text."""

    revision = models.ForeignKey("Revision", models.PROTECT, related_name="replays")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")
    runner = models.CharField(max_length=20, default="retrieval")
    deciding = models.BooleanField()
    verdict = models.CharField(max_length=5, choices=Verdict)
    summary = models.TextField()
    heads = models.JSONField(help_text="The head of each scope that it read, by the scope's id.")
    basis = models.CharField(max_length=64, db_index=True, help_text="Replays with one basis share their `before`.")
    keyword_only = models.BooleanField(default=False)
    results = models.JSONField(default=list)
