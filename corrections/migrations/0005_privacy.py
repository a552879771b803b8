import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0004_files"),
        ("store", "0005_privacy"),
    ]

    operations = [
        migrations.AddField(
            model_name="card",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="replaytoken",
            name="about",
            field=models.JSONField(default=list, help_text="Each subject and purpose that it may name."),
        ),
        migrations.CreateModel(
            name="CardSubject",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "purpose",
                    models.CharField(
                        blank=True,
                        help_text="Blank if the card only came of a session or a read about the subject.",
                        max_length=64,
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="subjects",
                        to="corrections.card",
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="store.subject"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("card", "subject", "purpose"), name="one_card_subject")
                ],
            },
        ),
        Isolate("CardSubject"),
    ]
