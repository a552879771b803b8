import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("store", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Card",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("incomplete", "Incomplete"),
                            ("open", "Waiting for approval"),
                            ("approved", "Replaying"),
                            ("ready", "Ready to publish"),
                            ("published", "Published"),
                            ("rolled_back", "Rolled back"),
                            ("failed", "Replay failed"),
                            ("stale", "Stale"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                (
                    "authors",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        help_text="Whoever proposed it, changed its text or removed a case.",
                        size=None,
                    ),
                ),
                (
                    "missing",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=20), default=list, size=None
                    ),
                ),
                ("submissions", models.PositiveIntegerField(default=1)),
                ("reason", models.TextField(blank=True, help_text="Why it is closed, failed or stale.")),
                (
                    "sent_back",
                    models.BooleanField(default=False, help_text="It waits for its proposer's next revision."),
                ),
                ("claimed_at", models.DateTimeField(null=True)),
                (
                    "moved_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it came to its present state."
                    ),
                ),
                ("reminded_at", models.DateTimeField(null=True)),
                (
                    "decided_at",
                    models.DateTimeField(help_text="When it was published, rejected or withdrawn.", null=True),
                ),
                ("manifest_id", models.UUIDField(null=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "claimed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposed_for",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "publish_asked_by",
                    models.ForeignKey(
                        help_text="Its writer, if it is being replayed for them.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="cards", to="store.scope"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("text", models.TextField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="comments", to="corrections.card"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("versions", models.JSONField(help_text="[{entry, before, after}]; `before` is null for a new entry.")),
                ("cases_added", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("cases_retired", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                (
                    "approvers",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=64), size=None),
                ),
                ("policy", models.JSONField()),
                ("head", models.PositiveBigIntegerField(help_text="The scope's head once this was done.")),
                ("review_at", models.DateTimeField()),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="receipts", to="corrections.card"
                    ),
                ),
                (
                    "reverts",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reverted_by",
                        to="corrections.receipt",
                    ),
                ),
                (
                    "rollback_owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="store.scope"),
                ),
                (
                    "writer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("corrected", "Corrected"), ("known_good", "Known good"), ("boundary", "Boundary")],
                        max_length=12,
                    ),
                ),
                ("question", models.TextField()),
                ("assertions", models.JSONField()),
                ("top", models.PositiveSmallIntegerField(default=5)),
                ("live", models.BooleanField(default=True)),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="cases", to="store.scope"
                    ),
                ),
                (
                    "receipt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.receipt"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="card",
            name="receipt",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.receipt"
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="rollback_receipt",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.receipt"
            ),
        ),
        migrations.CreateModel(
            name="Repeat",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("evidence", models.JSONField(default=dict)),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="repeats", to="corrections.card"
                    ),
                ),
                (
                    "proposed_for",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("runner", models.CharField(default="retrieval", max_length=20)),
                ("deciding", models.BooleanField()),
                (
                    "verdict",
                    models.CharField(choices=[("pass", "Pass"), ("fail", "Fail"), ("error", "Error")], max_length=5),
                ),
                ("summary", models.TextField()),
                ("heads", models.JSONField(help_text="The head of each scope that it read, by the scope's id.")),
                (
                    "basis",
                    models.CharField(
                        db_index=True, help_text="Replays with one basis share their `before`.", max_length=64
                    ),
                ),
                ("keyword_only", models.BooleanField(default=False)),
                ("results", models.JSONField(default=list)),
                (
                    "answers",
                    models.JSONField(default=dict, help_text="What the agent or model said, by case and phase."),
                ),
                (
                    "scope",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="store.scope"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="receipt",
            name="replay",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.replay"
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="replay",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.replay"
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("correction", models.TextField(blank=True)),
                ("source", models.TextField(blank=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("changes", models.JSONField()),
                (
                    "cases",
                    models.JSONField(help_text="Each with the id that it takes into the golden set, and who added it."),
                ),
                (
                    "retire_cases",
                    django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), default=list, size=None),
                ),
                (
                    "closed_because",
                    models.TextField(blank=True, help_text="The card's reason, kept here because reopening clears it."),
                ),
                ("salt", models.CharField(max_length=32)),
                (
                    "fingerprint",
                    models.CharField(db_index=True, help_text="Equal for cards that repeat each other.", max_length=64),
                ),
                ("flags", models.JSONField(default=list, help_text="[{change, type, message}], with no memory text.")),
                ("entries", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=200), size=None),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="revisions", to="corrections.card"
                    ),
                ),
                (
                    "checked_by",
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
            name="ReplayToken",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("scopes", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("expires_at", models.DateTimeField()),
                (
                    "revision",
                    models.ForeignKey(
                        help_text="Laid over them.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="corrections.revision",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="replay",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="replays",
                to="corrections.revision",
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="revision",
            field=models.ForeignKey(
                help_text="Holds the source.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="corrections.revision",
            ),
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("related", models.JSONField(default=list)),
                (
                    "seen",
                    models.JSONField(
                        default=dict, help_text="For each scope compared: its stamp, and its latest write."
                    ),
                ),
                ("complete", models.BooleanField(default=False)),
                (
                    "about",
                    models.UUIDField(
                        help_text="The entry that a new text would supersede. The queue groups by it.", null=True
                    ),
                ),
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comparison",
                        to="corrections.revision",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="card",
            name="current",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="corrections.revision"
            ),
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "compatible",
                    models.JSONField(
                        default=list, help_text="[entry, version] of each conflict that they waved through."
                    ),
                ),
                (
                    "approver",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="approvals", to="corrections.revision"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("card", "number"), name="one_revision_per_number"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="receipt",
            trigger=pgtrigger.compiler.Trigger(
                name="permanent",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="b6418411bf7ce8bab4646451e30b344e7c94b0d3",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_permanent_a706e",
                    table="corrections_receipt",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(fields=["scope", "state"], name="card_queue"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(fields=("revision", "approver"), name="one_approval_per_person"),
        ),
        Isolate(
            "Card",
            "Comment",
            "Receipt",
            "Case",
            "Repeat",
            "Replay",
            "Revision",
            "ReplayToken",
            "Comparison",
            "Approval",
        ),
    ]
