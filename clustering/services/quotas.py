"""Each account's limits on storage and on jobs. An action asks `check_quota` first, and then charges what it made."""

from typing import NamedTuple

from django.conf import settings

from clustering.errors import InputError
from clustering.formats.limits import GB
from clustering.models import Job, JobCharge, StorageCharge, Upload, User
from clustering.models.jobs import UNFINISHED
from clustering.units import counted


class TooManyJobsError(InputError):
    """Unlike NoRoomError, this clears by itself as jobs finish."""


class NoRoomError(InputError):
    pass


def in_units(size: int) -> str:
    return f"{size / GB:,.1f} GB" if size >= GB else f"{size / 10**6:,.1f} MB"


class Usage(NamedTuple):
    storage_bytes: int
    storage_limit: int
    jobs: int
    job_limit: int

    @classmethod
    def of(cls, user: User) -> "Usage":
        return cls(
            StorageCharge.total(user),
            settings.USER_STORAGE_BYTES if user.storage_limit_gb is None else user.storage_limit_gb * GB,
            JobCharge.objects.filter(user=user, job__state__in=UNFINISHED).count(),
            settings.USER_JOBS if user.job_limit is None else user.job_limit,
        )

    @property
    def storage_in_words(self) -> str:
        return f"{in_units(self.storage_bytes)} of {in_units(self.storage_limit)}"

    def no_room_message(self, size: int = 0) -> str:
        return (
            f"{f'There is no room for {in_units(size)} more' if size else 'There is no room for more'}: your "
            f"uploads and runs take {self.storage_in_words}. Delete some, or ask the site's operator for more."
        )


def check_quota(user: User, *, jobs: int = 1, size: int = 0, needs_room: bool = True) -> None:
    """Raises if a limit would be exceeded. Locks the account, so its other requests wait for this transaction."""
    usage = Usage.of(User.objects.select_for_update(no_key=True).get(pk=user.pk))
    if needs_room and usage.storage_bytes + size > usage.storage_limit:
        raise NoRoomError(usage.no_room_message(size))
    if jobs and usage.jobs + jobs > usage.job_limit:
        raise TooManyJobsError(
            f"You may have {counted(usage.job_limit, 'job')} queued or running, and this would make "
            f"{usage.jobs + jobs:,}. Wait for some to finish, or cancel them."
        )


def charge_upload(user: User, upload: Upload, size: int) -> Upload:
    StorageCharge.objects.create(user=user, upload=upload, file_bytes=size)
    return upload


def charge_job(user: User, job: Job) -> Job:
    JobCharge.objects.update_or_create(job=job, defaults={"user": user})
    if job.spec.makes_run:
        StorageCharge.objects.get_or_create(run=job.run, defaults={"user": user})
    return job
