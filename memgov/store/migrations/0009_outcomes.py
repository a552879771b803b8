from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0008_change_seq"),
    ]

    operations = [
        migrations.AddField(
            model_name="scope",
            name="keep_questions_days",
            field=models.PositiveSmallIntegerField(db_default=0, default=0, help_text="0 keeps none."),
        ),
    ]
