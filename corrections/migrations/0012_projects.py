from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0011_rules"),
    ]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="project",
            field=models.CharField(blank=True, db_default="", default="", max_length=64),
        ),
    ]
