import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Flag",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField()),
                ("reason", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="entry",
            name="flagged_at",
            field=models.DateTimeField(help_text="Set while a reader's flag stands.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="warned_of",
            field=models.DateTimeField(help_text="The expires_at that its owners have been warned of.", null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="lifetime_days",
            field=models.PositiveSmallIntegerField(help_text="For a new entry with no expires_at.", null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="marks_stamp",
            field=models.UUIDField(
                default=uuid.uuid4,
                help_text="New when an entry is kept or flagged, which readers see but no replay depends on.",
            ),
        ),
        migrations.AddField(
            model_name="scope",
            name="review_at",
            field=models.DateTimeField(help_text="When its next review is due. Null until its first entry.", null=True),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False), ("retired", False)),
                fields=["tenant_id", "expires_at"],
                name="entry_expiring",
            ),
        ),
        migrations.AddIndex(
            model_name="scope",
            index=models.Index(fields=["tenant_id", "review_at"], name="scope_review_due"),
        ),
        migrations.AddField(
            model_name="flag",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="flags", to="store.entry"
            ),
        ),
        migrations.AddField(
            model_name="flag",
            name="reader",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="flag",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddConstraint(
            model_name="flag",
            constraint=models.UniqueConstraint(
                fields=("entry", "reader", "user"), name="one_flag_per_reader", nulls_distinct=False
            ),
        ),
        migrations.RunSQL(
            "UPDATE store_scope s SET review_at = (SELECT min(review_at) FROM store_entry WHERE scope_id = s.id AND NOT retired);"
            "SET CONSTRAINTS ALL IMMEDIATE"
        ),
        Isolate("Flag"),
    ]
