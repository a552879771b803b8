import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corrections", "0011_rules"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Click",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("user", models.CharField(help_text="Slack's id for whoever clicked.", max_length=32)),
                ("verb", models.CharField(choices=[("approve", "Approve"), ("reject", "Reject")], max_length=10)),
                ("revision", models.PositiveIntegerField()),
                ("reason", models.TextField(blank=True)),
                (
                    "refusal",
                    models.TextField(blank=True, help_text="What they have yet to be told. It holds no memory text."),
                ),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="corrections.card"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FollowedCard",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("seen_at", models.DateTimeField(help_text="The card's updated_at then.", null=True)),
                (
                    "stamp",
                    models.CharField(
                        blank=True, help_text="Of the settings and erasures. Blank once settled.", max_length=100
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it is looked at again, changed or not."
                    ),
                ),
                (
                    "card",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="corrections.card"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("team", models.CharField(help_text="Slack's id for it.", max_length=32)),
                (
                    "is_on",
                    models.BooleanField(
                        default=True, help_text="False while its messages are emptied, before it is deleted."
                    ),
                ),
                (
                    "text_scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Whose memory text may be sent.",
                        size=None,
                    ),
                ),
                (
                    "trusts_sign_in",
                    models.BooleanField(default=False, help_text="Slack's sign-in stands in for TOTP and OIDC."),
                ),
                ("configured_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "paused_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Set when Slack fails, or asks for a wait."
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant_id",), name="one_slack_workspace")],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "email_digest",
                    models.CharField(help_text="A keyed hash of the address that found them in Slack.", max_length=64),
                ),
                ("channel", models.CharField(max_length=32)),
                ("ts", models.CharField(help_text="Slack's id for it within the channel.", max_length=32)),
                (
                    "digest",
                    models.CharField(
                        blank=True, help_text="A keyed hash of what it says. Blank if not known.", max_length=64
                    ),
                ),
                ("is_waiting", models.BooleanField(default=True, help_text="It asks the person for a decision.")),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="corrections.card",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("card", "person"), name="one_slack_message_each")],
            },
        ),
        Isolate("Workspace", "FollowedCard", "Message", "Click"),
    ]
