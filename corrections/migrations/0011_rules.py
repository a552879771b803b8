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
        ("corrections", "0010_transfers"),
        ("store", "0011_rules"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("until", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="approval",
            name="stood_for",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                db_default=[],
                default=list,
                help_text="Whose stand-in they were then.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="urgent",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="Why someone on call publishes it alone."
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="confirm_by",
            field=models.DateTimeField(help_text="It was published as urgent, and lapses unless confirmed.", null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="context",
            field=models.BooleanField(
                db_default=False, default=False, help_text="It reads what a session starts with."
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="where",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="confirm_by",
            field=models.DateTimeField(help_text="By when the usual quorum had to confirm an urgent card.", null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="stood_in",
            field=models.JSONField(
                db_default={}, default=dict, help_text="Each stand-in's handle, with whose place they took."
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="urgent_by",
            field=models.CharField(blank=True, db_default="", default="", help_text="Who was on call.", max_length=64),
        ),
        migrations.AddField(
            model_name="revision",
            name="alters_text",
            field=models.BooleanField(
                db_default=True, default=True, help_text="False if it only pins, tags or the like."
            ),
        ),
        migrations.AddField(
            model_name="scopecomparison",
            name="notes_seq",
            field=models.BigIntegerField(
                help_text="Up to which its notes were compared with approved entries.", null=True
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("confirm_by__isnull", False)), fields=["tenant_id"], name="card_unconfirmed"
            ),
        ),
        migrations.AddField(
            model_name="trial",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="trial",
            name="revision",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="trials", to="corrections.revision"
            ),
        ),
        Isolate("Trial"),
    ]
