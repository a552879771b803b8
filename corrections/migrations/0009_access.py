import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0008_outcomes"),
    ]

    operations = [
        migrations.AddField(
            model_name="card",
            name="first_approvers",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                help_text="Who approved its scope when it came there. Null if that is not known.",
                null=True,
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="approvers_added_later",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64),
                db_default=[],
                default=list,
                help_text="Made approvers after it was opened.",
                size=None,
            ),
        ),
    ]
