"""The worker's half of deleting: permanently removes the rows and files that a request has soft-deleted."""

from uuid import UUID

from django.db import transaction

from clustering.jobs.lifecycle import cancel_all
from clustering.jobs.locks import is_locked_by_worker, job_lock
from clustering.jobs.queue import send
from clustering.models import Dataset, Deletion, Job, Run, Stage, Track
from clustering.models.jobs import State
from clustering.storage.files import discard, remove_folder

PURGE_TASK = "clustering.purge"
TRACKS_AT_ONCE = 5000


def call_worker(deletion_id: UUID) -> None:
    send(PURGE_TASK, str(deletion_id), "long")


def resume_purges() -> None:
    for key in Deletion.objects.values_list("pk", flat=True):
        if not is_locked_by_worker(key):
            call_worker(key)


def purge(deletion_id: str) -> None:
    """Each step commits by itself, so a later call goes on from wherever this one stops."""
    key = UUID(deletion_id)
    with job_lock(key) as locked:
        if not locked or not (deletion := Deletion.objects.filter(pk=key).first()):
            return
        jobs = Job.objects.filter(dataset__project=deletion.project)
        # A request that was under way during the soft delete may have added a job.
        cancel_all(jobs)
        if any(map(is_locked_by_worker, jobs.exclude(state=State.DONE).values_list("pk", flat=True))):
            return
        for dataset in deletion.project.datasets.all():
            _purge_dataset(dataset)
        # The dataset rows are deleted last, because a retry needs their ids to find their storage folders.
        deletion.project.delete()


def _purge_dataset(dataset: Dataset) -> None:
    for run in Run.objects.filter(series__dataset=dataset):
        _remove_run(run)
    while keys := list(dataset.tracks.values_list("pk", flat=True)[:TRACKS_AT_ONCE]):
        Track.objects.filter(pk__in=keys).only("pk").delete()
    for upload in dataset.uploads.all():
        upload.delete()
    remove_folder(str(dataset.pk))


@transaction.atomic
def _remove_run(run: Run) -> None:
    # A run that was deleted by itself has its files in the folder of a dataset that stays.
    outputs = Stage.objects.filter(job__run=run).values_list("output", flat=True)
    for name in (run.model_file.name, run.features_file.name, *outputs):
        discard(name)
    # The large table, in one statement.
    run.memberships.all().delete()
    run.delete()
