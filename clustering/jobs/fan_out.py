"""Gives the engine stored tracks, and shares their blocks out among whichever workers are idle.

The job's own worker works through the blocks too, and takes over any that is overdue. So a job never depends on
a helper, and a helper may die at any point.
"""

import hashlib
import time
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Collate, Now

from clustering.engine.archive import Arrays, from_bytes, to_bytes
from clustering.engine.encoding import Encoder
from clustering.engine.stages import Progress
from clustering.errors import InputError
from clustering.jobs.context import JobStoppedError
from clustering.jobs.locks import enable_keepalives
from clustering.jobs.queue import send
from clustering.models import Block, Encoding, Job, Track
from clustering.models.jobs import State
from clustering.models.tracks import TrackQuerySet
from clustering.tracks.arrays import Array, Tracks

HELP_TASK = "clustering.help_encode"
OVERDUE = timedelta(seconds=10)
WAIT_S = 0.02
# Requests for help expire after this long, so they never delay another job by more.
HELP_EXPIRY_S = 5


class StoredTracks:
    """The engine's `Source` for a job. Rows are in the order of the tracks' keys."""

    def __init__(self, job: Job, tracks: TrackQuerySet) -> None:
        self.job = job
        # Byte order is that of code points, by which Python sorts too.
        identity = Collate("fingerprint", "C"), Collate("object_id", "C"), "pk"
        keys = tracks.aggregate(keys=ArrayAgg("pk", order_by=identity, default=[]))["keys"]
        self.keys, self._by_identity = np.unique(np.array(keys, int), return_inverse=True)

    def __len__(self) -> int:
        return len(self.keys)

    def by_identity(self) -> Array:
        return self._by_identity

    def take(self, rows: Array) -> Tracks:
        return _load(self.keys[rows].tolist())

    def encoded(self, blocks: Sequence[Array], encoder: Encoder, progress: Progress) -> list[Arrays]:
        if len(blocks) < 2:
            return [encoder.encode(self.take(rows)) for rows in blocks]
        shared = _share(self.job, [self.keys[rows] for rows in blocks], encoder).blocks.all()
        while missing := shared.filter(features=None).count():
            progress(1 - missing / len(blocks))
            if block := _take(shared.filter(Q(taken_at=None) | Q(taken_at__lt=Now() - OVERDUE))):
                _work_on(block, encoder)
            else:
                time.sleep(WAIT_S)
        done = list(shared.order_by("pk").values_list("features", flat=True))
        if len(done) < len(blocks):
            raise JobStoppedError
        return [from_bytes(features) for features in done if features]


def help_encode(encoding_id: int) -> None:
    """Does one block only, so that a job that is waiting for this worker gets its turn."""
    enable_keepalives()
    running = Encoding.objects.filter(pk=encoding_id, job__state=State.RUNNING)
    if not (block := _take(Block.objects.filter(encoding__in=running, taken_at=None))):
        return
    try:
        _work_on(block, Encoder.from_arrays(from_bytes(running.get().model)))
    except (InputError, JobStoppedError, Encoding.DoesNotExist):
        # Mark the block overdue: the job's own worker will retry it, hit the same error and report it.
        Block.objects.filter(pk=block.pk).update(taken_at=Now() - OVERDUE)


@transaction.atomic
def _share(job: Job, blocks: Sequence[Array], encoder: Encoder) -> Encoding:
    stored = to_bytes(encoder.to_arrays())
    digest = hashlib.sha256(stored + np.concatenate(blocks).tobytes()).hexdigest()
    Encoding.objects.filter(job=job).exclude(digest=digest).delete()
    encoding, is_new = Encoding.objects.get_or_create(job=job, defaults={"digest": digest, "model": stored})
    if is_new:
        Block.objects.bulk_create(Block(encoding=encoding, track_ids=keys.tolist()) for keys in blocks)
    else:
        encoding.blocks.filter(features=None).update(taken_at=None)
    return encoding


@transaction.atomic
def _take(blocks: QuerySet[Block]) -> Block | None:
    waiting = blocks.filter(features=None).order_by(F("taken_at").asc(nulls_first=True), "pk")
    if block := waiting.select_for_update(skip_locked=True).first():
        Block.objects.filter(pk=block.pk).update(taken_at=Now())
    return block


def _work_on(block: Block, encoder: Encoder) -> None:
    # Each worker that starts a block asks one more worker to help, until none is idle.
    if Block.objects.filter(encoding=block.encoding_id, taken_at=None).exists():
        send(HELP_TASK, block.encoding_id, "long", expires=HELP_EXPIRY_S)
    encoded = encoder.encode(_load(block.track_ids))
    Block.objects.filter(pk=block.pk, features=None).update(features=to_bytes(encoded))


def _load(keys: list[int]) -> Tracks:
    try:
        return Track.objects.in_order(keys)
    except Track.DoesNotExist:
        # A running job's tracks can be missing only if their dataset was deleted.
        raise JobStoppedError from None
