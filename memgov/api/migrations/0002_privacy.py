import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("api", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="keptreply",
            name="ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                default=list,
                help_text="Those in the body, by which an erasure finds it.",
                size=None,
            ),
        ),
        migrations.AlterField(
            model_name="keptreply",
            name="body",
            field=models.TextField(blank=True, help_text="Emptied by an erasure."),
        ),
    ]
