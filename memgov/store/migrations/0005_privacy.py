import uuid

import django.db.models.constraints
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0004_files"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Consent",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("purpose", models.CharField(max_length=64)),
                (
                    "basis",
                    models.CharField(
                        choices=[("consent", "Consent"), ("legitimate_interest", "Legitimate interest")], max_length=20
                    ),
                ),
                ("evidence", models.TextField()),
                (
                    "end",
                    models.CharField(
                        blank=True,
                        choices=[("replaced", "Replaced"), ("withdrawn", "Withdrawn"), ("erased", "Erased")],
                        max_length=10,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="entry",
            name="one_live_entry_per_key",
        ),
        migrations.AddField(
            model_name="entry",
            name="consent_id",
            field=models.UUIDField(help_text="The record of the basis on which this version was written.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="erased_at",
            field=models.DateTimeField(help_text="Its rows stay, emptied, for receipts and manifests.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="subject",
            field=models.CharField(max_length=128, null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="subject",
            field=models.CharField(max_length=128, null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="purpose",
            field=models.CharField(max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="consent_id",
            field=models.UUIDField(help_text="The record of the basis on which this version was written.", null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="erased_at",
            field=models.DateTimeField(help_text="Its rows stay, emptied, for receipts and manifests.", null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="purpose",
            field=models.CharField(max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="erased_at",
            field=models.DateTimeField(
                help_text="Of its latest erasure. Caches keep nothing from before it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="setup",
            name="purposes",
            field=models.JSONField(default=dict, help_text="Each declared purpose, with its retention."),
        ),
        migrations.AddField(
            model_name="subject",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="subject",
            name="ref",
            field=models.CharField(
                help_text="A keyed hash of it, once the subject's erasure has finished.", max_length=128
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("subject__isnull", False)), fields=["tenant_id", "subject"], name="entry_about"
            ),
        ),
        migrations.AddField(
            model_name="consent",
            name="ended_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="consent",
            name="recorded_by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="consent",
            name="subject",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="consents", to="store.subject"
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="key_holder",
            field=models.GeneratedField(
                db_persist=True,
                expression=django.db.models.functions.comparison.Coalesce("subject", models.Value("")),
                output_field=models.CharField(max_length=128),
            ),
        ),
        migrations.AddConstraint(
            model_name="consent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("end", "")), fields=("subject", "purpose"), name="one_basis_in_force"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                deferrable=django.db.models.constraints.Deferrable["DEFERRED"],
                fields=("scope", "live_key", "key_holder"),
                name="one_live_entry_per_key",
            ),
        ),
        Isolate("Consent"),
    ]
