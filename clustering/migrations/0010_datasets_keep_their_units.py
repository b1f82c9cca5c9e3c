"""Datasets go on showing metric units and UTC, and jobs that may yet run get the stage that finds events.

The log now has null for a name that no person gave.
"""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("clustering", "0009_analysis")]

    operations = [
        migrations.RunSQL(
            """
            UPDATE clustering_dataset SET units = 'metric', time_zone = 'UTC'
            WHERE id IN (SELECT dataset_id FROM clustering_upload WHERE imported);

            UPDATE clustering_correction SET before = before || '{"name": null}' FROM clustering_cluster
            WHERE cluster_id = clustering_cluster.id AND before ->> 'name' = 'Cluster ' || number;
            UPDATE clustering_correction SET after = after || '{"name": null}' FROM clustering_cluster
            WHERE cluster_id = clustering_cluster.id AND after ->> 'name' = 'Cluster ' || number;

            WITH moved AS (
                UPDATE clustering_stage SET position = position + 1
                WHERE name = 'store'
                    AND job_id IN (SELECT id FROM clustering_job WHERE kind IN ('cluster', 'place') AND state <> 'done')
                RETURNING job_id, position
            )
            INSERT INTO clustering_stage
                (job_id, position, name, title, state, progress, seconds, losses, output, input_digest)
            SELECT job_id, position - 1, 'events', 'Finding events', 'queued', 0, 0, '[]', '', '' FROM moved;
            """,
            migrations.RunSQL.noop,
        )
    ]
