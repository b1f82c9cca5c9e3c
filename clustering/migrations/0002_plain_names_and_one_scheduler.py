from django.apps.registry import Apps
from django.db import migrations, models

import clustering.models.job_kinds


def drop_what_is_rebuilt(apps: Apps, schema_editor: object) -> None:
    """The sweep now does these periodic tasks' work, and the half-done work of jobs has another stored form."""
    tasks = ["clustering.fire_schedule", "clustering.expire_previews"]
    apps.get_model("django_celery_beat", "PeriodicTask").objects.filter(task__in=tasks).delete()
    apps.get_model("clustering", "Stage").objects.exclude(output="").update(input_digest="")
    apps.get_model("clustering", "Insight").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0001_initial"),
        ("django_celery_beat", "0019_alter_periodictasks_options"),
    ]

    operations = [
        migrations.RenameField("rawpositions", "fates", "reasons"),
        migrations.RenameField("schedule", "stored_orders", "stored_config"),
        migrations.RemoveIndex("membership", "clustering__run_id_2637e2_idx"),
        migrations.RemoveIndex("membership", "clustering__cluster_cff6a6_idx"),
        migrations.RemoveIndex("membership", "outliers"),
        migrations.RenameField("membership", "lot", "sample_key"),
        migrations.AddIndex("membership", models.Index(fields=["run", "sample_key"], name="run_samples")),
        migrations.AddIndex(
            "membership", models.Index(fields=["cluster", "run", "sample_key"], name="cluster_samples")
        ),
        migrations.AddIndex(
            "membership",
            models.Index(fields=["run", "sample_key"], condition=models.Q(outlier=True), name="outliers"),
        ),
        migrations.AlterField(
            "job", "kind", models.CharField(choices=clustering.models.job_kinds.kind_choices, max_length=10)
        ),
        migrations.RunPython(drop_what_is_rebuilt),
    ]
