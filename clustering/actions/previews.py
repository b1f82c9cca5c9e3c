"""Files that wait for someone to look at their preview, and then to import or discard them."""

from collections.abc import Sequence

from django.core.files import File
from django.db import transaction

from clustering.actions.base import action
from clustering.actions.projects import create_dataset
from clustering.actions.uploads import queue_import, store_file
from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.models import Dataset, Project, User
from clustering.models.access import NAME_LENGTH
from clustering.services.imports.previews import discard_uploads, waiting_uploads
from clustering.services.quotas import charge_job, charge_upload, check_quota
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import counted


def preview_files(user: User, dataset: Dataset, files: Sequence["File[bytes]"]) -> None:
    """These files take the place of any that the user left in an earlier preview."""
    with action(user, dataset.project, f"Uploaded {counted(len(files), 'file')} to {dataset.name}"):
        if not files:
            raise InputError("Choose a file to upload.")
        waiting_uploads(user, dataset).select_for_update().delete()
        check_quota(user, jobs=0, size=sum(file.size for file in files))
        for file in files:
            charge_upload(user, store_file(dataset, file, user), file.size)


@transaction.atomic
def preview_new_dataset(user: User, project: Project, files: Sequence["File[bytes]"]) -> Dataset:
    name = str(files[0].name).partition(".")[0].strip()[:NAME_LENGTH] if files else ""
    dataset = create_dataset(user, project, name or "Tracks")
    dataset.provisional = True
    dataset.save(update_fields=["provisional"])
    preview_files(user, dataset, files)
    return dataset


def import_previewed(user: User, dataset: Dataset, read: ReadOptions, cleaning: CleaningOptions) -> None:
    with action(user, dataset.project, f"Imported into {dataset.name}"):
        # The lock makes a double click one import.
        if not (uploads := list(waiting_uploads(user, dataset).select_for_update())):
            raise InputError("These files have been imported or discarded already.")
        check_quota(user, jobs=len(uploads))
        for upload in uploads:
            charge_job(user, queue_import(upload, read, cleaning, previewed=True))


def discard_preview(user: User, dataset: Dataset) -> None:
    with action(user, dataset.project, f"Discarded a preview of {dataset.name}"):
        discard_uploads(waiting_uploads(user, dataset))
