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
        ("store", "0002_upkeep"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("use_case", models.CharField(max_length=200)),
                ("ttl", models.DurationField()),
                ("expires_at", models.DateTimeField()),
                (
                    "time_left",
                    models.DurationField(help_text="Set while it is suspended, when its clock is stopped.", null=True),
                ),
                ("waits_for", models.UUIDField(help_text="The card that it was suspended for.", null=True)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Setup",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("ontology", models.JSONField(default=dict)),
                (
                    "model",
                    models.JSONField(
                        help_text="The chat model that may read journals and make suggestions.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "digest",
                    models.CharField(help_text="A keyed hash of the agent, user, key and value.", max_length=64),
                ),
                (
                    "sessions",
                    django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), default=list, size=None),
                ),
                ("promoted", models.BooleanField(default=False)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("ref", models.CharField(max_length=128)),
            ],
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("change", models.CharField(max_length=10)),
                ("key", models.CharField(blank=True, max_length=200)),
                ("preview", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Value",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("key", models.CharField(max_length=200)),
                (
                    "json",
                    models.TextField(
                        help_text="As text, so that it comes back as it was sent, null and key order included."
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("size", models.PositiveIntegerField(help_text="Of the key and the value, in bytes.")),
                ("updated_at", models.DateTimeField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="scope",
            name="scope_has_its_people",
        ),
        migrations.AddField(
            model_name="entry",
            name="audience",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64),
                default=list,
                help_text="On a board; empty is everyone.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="cold_at",
            field=models.DateTimeField(help_text="When an old episode stopped being recalled.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="corrected_by",
            field=models.UUIDField(help_text="The latest episode that corrects this one.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="corrects",
            field=models.CharField(max_length=36, null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="day",
            field=models.DateField(help_text="An episode's, in the tenant's time zone.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="derived_from",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=36), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="kept_version",
            field=models.PositiveIntegerField(help_text="The last that an owner kept.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="merge",
            field=models.CharField(
                choices=[("cas", "compare-and-set"), ("append", "append"), ("union", "set union")],
                max_length=6,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="triple",
            field=models.JSONField(help_text="A typed fact's subject, relation and object.", null=True),
        ),
        migrations.AddField(
            model_name="flag",
            name="answered",
            field=models.BooleanField(
                default=False, help_text="Kept, so that undoing the answer brings the flag back."
            ),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="audience",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64),
                default=list,
                help_text="On a board; empty is everyone.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="corrects",
            field=models.CharField(max_length=36, null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="day",
            field=models.DateField(help_text="An episode's, in the tenant's time zone.", null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="derived_from",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=36), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="merge",
            field=models.CharField(
                choices=[("cas", "compare-and-set"), ("append", "append"), ("union", "set union")],
                max_length=6,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="triple",
            field=models.JSONField(help_text="A typed fact's subject, relation and object.", null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="cold_days",
            field=models.PositiveSmallIntegerField(default=90, help_text="Until an episode goes cold."),
        ),
        migrations.AddField(
            model_name="scope",
            name="pass_days",
            field=models.PositiveSmallIntegerField(default=7, help_text="Between maintenance passes."),
        ),
        migrations.AddField(
            model_name="scope",
            name="pass_told_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="passed_until",
            field=models.DateTimeField(help_text="The last pass covered episodes written up to then.", null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="restricted",
            field=models.JSONField(default=dict, help_text="Fields of `data`, each with the readers who see it."),
        ),
        migrations.AddField(
            model_name="scope",
            name="schema",
            field=models.JSONField(help_text="A JSON Schema for `data`.", null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="suggested_until",
            field=models.DateTimeField(help_text="The model has been sent episodes written up to then.", null=True),
        ),
        migrations.AlterField(
            model_name="entry",
            name="flagged_at",
            field=models.DateTimeField(help_text="Of the latest flag, while any stands.", null=True),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("fact", "Fact"),
                    ("preference", "Preference"),
                    ("reminder", "Reminder"),
                    ("rule", "Rule"),
                    ("identity", "Identity"),
                    ("skill", "Skill"),
                    ("episode", "Episode"),
                    ("handoff", "Handoff"),
                    ("file", "File"),
                ],
                default="fact",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="historicalentry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("fact", "Fact"),
                    ("preference", "Preference"),
                    ("reminder", "Reminder"),
                    ("rule", "Rule"),
                    ("identity", "Identity"),
                    ("skill", "Skill"),
                    ("episode", "Episode"),
                    ("handoff", "Handoff"),
                    ("file", "File"),
                ],
                default="fact",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="scope",
            name="level",
            field=models.CharField(
                choices=[
                    ("user", "User"),
                    ("agent", "Agent"),
                    ("board", "Board"),
                    ("workflow", "Workflow"),
                    ("shared", "Shared"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(condition=models.Q(("kind", "episode")), fields=["scope", "day"], name="episode_by_day"),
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
                        ("level__in", ["board", "workflow", "shared"]),
                        ("rollback_owner__isnull", False),
                        ("writer__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="scope_has_its_people",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="agent",
            field=models.ForeignKey(
                help_text="Or a person, with their token.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddConstraint(
            model_name="setup",
            constraint=models.UniqueConstraint(fields=("tenant_id",), name="one_setup"),
        ),
        migrations.AddConstraint(
            model_name="sighting",
            constraint=models.UniqueConstraint(fields=("tenant_id", "digest"), name="one_sighting"),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.UniqueConstraint(fields=("tenant_id", "ref"), name="one_subject_per_ref"),
        ),
        migrations.AddField(
            model_name="session",
            name="subject",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="sessions", to="store.subject"
            ),
        ),
        migrations.AddField(
            model_name="trace",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="trace", to="store.session"
            ),
        ),
        migrations.AddField(
            model_name="value",
            name="session",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="state", to="store.session"
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("ended_at", None)), fields=["tenant_id", "expires_at"], name="session_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="value",
            constraint=models.UniqueConstraint(fields=("session", "key"), name="one_value_per_key"),
        ),
        Isolate("Setup", "Sighting", "Subject", "Session", "Trace", "Value"),
    ]
