import django.contrib.postgres.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0010_search_index"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="applies",
            field=models.JSONField(help_text="Names, each with the values for which it holds.", null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="overrides",
            field=models.CharField(max_length=36, null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="applies",
            field=models.JSONField(help_text="Names, each with the values for which it holds.", null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="overrides",
            field=models.CharField(max_length=36, null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="allowed_contacts",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=254), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="scope",
            name="confirm_hours",
            field=models.PositiveSmallIntegerField(db_default=24, default=24),
        ),
        migrations.AddField(
            model_name="scope",
            name="each_team",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Each named approver gives one approval."
            ),
        ),
        migrations.AlterField(
            model_name="grant",
            name="right",
            field=models.CharField(
                choices=[("read", "Read"), ("approve", "Approve"), ("on_call", "On Call")], max_length=10
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("overrides__isnull", False)), fields=["scope"], name="entry_overriding"
            ),
        ),
    ]
