from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from corrections.models import Card
from memgov.core.models import TenantModel
from memgov.tenancy.models import Principal


class Workspace(TenantModel):
    """A workspace is the Slack that a tenant has connected. Its secrets are in the server's environment."""

    team = models.CharField(max_length=32, help_text="Slack's id for it.")
    is_on = models.BooleanField(default=True, help_text="False while its messages are emptied, before it is deleted.")
    text_scopes = ArrayField(models.UUIDField(), default=list, help_text="Whose memory text may be sent.")
    trusts_sign_in = models.BooleanField(default=False, help_text="Slack's sign-in stands in for TOTP and OIDC.")
    configured_at = models.DateTimeField(default=timezone.now)
    paused_until = models.DateTimeField(default=timezone.now, help_text="Set when Slack fails, or asks for a wait.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id"], name="one_slack_workspace")]


class FollowedCard(TenantModel):
    """This row says how things stood when a card's messages were last brought up to date."""

    card = models.OneToOneField(Card, models.CASCADE, related_name="+")
    seen_at = models.DateTimeField(null=True, help_text="The card's updated_at then.")
    stamp = models.CharField(max_length=100, blank=True, help_text="Of the settings and erasures. Blank once settled.")
    due_at = models.DateTimeField(default=timezone.now, help_text="When it is looked at again, changed or not.")


class Message(TenantModel):
    """A message is one person's direct message about a card. What it says is not stored."""

    card = models.ForeignKey(Card, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    email_digest = models.CharField(max_length=64, help_text="A keyed hash of the address that found them in Slack.")
    channel = models.CharField(max_length=32)
    ts = models.CharField(max_length=32, help_text="Slack's id for it within the channel.")
    digest = models.CharField(max_length=64, blank=True, help_text="A keyed hash of what it says. Blank if not known.")
    is_waiting = models.BooleanField(default=True, help_text="It asks the person for a decision.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "person"], name="one_slack_message_each")]


class Click(TenantModel):
    """A click carries a decision to the worker, since Slack waits only three seconds. It is deleted once answered."""

    class Verb(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"

    user = models.CharField(max_length=32, help_text="Slack's id for whoever clicked.")
    verb = models.CharField(max_length=10, choices=Verb)
    card = models.ForeignKey(Card, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    refusal = models.TextField(blank=True, help_text="What they have yet to be told. It holds no memory text.")
