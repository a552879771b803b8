import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memgov.core.models
from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0001_initial"),
        ("store", "0002_upkeep"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("tenant_id", models.BigIntegerField(db_default=memgov.core.models.CurrentTenant(), editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField()),
                ("count", models.PositiveBigIntegerField()),
                ("last_at", models.DateTimeField(help_text="created_at is the first.")),
            ],
        ),
        migrations.AddField(
            model_name="manifest",
            name="tallied",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="manifest",
            index=models.Index(condition=models.Q(("tallied", False)), fields=["tenant_id"], name="manifest_untallied"),
        ),
        migrations.AddField(
            model_name="tally",
            name="entry",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="store.entry"
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="reader",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("entry", "version", "reader", "user"), name="one_tally", nulls_distinct=False
            ),
        ),
        Isolate("Tally"),
    ]
