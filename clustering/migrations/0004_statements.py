import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0003_routes"),
    ]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="entries",
            field=models.BinaryField(default=b"\x01"),
        ),
        migrations.AddField(
            model_name="correction",
            name="first_number",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="correction",
            name="horizon",
            field=models.PositiveIntegerField(default=2147483647),
        ),
        migrations.AddField(
            model_name="notice",
            name="schedule",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="clustering.schedule",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="author",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="log_revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="unapplied",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="runcluster",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="correction",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="corrections",
                to="clustering.run",
            ),
        ),
        migrations.CreateModel(
            name="StoredSighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_number", models.PositiveIntegerField()),
                ("rank", models.PositiveIntegerField()),
                ("entries", models.BinaryField()),
                (
                    "series",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="clustering.series",
                    ),
                ),
            ],
        ),
    ]
