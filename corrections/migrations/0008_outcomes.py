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
        ("corrections", "0007_corrections"),
        ("store", "0009_outcomes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bisection",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("case_id", models.UUIDField(help_text="A published case, or one of a card's.", unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("found", "Found"),
                            ("never_passed", "Never Passed"),
                            ("passing", "Passing"),
                            ("error", "Error"),
                        ],
                        default="running",
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("version", models.PositiveIntegerField(null=True)),
                ("replays", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("manifest_id", models.UUIDField(unique=True)),
                ("is_ranked", models.BooleanField(help_text="The read was a recall, so its first results are known.")),
                ("is_good", models.BooleanField()),
                ("comment", models.TextField(blank=True)),
                (
                    "subjects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Those whom the read was about.",
                        size=None,
                    ),
                ),
                (
                    "is_counted",
                    models.BooleanField(default=False, help_text="The outcomes of its cards are up to date with it."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FeedbackEntry",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Impact",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("is_pending", models.BooleanField(default=True, help_text="It has not been worked out even once.")),
                ("stamp", models.UUIDField(help_text="The scope's, when it was worked out.", null=True)),
                ("measured_at", models.DateTimeField(null=True)),
                ("asked", models.PositiveIntegerField(default=0)),
                ("changed", models.PositiveIntegerField(default=0)),
                (
                    "displaced",
                    models.PositiveIntegerField(
                        default=0, help_text="Unrelated questions that lose an entry they need."
                    ),
                ),
                (
                    "items",
                    models.JSONField(
                        default=list, help_text="Each group of like questions, with what is served for it."
                    ),
                ),
                (
                    "reads",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Earlier reads that would have got its additions.",
                        size=None,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="card",
            name="alarm",
            field=models.CharField(
                blank=True,
                choices=[
                    ("hurt", "More answers have been bad since it was published."),
                    ("corrected", "Somebody has corrected the same thing again since it was published."),
                ],
                db_default="",
                default="",
                max_length=9,
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="held_until",
            field=models.DateTimeField(help_text="Its `publish_at`, while it is ready and waits for that.", null=True),
        ),
        migrations.AddField(
            model_name="card",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("helped", "Helped"),
                    ("hurt", "Hurt"),
                    ("no_change", "No clear change"),
                    ("too_few", "Too few to tell"),
                ],
                db_default="",
                default="",
                max_length=9,
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="partly_reverts",
            field=models.ForeignKey(
                help_text="Set in place of `reverts` if some of it stays.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="corrections.receipt",
            ),
        ),
        migrations.AddField(
            model_name="replaytoken",
            name="as_of",
            field=models.DateTimeField(help_text="For a bisection: it reads its scope as it then was.", null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="publish_at",
            field=models.DateTimeField(help_text="Nothing of it is served before then.", null=True),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("held_until__isnull", False)), fields=["tenant_id"], name="card_held"
            ),
        ),
        migrations.AddField(
            model_name="bisection",
            name="card",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="corrections.card",
            ),
        ),
        migrations.AddField(
            model_name="bisection",
            name="entry",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="store.entry",
            ),
        ),
        migrations.AddField(
            model_name="bisection",
            name="scope",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="store.scope"),
        ),
        migrations.AddField(
            model_name="feedback",
            name="reader",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="feedbackentry",
            name="entry",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="store.entry"),
        ),
        migrations.AddField(
            model_name="feedbackentry",
            name="feedback",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="entries", to="corrections.feedback"
            ),
        ),
        migrations.AddField(
            model_name="impact",
            name="revision",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="impact", to="corrections.revision"
            ),
        ),
        migrations.AddIndex(
            model_name="feedback",
            index=models.Index(
                condition=models.Q(("is_counted", False)), fields=["tenant_id"], name="feedback_uncounted"
            ),
        ),
        Isolate("Impact", "Feedback", "FeedbackEntry", "Bisection", "Receipt"),
    ]
