import uuid

import django.contrib.postgres.fields
import django.db.models.constraints
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
import memgov.store.models.entry
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Scope",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "level",
                    models.CharField(
                        choices=[("user", "User"), ("agent", "Agent"), ("workflow", "Workflow"), ("shared", "Shared")],
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("quorum", models.PositiveSmallIntegerField(default=1)),
                ("self_approval", models.BooleanField(default=False)),
                (
                    "require",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("source", "a source"),
                                ("checked_at", "when the source was checked"),
                                ("corrected", "a corrected case"),
                                ("known_good", "a known-good case"),
                                ("boundary", "a boundary case"),
                            ],
                            max_length=20,
                        ),
                        default=list,
                        size=None,
                    ),
                ),
                ("review_days", models.PositiveSmallIntegerField(default=90)),
                ("main_only", models.BooleanField(default=False)),
                (
                    "contacts",
                    models.CharField(
                        blank=True,
                        choices=[("refuse", "Refuse"), ("redact", "Redact"), ("allow", "Allow")],
                        help_text="Blank follows the tenant.",
                        max_length=10,
                    ),
                ),
                (
                    "replay",
                    models.JSONField(
                        default=dict, help_text="The runner's settings, where they differ from the defaults."
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("head", models.PositiveBigIntegerField(default=0)),
                (
                    "stamp",
                    models.UUIDField(
                        default=uuid.uuid4,
                        help_text="New with each head. Caches use it, because a head's number recurs after a transaction is undone.",
                    ),
                ),
                (
                    "holder",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "rollback_owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "writer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalEntry",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=0)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("key", models.CharField(max_length=200, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("preference", "Preference"),
                            ("reminder", "Reminder"),
                            ("rule", "Rule"),
                            ("identity", "Identity"),
                            ("skill", "Skill"),
                            ("episode", "Episode"),
                            ("handoff", "Handoff"),
                        ],
                        default="fact",
                        max_length=12,
                    ),
                ),
                ("section", models.CharField(max_length=500, null=True)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), default=list, size=None
                    ),
                ),
                ("data", models.JSONField(null=True)),
                ("pinned", models.BooleanField(default=False)),
                ("uncertain", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                ("source", models.TextField(blank=True)),
                ("card_id", models.UUIDField(null=True)),
                ("updated_at", models.DateTimeField()),
                ("review_at", models.DateTimeField()),
                (
                    "salt",
                    models.CharField(
                        help_text="New with each version; opens its commitment in the audit log.", max_length=32
                    ),
                ),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "writer",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="store.scope",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical entry",
                "verbose_name_plural": "historical entries",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("right", models.CharField(choices=[("read", "Read"), ("approve", "Approve")], max_length=10)),
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="store.scope"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=0)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("key", models.CharField(max_length=200, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("preference", "Preference"),
                            ("reminder", "Reminder"),
                            ("rule", "Rule"),
                            ("identity", "Identity"),
                            ("skill", "Skill"),
                            ("episode", "Episode"),
                            ("handoff", "Handoff"),
                        ],
                        default="fact",
                        max_length=12,
                    ),
                ),
                ("section", models.CharField(max_length=500, null=True)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), default=list, size=None
                    ),
                ),
                ("data", models.JSONField(null=True)),
                ("pinned", models.BooleanField(default=False)),
                ("uncertain", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                ("source", models.TextField(blank=True)),
                ("card_id", models.UUIDField(null=True)),
                ("updated_at", models.DateTimeField()),
                ("review_at", models.DateTimeField()),
                (
                    "salt",
                    models.CharField(
                        help_text="New with each version; opens its commitment in the audit log.", max_length=32
                    ),
                ),
                ("quarantined_at", models.DateTimeField(null=True)),
                ("quarantine_reason", models.TextField(blank=True, help_text="For the last quarantine or release.")),
                (
                    "live_key",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Case(models.When(retired=False, then=models.F("key"))),
                        output_field=models.CharField(max_length=200, null=True),
                    ),
                ),
                (
                    "writer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="entries", to="store.scope"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
            },
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("model", models.CharField(max_length=300)),
                ("digest", models.CharField(max_length=64)),
                (
                    "embedding",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=memgov.store.models.entry.RealField(), size=None
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="store.scope"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(fields=("tenant_id", "level", "name"), name="one_scope_per_address"),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.CheckConstraint(condition=models.Q(("quorum__gte", 1)), name="quorum_is_somebody"),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("holder__isnull", False),
                        ("level__in", ["user", "agent"]),
                        ("rollback_owner", None),
                        ("writer", None),
                    ),
                    models.Q(
                        ("holder", None),
                        ("level__in", ["workflow", "shared"]),
                        ("rollback_owner__isnull", False),
                        ("writer__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="scope_has_its_people",
            ),
        ),
        migrations.AddConstraint(
            model_name="historicalentry",
            constraint=models.UniqueConstraint(fields=("id", "version"), name="one_row_per_version"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("scope", "principal", "right"), name="one_grant"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["scope", "created_at", "id"], name="entry_in_order"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("quarantined_at__isnull", False)), fields=["tenant_id"], name="entry_quarantined"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                deferrable=django.db.models.constraints.Deferrable["DEFERRED"],
                fields=("scope", "live_key"),
                name="one_live_entry_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="vector",
            constraint=models.UniqueConstraint(fields=("scope", "model", "digest"), name="one_vector_per_text"),
        ),
        Isolate("Scope", "HistoricalEntry", "Grant", "Entry", "Vector"),
    ]
