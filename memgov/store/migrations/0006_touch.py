import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0005_privacy"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunSQL("CREATE SEQUENCE store_entry_touch"),
        migrations.AddField(
            model_name="entry",
            name="touch",
            field=models.BigIntegerField(
                default=0,
                help_text="A trigger raises it on any change. Under the scope's lock, that is the order of commits.",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["scope", "touch"], name="entry_touched"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="entry",
            trigger=pgtrigger.compiler.Trigger(
                name="touched",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="NEW.touch = nextval('store_entry_touch'); RETURN NEW;",
                    hash="0aa28fa30720bf2bb5bd335811a274b586758759",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_touched_24ec3",
                    table="store_entry",
                    when="BEFORE",
                ),
            ),
        ),
    ]
