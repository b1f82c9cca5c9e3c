"""Adding, renaming, removing and reimporting uploads. Options that the caller left unset keep their values."""

from typing import Any

from django.core.files import File

from clustering.actions.base import action, valid_name
from clustering.formats.limits import Limits, check_bytes
from clustering.formats.options import ReadOptions
from clustering.jobs import lifecycle
from clustering.jobs.queue import create_job
from clustering.models import Dataset, Job, Upload, User
from clustering.models.job_kinds import JobKind
from clustering.models.jobs import UNFINISHED
from clustering.models.tracks import TrackChange
from clustering.services.quotas import charge_job, charge_upload, check_quota
from clustering.storage.files import save_file
from clustering.tracks.cleaning.options import CleaningOptions


def upload_file(
    user: User, dataset: Dataset, file: "File[bytes]", read: ReadOptions, cleaning: CleaningOptions
) -> Job:
    with action(user, dataset.project, f"Uploaded {file.name} to {dataset.name}"):
        check_quota(user, size=file.size)
        upload = charge_upload(user, store_file(dataset, file), file.size)
        return charge_job(user, queue_import(upload, read, cleaning))


def import_again(
    user: User, upload: Upload, read: ReadOptions, cleaning: CleaningOptions, *, previewed: bool = False
) -> Job:
    """Reads the original file with other settings, whether its import worked or not."""
    with action(user, upload.dataset.project, f"Imported {upload.name} again"):
        check_quota(user)
        return charge_job(user, queue_import(upload, read, cleaning, previewed=previewed))


def clean_again(user: User, dataset: Dataset, cleaning: CleaningOptions) -> Job:
    with action(user, dataset.project, f"Changed the cleaning of {dataset.name}"):
        check_quota(user)
        return charge_job(
            user, _queue_rebuild(dataset, cleaning_options=cleaning.model_dump(exclude_unset=True))
        )


def rename_upload(user: User, upload: Upload, name: str) -> None:
    with action(user, upload.dataset.project, f"Renamed the upload {upload.name}"):
        upload.name = valid_name(name)
        upload.save(update_fields=["name"])


def remove_upload(user: User, upload: Upload) -> Job:
    """Checks no quota, because removing an upload is how a user frees storage."""
    with action(user, upload.dataset.project, f"Removed {upload.name} from {upload.dataset.name}"):
        if pending := Job.objects.filter(track_change__removed=upload, state__in=UNFINISHED).first():
            return pending
        for job in upload.jobs.select_for_update().filter(state__in=UNFINISHED):
            lifecycle.cancel(job)
        return charge_job(user, _queue_rebuild(upload.dataset, removed=upload))


def store_file(dataset: Dataset, file: "File[bytes]", previewer: User | None = None) -> Upload:
    name = str(file.name)
    check_bytes(file.size, Limits().file_bytes, name)
    upload = Upload(dataset=dataset, name=name, file_name=name, previewer=previewer)
    save_file(upload.file, name, file)
    upload.save()
    return upload


def queue_import(
    upload: Upload,
    read: ReadOptions,
    cleaning: CleaningOptions,
    *,
    previewed: bool = False,
    shared: bool = False,
) -> Job:
    Upload.objects.filter(pk=upload.pk).update(previewer=None)
    Dataset.objects.filter(pk=upload.dataset_id, provisional=True).update(provisional=False)
    job = create_job(upload.dataset, JobKind.IMPORT, upload=upload)
    TrackChange.objects.create(
        job=job,
        read_options=read.model_dump(exclude_unset=True),
        cleaning_options=cleaning.model_dump(exclude_unset=True),
        previewed=previewed,
        shared=shared,
    )
    return job


def _queue_rebuild(dataset: Dataset, **change: Any) -> Job:
    job = create_job(dataset, JobKind.REBUILD)
    TrackChange.objects.create(job=job, **change)
    return job
