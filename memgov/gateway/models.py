from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Manifest(TenantModel):
    """The entry versions that one read served, as arrays of equal length. The query is not kept."""

    reader = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    entries = ArrayField(models.UUIDField())
    versions = ArrayField(models.PositiveIntegerField())

    class Meta:
        indexes = [models.Index(fields=["tenant_id", "created_at"], name="manifest_in_order")]
