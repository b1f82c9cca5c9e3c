from django.apps.registry import Apps
from django.db import migrations, models


def add_route_settings(apps: Apps, schema_editor: object) -> None:
    """Runs' settings are compared whole, so each needs every key."""
    runs = apps.get_model("clustering", "Run").objects
    for key, settings in runs.values_list("pk", "settings"):
        runs.filter(pk=key).update(settings=settings | {"tolerance": None, "min_tracks": None})


class Migration(migrations.Migration):
    dependencies = [("clustering", "0002_plain_names_and_one_scheduler")]

    operations = [
        migrations.AddField("run", "route_rules", models.JSONField(default=dict)),
        migrations.AddField("upload", "habits", models.JSONField(default=dict)),
        migrations.RunPython(add_route_settings),
    ]
