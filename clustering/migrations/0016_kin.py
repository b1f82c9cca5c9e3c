from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0015_lighter_memberships"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="kin",
            field=models.JSONField(default=dict),
        ),
    ]
