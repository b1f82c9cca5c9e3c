import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clustering", "0013_snapshots_and_search")]

    operations = [
        # These hold only what an unfinished run had saved for its retry, which then encodes those tracks again.
        migrations.DeleteModel("Block"),
        migrations.DeleteModel("Encoding"),
        migrations.CreateModel(
            name="SharedWork",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=20)),
                ("arrays", models.BinaryField()),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shared_work",
                        to="clustering.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("arrays", models.BinaryField()),
                ("taken_at", models.DateTimeField(null=True)),
                ("result", models.BinaryField(null=True)),
                (
                    "work",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="clustering.sharedwork",
                    ),
                ),
            ],
        ),
        # PostgreSQL would spend longer on compressing these hashes and floats than on all the rest, for little gain.
        migrations.RunSQL(
            [
                f"ALTER TABLE clustering_{table} ALTER {column} SET STORAGE EXTERNAL"
                for table, column in [
                    ("sharedwork", "arrays"),
                    ("block", "arrays"),
                    ("block", "result"),
                    ("correction", "entries"),
                    ("storedsighting", "entries"),
                    ("storedsnapshot", "corrected"),
                    ("placedfeatures", "arrays"),
                    ("insight", "answer"),
                ]
            ],
            migrations.RunSQL.noop,
        ),
    ]
