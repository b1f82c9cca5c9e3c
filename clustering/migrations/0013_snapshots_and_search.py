import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.text
from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations, models

import clustering.models.snapshots


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0012_flat_imports"),
    ]

    operations = [
        TrigramExtension(),
        migrations.CreateModel(
            name="StoredSnapshot",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="clustering.run",
                    ),
                ),
                (
                    "file",
                    models.FileField(max_length=200, upload_to=clustering.models.snapshots.snapshot_path),
                ),
                ("corrected", models.BinaryField()),
                ("checkpoint", models.JSONField(null=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="track",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Upper(
                        models.Func(
                            "object_id",
                            models.Value("\n"),
                            django.db.models.functions.comparison.Cast(
                                models.Func(
                                    "attributes", models.Value("$.*"), function="jsonb_path_query_array"
                                ),
                                models.TextField(),
                            ),
                            arg_joiner=" || ",
                            output_field=models.TextField(),
                            template="%(expressions)s",
                        )
                    ),
                    "gin_trgm_ops",
                ),
                name="track_search",
            ),
        ),
    ]
