"""Gives the engine stored tracks, and shares their blocks out among whichever workers are idle.

The job's own worker works through the blocks too, and takes over any that is overdue. So a job never depends on
a helper, and a helper may die at any point.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Self

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Collate, Now

from clustering.engine import sources
from clustering.engine.archive import Arrays, from_bytes, to_bytes
from clustering.engine.encoding import Encoder
from clustering.engine.events.finding import Judging
from clustering.engine.routes.sampling import Matching
from clustering.engine.sources import Work
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.jobs.context import JobStoppedError
from clustering.jobs.locks import enable_keepalives
from clustering.jobs.queue import send
from clustering.models import Block, Job, SharedWork, Track
from clustering.models.jobs import State
from clustering.models.tracks import TrackQuerySet
from clustering.storage.bulk_rows import binary_rows, copy_rows
from clustering.tracks.arrays import Array, Tracks

HELP_TASK = "clustering.help_with"
KINDS: dict[str, type[Work]] = {each.__name__: each for each in (Encoder, Matching, Judging)}
OVERDUE = timedelta(seconds=10)
WAIT_S = 0.02
# Requests for help expire after this long, so they never delay another job by more.
HELP_EXPIRY_S = 5
# Loading the work can take half a second, so a helper stays with it for this long.
HELP_S = 10


class StoredTracks:
    """The engine's `Source` for a job."""

    def __init__(self, job: Job, keys: Array, by_identity: Array | None = None) -> None:
        self.job, self.keys = job, keys
        self._by_identity = np.arange(len(keys)) if by_identity is None else by_identity

    @classmethod
    def of(cls, job: Job, tracks: TrackQuerySet) -> Self:
        """Rows are in the order of the tracks' keys."""
        # Byte order is that of code points, by which Python sorts too.
        identity = Collate("fingerprint", "C"), Collate("object_id", "C"), "pk"
        keys = tracks.aggregate(keys=ArrayAgg("pk", order_by=identity, default=[]))["keys"]
        return cls(job, *np.unique(np.array(keys, int), return_inverse=True))

    def __len__(self) -> int:
        return len(self.keys)

    def by_identity(self) -> Array:
        return self._by_identity

    def take(self, rows: Array) -> Tracks:
        return _load(self.keys[rows].tolist())

    def mapped(self, work: Work, blocks: Sequence[sources.Block], progress: Progress) -> Iterator[Arrays]:
        if len(blocks) < 2:
            yield from (work.do(self.take(each.rows), each.given) for each in blocks)
            return
        arrays = [to_bytes(each.given | {"track_ids": self.keys[each.rows]}) for each in blocks]
        shared = _share(self.job, work, arrays).blocks.all()
        while missing := shared.filter(result=None).count():
            progress(1 - missing / len(blocks))
            if block := _take(shared.filter(Q(taken_at=None) | Q(taken_at__lt=Now() - OVERDUE))):
                _work_on(block, work)
            else:
                time.sleep(WAIT_S)
        if len(keys := list(shared.order_by("pk").values_list("pk", flat=True))) < len(blocks):
            raise JobStoppedError
        for key in keys:
            if not (found := binary_rows(Block.objects.filter(pk=key).values_list("result"))):
                raise JobStoppedError
            yield from_bytes(found[0][0])


def help_with(work_id: int) -> None:
    """Does blocks for a few seconds only, so that a job that is waiting for this worker gets its turn."""
    enable_keepalives()
    running, end = SharedWork.objects.filter(pk=work_id, job__state=State.RUNNING), time.monotonic() + HELP_S
    work = None
    while time.monotonic() < end and (block := _take(Block.objects.filter(work__in=running, taken_at=None))):
        try:
            work = work or _work_of(running)
            _work_on(block, work)
        except (InputError, JobStoppedError):
            # Mark the block overdue: the job's own worker will retry it, hit the same error and report it.
            Block.objects.filter(pk=block.pk).update(taken_at=Now() - OVERDUE)
            return


def _work_of(shared: QuerySet[SharedWork]) -> Work:
    for kind, arrays in binary_rows(shared.values_list("kind", "arrays")):
        return KINDS[kind].from_arrays(from_bytes(arrays))
    raise JobStoppedError


@transaction.atomic
def _share(job: Job, work: Work, blocks: Sequence[bytes]) -> SharedWork:
    arrays = to_bytes(work.to_arrays())
    digest, own = (
        hashlib.sha256(b"".join([arrays, *blocks])).hexdigest(),
        SharedWork.objects.only("pk").filter(job=job),
    )
    if shared := own.filter(digest=digest).first():
        shared.blocks.filter(result=None).update(taken_at=None)
        return shared
    own.delete()
    shared = SharedWork.objects.create(job=job, digest=digest, kind=type(work).__name__, arrays=arrays)
    copy_rows(Block, {"work_id": "int8", "arrays": "bytea"}, ((shared.pk, each) for each in blocks))
    return shared


@transaction.atomic
def _take(blocks: QuerySet[Block]) -> Block | None:
    waiting = blocks.filter(result=None).order_by(F("taken_at").asc(nulls_first=True), "pk")
    if block := waiting.select_for_update(skip_locked=True, of=["self"]).first():
        Block.objects.filter(pk=block.pk).update(taken_at=Now())
    return block


def _work_on(block: Block, work: Work) -> None:
    # Each worker that starts a block asks one more worker to help, until none is idle.
    if Block.objects.filter(work=block.work_id, taken_at=None).exists():
        send(HELP_TASK, block.work_id, "long", expires=HELP_EXPIRY_S)
    given = from_bytes(bytes(block.arrays))
    result = work.do(_load(given.pop("track_ids").tolist()), given)
    Block.objects.filter(pk=block.pk, result=None).update(result=to_bytes(result))


def _load(keys: list[int]) -> Tracks:
    try:
        return Track.objects.in_order(keys)
    except Track.DoesNotExist:
        # A running job's tracks can be missing only if their dataset was deleted.
        raise JobStoppedError from None
