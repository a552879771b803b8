from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0008_rules"),
    ]

    operations = [
        migrations.AddField(
            model_name="principal",
            name="provider_names",
            field=models.JSONField(db_default={}, default=dict, help_text="What SCIM knows them by."),
        ),
        migrations.AddField(
            model_name="principal",
            name="provisioned",
            field=models.CharField(
                blank=True,
                choices=[("active", "Active"), ("inactive", "Inactive"), ("deleted", "Deleted")],
                db_default="",
                default="",
                help_text="What SCIM last said.",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="principal",
            name="successors",
            field=models.JSONField(db_default={}, default=dict, help_text="Who was handed each of a leaver's duties."),
        ),
        migrations.AlterField(
            model_name="accesschange",
            name="of",
            field=models.CharField(
                choices=[
                    ("roles", "Roles"),
                    ("team", "Team"),
                    ("approvers", "Approvers"),
                    ("token", "Token"),
                    ("owner", "Owner"),
                    ("users", "Users"),
                    ("invitation", "Invitation"),
                    ("return", "Reactivation"),
                    ("email", "Email"),
                    ("provider", "Provider"),
                    ("rights", "Rights"),
                    ("scope", "Scope"),
                    ("board", "Board"),
                    ("handover", "Handover"),
                ],
                max_length=10,
            ),
        ),
    ]
