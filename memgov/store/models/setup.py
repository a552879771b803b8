from django.db import models

from memgov.core.models import TenantModel


class Setup(TenantModel):
    """What a tenant's fleet file says about all of its memory."""

    ontology = models.JSONField(default=dict)
    model = models.JSONField(null=True, help_text="The chat model that may read journals and make suggestions.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id"], name="one_setup")]


class Subject(TenantModel):
    """A customer or other person that memory is about, known only by the application's reference."""

    ref = models.CharField(max_length=128)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "ref"], name="one_subject_per_ref")]
