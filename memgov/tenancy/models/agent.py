from django.db import models

from memgov.core.models import TenantModel
from memgov.tenancy.models.principal import Principal


class Contract(TenantModel):
    """A contract says what an agent is for and how it is kept in check. Each edit makes a new version."""

    agent = models.ForeignKey(Principal, models.PROTECT, related_name="contracts")
    version = models.PositiveIntegerField()
    terms = models.JSONField(help_text="The fields of `ContractSpec` that are filled in.")
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "version"], name="one_contract_per_version")]


class Run(TenantModel):
    """Records what one unattended run did. It is not an entry, so no read of memory can serve it."""

    class Result(models.TextChoices):
        SUCCESS = "success"
        PARTIAL = "partial"
        FAILED = "failed"
        MISSED = "missed"  # written by memgov, when a scheduled run does not report

    agent = models.ForeignKey(Principal, models.PROTECT, related_name="runs", db_index=False)
    at = models.DateTimeField()
    result = models.CharField(max_length=10, choices=Result)
    summary = models.TextField(blank=True)
    coverage = models.JSONField(default=dict, help_text="For each source: full, partial or none.")
    verdict = models.CharField(max_length=4, blank=True, help_text="The checker's: pass or fail.")
    output = models.TextField(blank=True)
    contract = models.PositiveIntegerField(null=True, help_text="The version in force.")
    alerted = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["agent", "created_at", "id"], name="run_in_order")]

    @property
    def went_wrong(self) -> bool:
        return self.result in (self.Result.FAILED, self.Result.MISSED) or self.verdict == "fail"
