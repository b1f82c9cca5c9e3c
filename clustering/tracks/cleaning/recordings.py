"""Raw positions in travel order and without their jumps, a batch of objects at a time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.jumps import find_jumps
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.ordering import travel_order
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
    """Several threads may each take a batch. They note in `reasons` why rows are left out."""

    def __init__(self, sources: Sequence[Positions], options: CleaningOptions) -> None:
        self.positions, self.options = Positions.join(sources), options
        labels = self.positions.labels
        self.source_of_label = np.repeat(np.arange(len(sources)), [len(source.labels) for source in sources])
        self.reasons = self.positions.faults.copy()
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
        order, first, reasons[rows] = travel_order(
            samples, objects, self._files[label_of], self._ranks[label_of]
        )
        motion = Motion.of(samples.take(order), first)
        thresholds = Thresholds.of(motion, self.options)
        for _ in range(0 if self.options.keep_jumps else JUMP_PASSES):
            jumps = find_jumps(motion, thresholds)
            if not jumps.any():
                break
            reasons[rows[order[jumps]]] = Reason.JUMP
            order, motion = order[~jumps], motion.keep(~jumps)
        keys = [self._keys[number] for number in objects[order[motion.starts]].tolist()]
        return Recordings(
            rows, objects, samples, label_of, order, self._trips[label_of[order]], motion, thresholds, keys
        )


def _numbered(values: Sequence[Hashable]) -> Array:
    """Each value's rank among the distinct values."""
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}  # type: ignore[type-var]
    return np.array([ranks[value] for value in values], np.int64)
