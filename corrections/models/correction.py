from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Entry, Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode, Principal


class CorrectionState(models.TextChoices):
    RECEIVED = "received", "Being read"
    DRAFTED = "drafted", "Drafted as a card"
    JOINED = "joined", "Joined a card"
    NEEDS_PERSON = "needs_person", "Needs a person"
    IGNORED = "ignored", "Set aside"


class Correction(TenantModel):
    """A correction is what a person said when an agent was wrong. It is evidence, and is never served to an agent."""

    State = CorrectionState

    sender = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    user = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", help_text="The person whom the sender acted for."
    )
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.MAIN)
    project = models.CharField(max_length=64, blank=True, db_default="", default="")
    is_relayed = models.BooleanField(default=False, help_text="The words are somebody else's, as in past feedback.")
    text = models.TextField()
    question = models.TextField(blank=True)
    answer = models.TextField(blank=True)
    manifest_id = models.UUIDField(null=True)
    session_id = models.UUIDField(null=True)
    subjects = ArrayField(models.UUIDField(), default=list, help_text="Those of its session and of its manifest.")
    hint = models.ForeignKey(Scope, models.PROTECT, null=True, related_name="+", db_index=False)

    state = models.CharField(max_length=12, choices=State, default=State.RECEIVED)
    reason = models.TextField(blank=True, help_text="Why it is in that state. It quotes nobody.")
    scope = models.ForeignKey(
        Scope, models.PROTECT, null=True, related_name="+", db_index=False, help_text="Its approvers may read this."
    )
    card = models.ForeignKey("Card", models.PROTECT, null=True, related_name="corrections")
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", help_text="The one that it is about.")
    drafts = models.JSONField(
        default=list, help_text="[{entry, version, old, text}], the likeliest first. An addition is {scope, text}."
    )
    quoted = ArrayField(models.UUIDField(), default=list, help_text="The entries whose text the drafts hold.")
    chosen = models.PositiveSmallIntegerField(null=True, help_text="The position of the draft that a person chose.")

    class Meta:
        indexes = [models.Index(fields=["scope", "state"], name="correction_inbox")]

    @property
    def speaker(self) -> Principal:
        return self.user or self.sender

    @property
    def actor(self) -> Actor:
        """Returns the credential that sent the correction. A draft has its rights and no more."""
        return Actor(self.sender, self.user, self.mode, self.project)

    @property
    def voice(self) -> UUID:
        """Tells one speaker from another. An agent that names no user has one voice for each session."""
        if self.is_relayed:
            return self.id
        is_unnamed = self.user_id is None and self.sender.kind == Principal.Kind.AGENT
        return (is_unnamed and self.session_id) or self.user_id or self.sender_id
