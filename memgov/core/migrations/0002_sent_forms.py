import uuid

import django.utils.timezone
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "key",
                    models.CharField(
                        help_text="A keyed hash of the person, the page as drawn and what was sent.", max_length=64
                    ),
                ),
                ("led_to", models.TextField(help_text="A path, without its query.")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant_id", "key"), name="form_sent_once")],
            },
        ),
        Isolate("SentForm"),
    ]
