import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0003_tiers"),
    ]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="log_years",
            field=models.PositiveSmallIntegerField(default=5),
        ),
        migrations.AddField(
            model_name="tenant",
            name="outbound_hosts",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=253), help_text="Null allows any.", null=True, size=None
            ),
        ),
    ]
