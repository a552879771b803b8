import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from memgov.core.isolation import Isolate


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0007_access"),
    ]

    operations = [
        migrations.AddField(
            model_name="principal",
            name="away_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="principal",
            name="stand_in",
            field=models.ForeignKey(
                help_text="Set while away.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="principal",
            name="trial_until",
            field=models.DateTimeField(help_text="An agent has no card on trial after this.", null=True),
        ),
        migrations.AddField(
            model_name="principal",
            name="writes_reviewed",
            field=models.BooleanField(db_default=False, default=False, help_text="Each of its writes is a card."),
        ),
        migrations.AddField(
            model_name="principal",
            name="is_staging",
            field=models.BooleanField(db_default=False, default=False, help_text="Open cards may be tried on it."),
        ),
        migrations.AddField(
            model_name="tenant",
            name="allowed_contacts",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=254), db_default=[], default=list, size=None
            ),
        ),
        Isolate("Principal"),
    ]
