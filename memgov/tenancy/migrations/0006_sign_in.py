from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mfa", "0003_authenticator_type_uniq"),
        ("tenancy", "0005_privacy"),
    ]

    operations = [
        migrations.AddField(
            model_name="principal",
            name="identity",
            field=models.CharField(blank=True, help_text="A hash of their provider and their id there.", max_length=64),
        ),
        migrations.AddField(
            model_name="tenant",
            name="sign_in",
            field=models.JSONField(default=dict, help_text="Its identity provider, and what it requires. No secret."),
        ),
        # allauth's table has no tenant of its own, so a row is visible where its person is.
        migrations.RunSQL(
            "ALTER TABLE mfa_authenticator ENABLE ROW LEVEL SECURITY; "
            "CREATE POLICY tenant ON mfa_authenticator USING (EXISTS (SELECT FROM tenancy_principal p WHERE p.id = user_id))"
        ),
    ]
