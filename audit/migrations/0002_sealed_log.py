import uuid

import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("after", models.BigIntegerField()),
                ("seq", models.BigIntegerField()),
                ("statement", models.JSONField()),
                ("copied", models.BooleanField(default=False)),
            ],
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="event",
            name="never_removed",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="never_removed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'Audit events cannot be deleted';",
                    hash="b97f49e92dba899b1aa4f49fd813798b8faac7d9",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_never_removed_5ab97",
                    table="audit_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="kept_for_a_year",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF OLD.seq IS NULL OR OLD.at > now() - interval '364 days' THEN\n                        RAISE EXCEPTION 'Only old, sealed audit events can be deleted';\n                    END IF;\n                    RETURN OLD;\n                ",
                    hash="ea2fd27fae766f93f156d263e0bbeb0cd97724dd",
                    operation="DELETE",
                    pgid="pgtrigger_kept_for_a_year_8548a",
                    table="audit_event",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(fields=["tenant_id", "created_at"], name="checkpoint_age"),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(
                condition=models.Q(("copied", False)), fields=["tenant_id", "seq"], name="checkpoint_uncopied"
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("tenant_id", "seq"), name="one_checkpoint_per_seq"),
        ),
        Isolate("Checkpoint"),
    ]
