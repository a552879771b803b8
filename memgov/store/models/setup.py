from django.db import models

from memgov.core.models import TenantModel


class Setup(TenantModel):
    """Stores what a tenant's fleet file says about all of its memory."""

    ontology = models.JSONField(default=dict)
    model = models.JSONField(null=True, help_text="The chat model that may read journals and make suggestions.")
    purposes = models.JSONField(default=dict, help_text="Each declared purpose, with its retention.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id"], name="one_setup")]
