from django.db import migrations, models

HELP = "A trigger raises it on any change. Under the scope's lock, that is the order of commits."


class Migration(migrations.Migration):
    dependencies = [("store", "0007_latest")]

    operations = [
        migrations.SeparateDatabaseAndState(  # the column keeps its name
            state_operations=[
                migrations.RemoveIndex("entry", "entry_touched"),
                migrations.RenameField("entry", "touch", "change_seq"),
                migrations.AlterField(
                    "entry", "change_seq", models.BigIntegerField(db_column="touch", default=0, help_text=HELP)
                ),
                migrations.AddIndex("entry", models.Index(fields=["scope", "change_seq"], name="entry_touched")),
            ]
        )
    ]
