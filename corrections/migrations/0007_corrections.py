import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0006_sources"),
        ("store", "0008_change_seq"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="card",
            name="is_drafted",
            field=models.BooleanField(db_default=False, default=False, help_text="memgov wrote it from a correction."),
        ),
        migrations.AddField(
            model_name="card",
            name="voices",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="How many people's corrections ask for it."
            ),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[("main", "Main"), ("scheduled", "Scheduled"), ("subagent", "Subagent")],
                        default="main",
                        max_length=10,
                    ),
                ),
                (
                    "is_relayed",
                    models.BooleanField(default=False, help_text="The words are somebody else's, as in past feedback."),
                ),
                ("text", models.TextField()),
                ("question", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
                ("manifest_id", models.UUIDField(null=True)),
                ("session_id", models.UUIDField(null=True)),
                (
                    "subjects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Those of its session and of its manifest.",
                        size=None,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("received", "Being read"),
                            ("drafted", "Drafted as a card"),
                            ("joined", "Joined a card"),
                            ("needs_person", "Needs a person"),
                            ("ignored", "Set aside"),
                        ],
                        default="received",
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it is in that state. It quotes nobody.")),
                (
                    "drafts",
                    models.JSONField(
                        default=list,
                        help_text="[{entry, version, old, text}], the likeliest first. An addition is {scope, text}.",
                    ),
                ),
                (
                    "quoted",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="The entries whose text the drafts hold.",
                        size=None,
                    ),
                ),
                (
                    "chosen",
                    models.PositiveSmallIntegerField(
                        help_text="The position of the draft that a person chose.", null=True
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="corrections",
                        to="corrections.card",
                    ),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        help_text="The one that it is about.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="store.entry",
                    ),
                ),
                (
                    "hint",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="store.scope",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Its approvers may read this.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="store.scope",
                    ),
                ),
                (
                    "sender",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="The person whom the sender acted for.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["scope", "state"], name="correction_inbox")],
            },
        ),
        Isolate("Correction"),
    ]
