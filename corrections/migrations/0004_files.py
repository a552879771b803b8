import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0003_tiers"),
    ]

    operations = [
        migrations.AddField(
            model_name="card",
            name="arrival",
            field=models.CharField(blank=True, choices=[("import", "Import"), ("sync", "Sync")], max_length=6),
        ),
        migrations.AlterField(
            model_name="revision",
            name="needs_cases",
            field=models.BooleanField(default=True, help_text="False for a baseline, or a review's tidying."),
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=16), size=None),
                ),
                (
                    "card",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.card"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        Isolate("Offer"),
    ]
