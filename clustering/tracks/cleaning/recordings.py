"""Raw positions in travel order and without their bad fixes, a batch of objects at a time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.clocks import mended_times
from clustering.tracks.cleaning.jumps import find_jumps
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.ordering import TravelOrder
from clustering.tracks.cleaning.stale import find_stale
from clustering.tracks.cleaning.strands import GHOST, MAIN, find_strands
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import changes

# Small enough for the rules' working arrays to stay in the processor's cache.
BATCH_ROWS = 60_000
JUMP_PASSES = 3


@dataclass(frozen=True)
class Recordings:
    # The batch's valid rows, with the object, sample and label of each.
    rows: Array
    objects: Array
    samples: Array
    label_of: Array
    # Which of those are in `motion`, in its order, and the trip that the file gives each.
    order: Array
    named_trips: Array
    motion: Motion
    thresholds: Thresholds
    # The object of each recording.
    keys: list[str]


class Batches:
    """Several threads may each take a batch. They note in `reasons` why rows are left out, and in
    `moments` where in time each valid row was put: infinity for one in a file with no times.
    """

    def __init__(self, sources: Sequence[Positions], options: CleaningOptions) -> None:
        self.positions, self.options = Positions.join(sources), options
        labels = self.positions.labels
        self.source_of_label = np.repeat(np.arange(len(sources)), [len(source.labels) for source in sources])
        self.reasons = self.positions.faults.copy()
        self.moments = np.full(len(self.reasons), np.nan)
        self._files = _numbered(
            list(zip(self.source_of_label.tolist(), (label.file for label in labels), strict=True))
        )
        self._trips = _numbered(["", *(label.trip for label in labels)])[1:]
        self._ranks = _numbered([label.attributes for label in labels])
        self._keys, self._by_object, self._offsets = self.positions.rows_by_object()
        self.spans = list(
            pairwise([*np.flatnonzero(changes(self._offsets[:-1] // BATCH_ROWS)), len(self._keys)])
        )

    def __iter__(self) -> Iterator[Recordings]:
        return filter(None, map(self.take, self.spans))

    def take(self, span: tuple[int, int]) -> Recordings | None:
        """One of `spans`, unless it has no valid rows."""
        (start, end), offsets, reasons = span, self._offsets, self.reasons
        rows = self._by_object[offsets[start] : offsets[end]].astype(np.intp)
        objects = np.repeat(np.arange(start, end), np.diff(offsets[start : end + 1]))
        usable = reasons[rows] == 0
        rows, objects = rows[usable], objects[usable]
        if not len(rows):
            return None
        samples, label_of = self.positions.samples.take(rows), self.positions.label_of[rows]
        files = self._files[label_of]
        samples["time"] = mended_times(samples, changes(objects, files))
        ordered = TravelOrder(samples, objects, files, self._ranks[label_of])
        order, motion, thresholds = self._good_fixes(ordered)
        reasons[rows], self.moments[rows] = ordered.reasons, ordered.moments
        keys = [self._keys[number] for number in objects[order[motion.starts]].tolist()]
        return Recordings(
            rows, objects, samples, label_of, order, self._trips[label_of[order]], motion, thresholds, keys
        )

    def _good_fixes(self, ordered: TravelOrder) -> tuple[Array, Motion, Thresholds]:
        """Adds to the reasons of `ordered`."""
        options, order, first = self.options, ordered.order, ordered.recordings()

        def measured() -> tuple[Motion, Thresholds]:
            motion = Motion.of(ordered.samples.take(order), first)
            return motion, Thresholds.of(motion, options)

        motion, thresholds = measured()
        strands = np.full(len(order), MAIN) if options.keep_jumps else find_strands(motion, thresholds)
        if options.as_is:
            strands = np.minimum(strands, MAIN)
        if is_changed := bool(strands.any()):
            ordered.reasons[order[strands == GHOST]] = Reason.JUMP
            rows = np.lexsort((strands, motion.recording))
            rows = rows[strands[rows] != GHOST]
            order, first = order[rows], changes(motion.recording[rows], strands[rows])
        if (clashes := ordered.clashes(order, first)).any() or is_changed:
            ordered.reasons[order[clashes]] = Reason.SAME_TIME
            order, first = order[~clashes], changes(first.cumsum()[~clashes])
            motion, thresholds = measured()
        if options.keep_jumps:
            return order, motion, thresholds
        if (stale := find_stale(motion)).any():
            ordered.reasons[order[stale]] = Reason.STALE
            order, motion = order[~stale], motion.keep(~stale)
        for _ in range(JUMP_PASSES):
            if not (jumps := find_jumps(motion, thresholds)).any():
                break
            ordered.reasons[order[jumps]] = Reason.JUMP
            order, motion = order[~jumps], motion.keep(~jumps)
        return order, motion, thresholds


def _numbered(values: Sequence[Hashable]) -> Array:
    """Each value's rank among the distinct values."""
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}  # type: ignore[type-var]
    return np.array([ranks[value] for value in values], np.int64)
