from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0003_tiers"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="main_only",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="entry",
            name="origin",
            field=models.JSONField(help_text="Where it stands in the file that it was imported from.", null=True),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="main_only",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="historicalentry",
            name="origin",
            field=models.JSONField(help_text="Where it stands in the file that it was imported from.", null=True),
        ),
    ]
