import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
import memgov.store.models.entry
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0009_outcomes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="IndexRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("index_id", models.BigIntegerField()),
                ("entry_id", models.UUIDField()),
                ("version", models.PositiveIntegerField()),
                ("held_from", models.DateTimeField()),
                ("held_until", models.DateTimeField(null=True)),
                ("is_window", models.BooleanField()),
                ("is_open", models.BooleanField()),
                ("terms", models.BinaryField(help_text="An 8-byte hash of each term.")),
                ("passage", models.JSONField(null=True)),
                (
                    "embedding",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=memgov.store.models.entry.RealField(), null=True, size=None
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "index_id",
                        "term",
                        "is_current",
                        "row_id",
                        "weight",
                        "tenant_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("index_id", models.BigIntegerField()),
                ("term", models.BigIntegerField()),
                ("row_id", models.BigIntegerField()),
                (
                    "weight",
                    models.SmallIntegerField(
                        help_text="BM25's weight for the term's count in the row, in thousandths."
                    ),
                ),
                ("is_current", models.BooleanField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StoredIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("model", models.CharField(max_length=300)),
                (
                    "change_seq",
                    models.BigIntegerField(default=-1, help_text="Entries changed up to this number are in the index."),
                ),
                (
                    "is_ready",
                    models.BooleanField(default=False, help_text="It has caught up with its scope at least once."),
                ),
                ("row_count", models.BigIntegerField(default=0, help_text="Of the current rows, windows aside.")),
                ("term_count", models.BigIntegerField(default=0, help_text="In those rows together.")),
                (
                    "open_count",
                    models.BigIntegerField(default=0, help_text="How many of those rows every reader may see."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TermCount",
            fields=[
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "index_id", "term", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("index_id", models.BigIntegerField()),
                ("term", models.BigIntegerField()),
                ("rows", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("subject", None)), fields=["scope", "change_seq"], name="entry_changed"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(
                    ("retired", False),
                    models.Q(("quarantined_at__isnull", False), ("cold_at__isnull", False), _connector="OR"),
                ),
                fields=["scope"],
                name="entry_withheld",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(
                    ("retired", False),
                    models.Q(
                        ("kind__in", ["identity", "skill", "handoff", "file"]),
                        ("pinned", True),
                        ("triple__isnull", False),
                        ("expires_at__isnull", False),
                        _connector="OR",
                    ),
                ),
                fields=["scope", "kind"],
                name="entry_standing_out",
            ),
        ),
        migrations.AddIndex(
            model_name="indexrow",
            index=models.Index(fields=["index_id", "entry_id"], name="index_row_of_entry"),
        ),
        migrations.AddField(
            model_name="storedindex",
            name="scope",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="store.scope"
            ),
        ),
        migrations.AddConstraint(
            model_name="storedindex",
            constraint=models.UniqueConstraint(fields=("scope", "model"), name="one_index_per_model"),
        ),
        Isolate("StoredIndex", "IndexRow", "Posting", "TermCount"),
        # Last, since this alone holds up reads until the migration commits.
        migrations.RemoveIndex(
            model_name="entry",
            name="entry_touched",
        ),
    ]
