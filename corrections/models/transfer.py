from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope
from memgov.tenancy.models import Principal


class ExportedFile(TenantModel):
    """Records which versions an exported file held, so that an import can tell what was changed in it since."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    mark = models.CharField(max_length=16, help_text="A digest of the ids and versions, which a list's footer gives.")
    entries = ArrayField(models.UUIDField())
    versions = ArrayField(models.IntegerField())
    exported_at = models.DateTimeField(help_text="When it was last exported.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "mark"], name="one_exported_file_per_mark")]


class ImportRecord(TenantModel):
    """Records what one import wrote and proposed, so that it can be undone as a whole."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    versions = models.JSONField(default=list, help_text="{entry, before, after} for each that it wrote at once.")
    cards = ArrayField(models.UUIDField(), default=list)
    undone_at = models.DateTimeField(null=True)
