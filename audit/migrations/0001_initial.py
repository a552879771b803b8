import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=60)),
                ("actor_id", models.UUIDField(null=True)),
                ("user_id", models.UUIDField(help_text="The person whom an agent acted for.", null=True)),
                ("target_type", models.CharField(blank=True, max_length=30)),
                ("target_id", models.UUIDField(null=True)),
                ("scope_id", models.UUIDField(null=True)),
                ("details", models.JSONField(default=dict)),
                ("seq", models.BigIntegerField(null=True)),
                ("chain_hash", models.BinaryField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant_id", "-id"], name="event_newest"),
                    models.Index(fields=["target_id"], name="event_target"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant_id", "seq"), name="one_event_per_seq"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("chain_hash", None), ("seq", None)),
                            models.Q(("chain_hash__isnull", False), ("seq__isnull", False)),
                            _connector="OR",
                        ),
                        name="seal_is_whole",
                    ),
                ],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="never_removed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'Audit events cannot be deleted';",
                    hash="e83874a8c66a0dd78e43857298c4696f190a431d",
                    level="STATEMENT",
                    operation="DELETE OR TRUNCATE",
                    pgid="pgtrigger_never_removed_5ab97",
                    table="audit_event",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="event",
            trigger=pgtrigger.compiler.Trigger(
                name="only_sealed_once",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF OLD.seq IS NOT NULL OR NEW.seq IS NULL\n                        OR to_jsonb(NEW) - 'seq' - 'chain_hash' <> to_jsonb(OLD) - 'seq' - 'chain_hash' THEN\n                        RAISE EXCEPTION 'Audit events cannot be changed';\n                    END IF;\n                    RETURN NEW;\n                ",
                    hash="e6fc6556dda8926124e6b37f0a669b55cf26cac6",
                    operation="UPDATE",
                    pgid="pgtrigger_only_sealed_once_812c9",
                    table="audit_event",
                    when="BEFORE",
                ),
            ),
        ),
        Isolate("Event"),
    ]
