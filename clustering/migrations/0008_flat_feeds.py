import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clustering", "0007_answers_go_with_uploads")]

    operations = [
        migrations.RemoveField("dataset", "read_options"),
        migrations.RemoveField("dataset", "table_answers"),
        migrations.RemoveField("dataset", "cleaning_options"),
        migrations.AlterField(
            "rawpositions",
            "dataset",
            models.ForeignKey(
                "clustering.dataset",
                django.db.models.deletion.DO_NOTHING,
                related_name="+",
                db_index=False,
                db_constraint=False,
            ),
        ),
        migrations.AddIndex(
            "rawpositions",
            models.Index(
                fields=["dataset", "object_key", "until"], include=["since"], name="positions_by_time"
            ),
        ),
        migrations.RemoveIndex("track", "tracks_by_object"),
        migrations.AddIndex(
            "track",
            models.Index(
                fields=["dataset", "object_key", "ended_at"],
                include=["id", "retired_at", "started_at"],
                name="tracks_by_object",
            ),
        ),
        migrations.CreateModel(
            "PlacedFeatures",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("arrays", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        "clustering.run", django.db.models.deletion.CASCADE, related_name="placed_features"
                    ),
                ),
            ],
        ),
    ]
