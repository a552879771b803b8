from uuid import UUID

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope
from memgov.tenancy.models import Principal


class Receipt(TenantModel):
    """A receipt permanently records a publication or a rollback. It points at versions and holds no text."""

    card = models.ForeignKey("Card", models.PROTECT, related_name="receipts")
    revision = models.ForeignKey("Revision", models.PROTECT, related_name="+", help_text="Holds the source.")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")
    reverts = models.OneToOneField("self", models.PROTECT, null=True, related_name="reverted_by")
    partly_reverts = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", help_text="Set in place of `reverts` if some of it stays."
    )
    versions = models.JSONField(help_text="[{entry, before, after}]; `before` is null for a new entry.")
    cases_added = ArrayField(models.UUIDField())
    cases_retired = ArrayField(models.UUIDField())
    approvers = ArrayField(models.CharField(max_length=64))
    approvers_added_later = ArrayField(
        models.CharField(max_length=64), default=list, db_default=[], help_text="Made approvers after it was opened."
    )
    stood_in = models.JSONField(
        default=dict, db_default={}, help_text="Each stand-in's handle, with whose place they took."
    )
    urgent_by = models.CharField(max_length=64, blank=True, db_default="", default="", help_text="Who was on call.")
    confirm_by = models.DateTimeField(null=True, help_text="By when the usual quorum had to confirm an urgent card.")
    writer = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    rollback_owner = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    policy = models.JSONField()
    replay = models.ForeignKey("Replay", models.PROTECT, null=True, related_name="+")
    verdict = models.CharField(max_length=9, blank=True, help_text="Blank for a rollback, or if no check had run.")
    checks = models.JSONField(default=list, help_text="Each check as it stood, with the ids of its passages.")
    editions = models.JSONField(default=list, help_text="The ids of the editions that the card was checked against.")
    head = models.PositiveBigIntegerField(help_text="The scope's head once this was done.")
    review_at = models.DateTimeField()

    class Meta:
        triggers = [pgtrigger.Protect(name="permanent", operation=pgtrigger.Update | pgtrigger.Delete)]

    @property
    def undoes_id(self) -> UUID | None:
        return self.reverts_id or self.partly_reverts_id
