"""Files that wait for someone to look at their preview, and then to import or discard them."""

import re
from collections.abc import Sequence

from django.core.files import File
from django.db import transaction

from clustering.actions.base import action
from clustering.actions.projects import create_dataset
from clustering.actions.uploads import queue_import, store_file
from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.models import Dataset, Project, Upload, User
from clustering.models.access import NAME_LENGTH
from clustering.services.imports.previews import discard_uploads, preview_key, waiting_uploads
from clustering.services.quotas import charge_job, charge_upload, check_quota
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.units import counted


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
    name = (
        re.sub(r"(\.[a-zA-Z]\w{0,6})(\.(gz|bz2|xz|zip))?$", "", str(files[0].name)).strip()[:NAME_LENGTH]
        if files
        else ""
    )
    dataset = create_dataset(user, project, name or "Tracks")
    dataset.provisional = True
    dataset.save(update_fields=["provisional"])
    preview_files(user, dataset, files)
    return dataset


def import_previewed(
    user: User, dataset: Dataset, shown: str, read: ReadOptions, cleaning: CleaningOptions
) -> None:
    with action(user, dataset.project, f"Imported into {dataset.name}"):
        uploads = _still_waiting(user, dataset, shown)
        check_quota(user, jobs=len(uploads))
        for upload in uploads:
            charge_job(user, queue_import(upload, read, cleaning, previewed=True, shared=len(uploads) > 1))


def discard_preview(user: User, dataset: Dataset, shown: str) -> None:
    with action(user, dataset.project, f"Discarded a preview of {dataset.name}"):
        _still_waiting(user, dataset, shown)
        discard_uploads(waiting_uploads(user, dataset))


def _still_waiting(user: User, dataset: Dataset, shown: str) -> list[Upload]:
    """`shown` is the `preview_key` of the files that the person was looking at."""
    # The lock makes a double click one import.
    uploads = list(waiting_uploads(user, dataset).select_for_update())
    if not uploads or preview_key(uploads) != shown:
        raise InputError(
            "These files have been imported, discarded or replaced by others since this page showed them."
        )
    return uploads
