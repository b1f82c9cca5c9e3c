from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clustering", "0010_datasets_keep_their_units")]

    operations = [
        migrations.AddField(model_name="cluster", name="revisions", field=models.JSONField(default=dict)),
        migrations.RunSQL(
            """
            UPDATE clustering_cluster SET revisions = jsonb_build_object(
                'name', revision, 'colour', revision, 'notes', revision, 'approved', revision
            ) WHERE revision > 0;
            SET CONSTRAINTS ALL IMMEDIATE
            """
        ),
        migrations.RemoveField(model_name="cluster", name="revision"),
    ]
