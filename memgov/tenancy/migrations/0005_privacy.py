import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0004_sealed_log"),
    ]

    operations = [
        migrations.AddField(
            model_name="principal",
            name="erased_at",
            field=models.DateTimeField(help_text="While set, a fleet file gives them no name or email.", null=True),
        ),
        migrations.AddField(
            model_name="principal",
            name="purposes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=64),
                help_text="An agent's. Null allows any.",
                null=True,
                size=None,
            ),
        ),
    ]
