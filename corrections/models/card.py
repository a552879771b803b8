from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.store.content import Change, load_changes
from memgov.store.models import Scope
from memgov.tenancy.models import Principal


class State(models.TextChoices):
    INCOMPLETE = "incomplete", "Incomplete"
    OPEN = "open", "Waiting for approval"
    APPROVED = "approved", "Replaying"
    READY = "ready", "Ready to publish"
    PUBLISHED = "published", "Published"
    ROLLED_BACK = "rolled_back", "Rolled back"
    FAILED = "failed", "Replay failed"
    STALE = "stale", "Stale"
    REJECTED = "rejected", "Rejected"
    WITHDRAWN = "withdrawn", "Withdrawn"


UNDECIDED = (State.INCOMPLETE, State.OPEN, State.APPROVED, State.READY, State.FAILED, State.STALE)


class Card(TenantModel):
    """A proposal's progress. What it proposes is in its revisions."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="cards")
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    current = models.OneToOneField("Revision", models.PROTECT, related_name="+")
    proposer = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    proposed_for = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    authors = ArrayField(models.UUIDField(), help_text="Whoever proposed it, changed its text or removed a case.")
    missing = ArrayField(models.CharField(max_length=20), default=list)
    submissions = models.PositiveIntegerField(default=1)
    reason = models.TextField(blank=True, help_text="Why it is closed, failed or stale.")
    manifest_id = models.UUIDField(null=True)
    # Of the current revision: its latest deciding replay or else its preview, and its receipts.
    replay = models.ForeignKey("Replay", models.PROTECT, null=True, related_name="+")
    receipt = models.ForeignKey("Receipt", models.PROTECT, null=True, related_name="+")
    rollback_receipt = models.ForeignKey("Receipt", models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [models.Index(fields=["scope", "state"], name="card_queue")]

    @property
    def revision(self) -> int:
        return self.current.number

    @property
    def barred(self) -> set[UUID]:
        """Who may not approve it."""
        return set(self.authors) if self.scope.is_governed and not self.scope.self_approval else set()


class Revision(TenantModel):
    """One wording of a card. An edit makes another."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    correction = models.TextField(blank=True)
    source = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)
    checked_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    changes = models.JSONField()
    cases = models.JSONField(help_text="Each with the id that it takes into the golden set, and who added it.")
    retire_cases = ArrayField(models.UUIDField(), default=list)
    salt = models.CharField(max_length=32)
    # What the changes touch, so that a write finds the cards which it makes stale.
    entries = ArrayField(models.UUIDField())
    keys = ArrayField(models.CharField(max_length=200))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "number"], name="one_revision_per_number")]

    def load_changes(self) -> list[Change]:
        return load_changes(self.changes)


class Approval(TenantModel):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals")
    approver = models.ForeignKey(Principal, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "approver"], name="one_approval_per_person")]
