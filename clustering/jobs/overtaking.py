"""Lets a quick-queue worker run a small job while the long-queue workers are busy."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import NAMESPACE_OID, UUID, uuid5

from clustering.formats.limits import Limits
from clustering.formats.sizing import unpacks_within
from clustering.jobs.lifecycle import could_start
from clustering.jobs.locks import job_lock
from clustering.models import Job, Upload

SMALL_BYTES, SMALL_FILES, SMALL_TRACKS, SMALL_POSITIONS = 20_000_000, 10_000, 10_000, 3_000_000


@contextmanager
def overtaking(job: Job) -> Iterator[bool]:
    """Yields whether this process may run the job in the block.

    A worker's processes share one lock, because even a small job can be slow, and the sweep needs a free process.
    """
    if could_start(job) and _is_small(job):
        with job_lock(_worker_key()) as alone:
            yield alone
    else:
        yield False


def _worker_key() -> UUID:
    return uuid5(NAMESPACE_OID, f"{socket.gethostname()} {os.getppid()}")


def _is_small(job: Job) -> bool:
    positions = job.dataset.tracks.current().values_list("position_count", flat=True)[: SMALL_TRACKS + 1]
    if len(positions) > SMALL_TRACKS or sum(positions) > SMALL_POSITIONS:
        return False
    if job.upload and "is_small" not in job.details:
        # Stored, because every sweep asks again for as long as the job waits.
        job.details["is_small"] = _is_small_file(job.upload)
        Job.objects.filter(pk=job.pk).update(details=job.details)
    return bool(job.details.get("is_small", True))


def _is_small_file(upload: Upload) -> bool:
    if upload.file.size > SMALL_BYTES:
        return False
    limits = Limits(unpacked_bytes=SMALL_BYTES, archive_files=SMALL_FILES, rows=SMALL_POSITIONS)
    with upload.local_path() as path:
        return unpacks_within(path, limits)
