import csv
import io

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import transaction

from clustering.actions.runs import queue_run
from clustering.actions.uploads import queue_import, store_file
from clustering.engine.settings import Settings
from clustering.formats.options import ReadOptions
from clustering.models import Dataset, Project
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.simulation import PATTERNS, simulated_patterns, turned_at_random

HARBOUR = "new_york_harbor.csv.gz"


@transaction.atomic
def create_demo() -> None:
    """Queues the demo's imports and runs, in a project that the first account will own."""
    project, created = Project.objects.get_or_create(is_demo=True, defaults={"name": "Demo"})
    if not created:
        return
    for name, file_name, content, run_settings in (
        (
            "New York Harbor ships",
            HARBOUR,
            (settings.DEMO_FOLDER / HARBOUR).read_bytes(),
            Settings(by="route"),
        ),
        (
            "Simulated flight patterns",
            "simulated_patterns.csv",
            _simulated_csv(),
            Settings(by="shape", k=len(PATTERNS)),
        ),
    ):
        dataset = Dataset.objects.create(project=project, name=name)
        upload = store_file(dataset, ContentFile(content, file_name))
        queue_import(upload, ReadOptions(), CleaningOptions(keep_stops=True))
        queue_run(dataset, run_settings)


def _simulated_csv() -> bytes:
    tracks, text = turned_at_random(simulated_patterns(per_pattern=30)), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "pattern", "time", "lat", "lon", "altitude"])
    for index, object_id in enumerate(tracks.object_ids):
        samples = tracks[index][["time", "lat", "lon", "altitude"]].tolist()
        writer.writerows((object_id, tracks.attributes[index]["pattern"], *sample) for sample in samples)
    return text.getvalue().encode()
