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
        ("tenancy", "0006_sign_in"),
    ]

    operations = [
        migrations.CreateModel(
            name="AccessChange",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "of",
                    models.CharField(
                        choices=[
                            ("roles", "Roles"),
                            ("team", "Team"),
                            ("approvers", "Approvers"),
                            ("token", "Token"),
                            ("owner", "Owner"),
                            ("users", "Users"),
                            ("invitation", "Invitation"),
                            ("return", "Reactivation"),
                            ("email", "Email"),
                            ("provider", "Provider"),
                            ("rights", "Rights"),
                            ("scope", "Scope"),
                            ("board", "Board"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("made", "Made"), ("waiting", "Waiting"), ("agreed", "Agreed")],
                        default="made",
                        max_length=7,
                    ),
                ),
                (
                    "names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), default=list, size=None
                    ),
                ),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        Isolate("AccessChange"),
    ]
