import django.contrib.postgres.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0002_upkeep"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="manifest",
            name="asked_of",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), default=list, size=None),
        ),
        migrations.AddField(
            model_name="manifest",
            name="limit",
            field=models.PositiveSmallIntegerField(
                help_text="A recall's. Other reads are not in order of rank.", null=True
            ),
        ),
        migrations.AddField(
            model_name="manifest",
            name="purpose",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="manifest",
            name="question",
            field=models.TextField(blank=True, help_text="Only if a scope that was read keeps its questions."),
        ),
        migrations.AddField(
            model_name="manifest",
            name="subject",
            field=models.CharField(blank=True, max_length=128),
        ),
        migrations.AddIndex(
            model_name="manifest",
            index=models.Index(
                condition=models.Q(("question", ""), _negated=True),
                fields=["tenant_id", "created_at"],
                name="manifest_with_question",
            ),
        ),
    ]
