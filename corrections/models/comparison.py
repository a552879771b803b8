from django.db import models

from memgov.core.models import TenantModel


class Comparison(TenantModel):
    """The entries that a revision conflicts with, duplicates or resembles. It holds no memory text."""

    revision = models.OneToOneField("Revision", models.PROTECT, related_name="comparison")
    related = models.JSONField(default=list)
    seen = models.JSONField(default=dict, help_text="For each scope compared: its stamp, and its latest write.")
    complete = models.BooleanField(default=False)
    about = models.UUIDField(null=True, help_text="The entry that a new text would supersede. The queue groups by it.")
