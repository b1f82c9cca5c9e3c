import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0014_shared_work"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="membership",
            name="run_samples",
        ),
        migrations.RemoveIndex(
            model_name="membership",
            name="cluster_samples",
        ),
        migrations.RemoveIndex(
            model_name="membership",
            name="outliers",
        ),
        migrations.RemoveField(
            model_name="membership",
            name="sample_key",
        ),
        migrations.AlterField(
            model_name="membership",
            name="track",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memberships",
                to="clustering.track",
            ),
        ),
        migrations.AddIndex(
            model_name="membership",
            index=models.Index(fields=["run"], name="run_memberships"),
        ),
        migrations.AddIndex(
            model_name="track",
            index=models.Index(
                condition=models.Q(("retired_at", None)),
                fields=["dataset", "fingerprint"],
                name="current_tracks",
            ),
        ),
        migrations.AddIndex(
            model_name="track",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["attributes"], name="track_attributes", opclasses=["jsonb_path_ops"]
            ),
        ),
    ]
