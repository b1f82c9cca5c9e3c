"""Datasets to work on, and what must be true of them once the work is over."""

from pathlib import Path
from types import SimpleNamespace

from django.core.files.storage import default_storage

from clustering.actions.projects import create_dataset
from clustering.models import Run, StoredSnapshot
from tests.faults.gates import PATIENCE_S
from tests.waiting import wait_for


def in_new_dataset(cast):
    return SimpleNamespace(**vars(cast) | {"dataset": create_dataset(cast.owner, cast.project, "Another")})


def finished(job):
    wait_for(lambda: job.refresh_from_db() or not job.is_unfinished, PATIENCE_S, pause=0.5)
    return job


def done(job):
    assert finished(job).state == "done", job.message
    return job


def stored_files(dataset_id):
    root = Path(default_storage.location)
    return {str(path.relative_to(root)) for path in (root / str(dataset_id)).rglob("*") if path.is_file()}


def wait_until_no_file_is_left_over(dataset):
    runs = Run.objects.filter(series__dataset=dataset).values_list("model_file", "features_file")
    named = {*dataset.uploads.values_list("file", flat=True), *(name for names in runs for name in names)}
    named.update(StoredSnapshot.objects.filter(run__series__dataset=dataset).values_list("file", flat=True))
    wait_for(lambda: stored_files(dataset.pk) == named)
