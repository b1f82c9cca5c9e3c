"""Answers move from a dataset to its uploads, and raw positions get the periods by which an import finds them."""

from typing import Any

import django.db.models.deletion
import numpy as np
from django.db import migrations, models

from clustering.tracks.cleaning.periods import periods_of_objects, union
from clustering.tracks.positions import Positions


def move_answers(apps: Any, _: Any) -> None:
    for dataset in apps.get_model("clustering", "Dataset").objects.exclude(cleaning_options={}):
        dataset.cleaning_answers = [{"upload": None, "options": dataset.cleaning_options}]
        dataset.save(update_fields=["cleaning_answers"])
    for upload in apps.get_model("clustering", "Upload").objects.iterator():
        # An answer that the file only inherited, perhaps from another layout, was named in its report.
        notes = [note for note in (upload.report or {}).get("notes", []) if "earlier answers" in note]
        inherited = [name for name in upload.read_options if any(f" {name} " in note for note in notes)]
        upload.understood = [
            table | {"answers": upload.read_options, "inherited": inherited} for table in upload.understood
        ]
        upload.save(update_fields=["understood"])


def find_periods(apps: Any, _: Any) -> None:
    model = apps.get_model("clustering", "RawPositions")
    for upload in apps.get_model("clustering", "Upload").objects.only("dataset"):
        parts = []
        for pk, encoded in model.objects.filter(upload=upload).values_list("pk", "positions").iterator(200):
            positions = Positions.decode(encoded)
            # Its tracks were built from the times as they are, and a rebuild may mend some.
            times = positions.samples["time"][(positions.faults == 0) & ~np.isnan(positions.samples["time"])]
            as_given = (times.min(initial=np.inf), times.max(initial=-np.inf))
            since, until = union(as_given, *periods_of_objects(positions).values())
            parts.append(model(pk=pk, dataset_id=upload.dataset_id, since=since, until=until))
        model.objects.bulk_update(parts, ["dataset", "since", "until"], 500)


def dataset_key(**options: Any) -> Any:
    return models.ForeignKey(
        "clustering.dataset",
        django.db.models.deletion.DO_NOTHING,
        related_name="+",
        db_index=False,
        db_constraint=False,
        **options,
    )


class Migration(migrations.Migration):
    dependencies = [("clustering", "0006_no_carried_corrections")]

    operations = [
        migrations.AddField("dataset", "cleaning_answers", models.JSONField(default=list)),
        migrations.AddField("trackchange", "shared", models.BooleanField(default=False)),
        migrations.AddField("rawpositions", "dataset", dataset_key(null=True)),
        migrations.AddField("rawpositions", "since", models.FloatField(default=0), preserve_default=False),
        migrations.AddField("rawpositions", "until", models.FloatField(default=0), preserve_default=False),
        migrations.RunPython(move_answers),
        migrations.RunPython(find_periods),
    ]
