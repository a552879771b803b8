import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Contract",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField()),
                ("terms", models.JSONField(help_text="The fields of `ContractSpec` that are filled in.")),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("at", models.DateTimeField()),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("success", "Success"),
                            ("partial", "Partial"),
                            ("failed", "Failed"),
                            ("missed", "Missed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                ("coverage", models.JSONField(default=dict, help_text="For each source: full, partial or none.")),
                ("verdict", models.CharField(blank=True, help_text="The checker's: pass or fail.", max_length=4)),
                ("output", models.TextField(blank=True)),
                ("contract", models.PositiveIntegerField(help_text="The version in force.", null=True)),
                ("alerted", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField(
            model_name="principal",
            name="acts_for_anyone",
            field=models.BooleanField(default=False, help_text="Any external person, and never staff."),
        ),
        migrations.AddField(
            model_name="principal",
            name="pause_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="principal",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="principal",
            name="paused_by",
            field=models.ForeignKey(
                help_text="Or last resumed by.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="principal",
            name="run_due_at",
            field=models.DateTimeField(help_text="By when its next scheduled run must report.", null=True),
        ),
        migrations.AlterField(
            model_name="principal",
            name="kind",
            field=models.CharField(
                choices=[
                    ("person", "Person"),
                    ("team", "Team"),
                    ("agent", "Agent"),
                    ("process", "Process"),
                    ("external", "External person"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="principal",
            index=models.Index(
                condition=models.Q(("run_due_at__isnull", False)), fields=["run_due_at"], name="agent_run_due"
            ),
        ),
        migrations.AddField(
            model_name="contract",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="contracts", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="contract",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="contract",
            constraint=models.UniqueConstraint(fields=("agent", "version"), name="one_contract_per_version"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "created_at", "id"], name="run_in_order"),
        ),
        Isolate("principal", "Contract", "Run"),
    ]
