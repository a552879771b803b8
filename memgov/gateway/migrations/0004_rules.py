import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0003_outcomes"),
    ]

    operations = [
        migrations.AddField(
            model_name="manifest",
            name="trials",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                default=list,
                help_text="The cards that were laid over what it read.",
                size=None,
            ),
        ),
    ]
