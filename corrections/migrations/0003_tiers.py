import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0002_upkeep"),
    ]

    operations = [
        migrations.AddField(
            model_name="card",
            name="sessions",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                default=list,
                help_text="Whose contexts show it until it is decided.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="absorbed",
            field=models.UUIDField(help_text="The entry that was merged into this one.", null=True),
        ),
        migrations.AddField(
            model_name="decision",
            name="was_flags",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), default=list, size=None),
        ),
        migrations.AlterField(
            model_name="decision",
            name="card",
            field=models.ForeignKey(
                help_text="Of a move or a renewal.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="corrections.card",
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="verb",
            field=models.CharField(
                choices=[
                    ("keep", "Kept"),
                    ("edit", "Edited"),
                    ("merge", "Merged into another entry"),
                    ("absorb", "Merged with another entry"),
                    ("move", "Moved"),
                    ("file", "Made a file"),
                    ("renew", "Renewed"),
                    ("retire", "Retired"),
                ],
                max_length=10,
            ),
        ),
    ]
