import django.db.models.deletion
from django.db import migrations, models

GROUP = """
INSERT INTO clustering_cohort (run_id, machine_cluster_id, cluster_id)
SELECT DISTINCT run_id, machine_cluster_id, cluster_id FROM clustering_membership;

UPDATE clustering_membership m SET cohort_id = c.id FROM clustering_cohort c
WHERE (c.run_id, c.machine_cluster_id, c.cluster_id) = (m.run_id, m.machine_cluster_id, m.cluster_id);

ANALYZE clustering_cohort;
"""


def key(to: str, name: str) -> models.ForeignKey:
    return models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name=name, to=to)


def cohort(*, null: bool) -> models.ForeignKey:
    return models.ForeignKey(
        db_constraint=False,
        db_index=False,
        null=null,
        on_delete=django.db.models.deletion.DO_NOTHING,
        related_name="+",
        to="clustering.cohort",
    )


class Migration(migrations.Migration):
    dependencies = [("clustering", "0016_kin")]

    operations = [
        migrations.CreateModel(
            name="Cohort",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveIntegerField(db_default=0)),
                ("run", key("clustering.run", "cohorts")),
                ("machine_cluster", key("clustering.cluster", "+")),
                ("cluster", key("clustering.cluster", "+")),
            ],
        ),
        migrations.RemoveIndex("membership", "doubts"),
        migrations.AddField("membership", "cohort", cohort(null=True)),
        migrations.RunSQL(GROUP),
        migrations.AlterField("membership", "cohort", cohort(null=False)),
        migrations.RemoveField("membership", "cluster"),
        migrations.RemoveField("membership", "machine_cluster"),
        migrations.AddIndex(
            "membership",
            models.Index(
                fields=["run", "-event_score", "-outlier", "firmness", "track"],
                condition=models.Q(reviewed=False)
                & (models.Q(outlier=True) | models.Q(event_score__gt=0) | models.Q(firmness__lt=0.3)),
                name="doubts",
            ),
        ),
    ]
