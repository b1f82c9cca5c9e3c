"""From raw positions to tracks, with the fate of every row.

    built = build_tracks([monday, tuesday], CleaningOptions())
    built.tracks              the trips, each of one object
    built.report()            on all rows; `built.report([1])` on Tuesday's alone

Pass all the positions there are of an object, oldest upload first: that is what makes overlapping exports
add nothing twice and joins a trip across files. Objects never affect each other, so build any batch of them.
"""

import os
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from clustering.tracks.arrays import SAMPLE, Array, Tracks
from clustering.tracks.cleaning.attributes import commonest_attributes, label_tallies, tracks_at
from clustering.tracks.cleaning.jumps import find_jumps
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.ordering import travel_order
from clustering.tracks.cleaning.report import EXAMPLES, Example, ImportReport, SetAside
from clustering.tracks.cleaning.trips import split_trips
from clustering.tracks.positions import Label, Positions
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import changes

# Small enough for the rules' working arrays to stay in the processor's cache.
BATCH_ROWS = 60_000
MOST_THREADS = 4
JUMP_PASSES = 3
THRESHOLDS = ("max_speed", "gap_minutes", "stop_minutes", "stop_radius", "min_distance")


@dataclass(frozen=True)
class BuiltTracks:
    """A "source" is an index into the sequence of `Positions` that the tracks were built from."""

    tracks: Tracks
    # For each track, its object's key, and the sources that its positions came from.
    keys: list[str]
    sources: list[set[int]]
    # The median, over objects with times, of each `CleaningOptions` threshold as it was applied.
    thresholds: dict[str, float]
    # All the rows, source after source, and the `Reason` of each.
    positions: Positions
    reasons: Array
    source_of_label: Array

    def rows_from(self, sources: Collection[int] | None) -> Array:
        """The mask of the rows of some sources, or of all."""
        if sources is None:
            return np.ones(len(self.reasons), bool)
        mask: Array = np.isin(self.source_of_label, list(sources))[self.positions.label_of]
        return mask

    def report(self, sources: Collection[int] | None = None) -> ImportReport:
        chosen = self.rows_from(sources)
        reasons = self.reasons[chosen]
        counts = {reason: int(np.count_nonzero(reasons == reason.value)) for reason in Reason}
        kept = counts.pop(Reason.KEPT)
        wanted = None if sources is None else set(sources)
        keys = [k for k, used in zip(self.keys, self.sources, strict=True) if wanted is None or used & wanted]
        set_aside = [
            SetAside(reason=reason.code, text=reason.text, rows=rows, examples=self._examples(chosen, reason))
            for reason, rows in Counter(counts).most_common()
            if rows
        ]
        return ImportReport(
            rows_read=len(reasons),
            rows_kept=kept,
            objects=len(set(keys)),
            tracks=len(keys),
            set_aside=set_aside,
        )

    def _examples(self, chosen: Array, reason: Reason) -> list[Example]:
        examples = []
        for row in np.flatnonzero(chosen & (self.reasons == reason.value))[:EXAMPLES]:
            label, line = self.positions.labels[self.positions.label_of[row]], int(self.positions.lines[row])
            examples.append(
                Example(file=label.file, line=line, object_id=label.object_id, unreadable=label.unreadable)
            )
        return examples


def build_tracks(sources: Sequence[Positions], options: CleaningOptions) -> BuiltTracks:
    """Clean and split the positions. With nothing to keep, the tracks are empty and the report says why."""
    positions = Positions.join(sources)
    labels = positions.labels
    source_of_label = np.repeat(np.arange(len(sources)), [len(source.labels) for source in sources])
    files = _numbered(list(zip(source_of_label.tolist(), (label.file for label in labels), strict=True)))
    trips = _numbered(["", *(label.trip for label in labels)])[1:]
    ranks = _numbered([label.attributes for label in labels])

    reasons = positions.faults.copy()
    _, by_object, offsets = positions.rows_by_object()

    def build_batch(start: int, end: int) -> tuple[Array, list[dict[int, int]], list[dict[int, int]], Array]:
        """For objects `start:end`: their tracks' samples, own and repeated labels, and thresholds."""
        rows = by_object[offsets[start] : offsets[end]].astype(np.intp)
        objects = np.repeat(np.arange(end - start), np.diff(offsets[start : end + 1]))
        usable = reasons[rows] == 0
        rows, objects = rows[usable], objects[usable]
        samples, label_of = positions.samples.take(rows), positions.label_of[rows]
        if not len(rows):
            return samples, [], [], np.empty((len(THRESHOLDS), 0))
        order, first, reasons[rows] = travel_order(samples, objects, files[label_of], ranks[label_of])
        motion = Motion.of(samples.take(order), first)
        thresholds = Thresholds.of(motion, options)
        for _ in range(0 if options.keep_jumps else JUMP_PASSES):
            jumps = find_jumps(motion, thresholds)
            if not jumps.any():
                break
            reasons[rows[order[jumps]]] = Reason.JUMP
            order, motion = order[~jumps], motion.keep(~jumps)
        if options.as_is:
            first = changes(objects[order])
        else:
            first, verdicts = split_trips(motion, thresholds, trips[label_of[order]])
            reasons[rows[order]] = verdicts
            order, first = order[verdicts == 0], first[verdicts == 0]
        applied = np.array([getattr(thresholds, name)[motion.timed] for name in THRESHOLDS])
        count = int(np.count_nonzero(first))
        repeats = np.flatnonzero(reasons[rows] == Reason.DUPLICATE)
        owners = tracks_at(samples["time"], objects, order, first, repeats)
        own = label_tallies(count, first.cumsum() - 1, label_of[order])
        repeated = label_tallies(count, owners[owners >= 0], label_of[repeats[owners >= 0]])
        return samples.take(order), own, repeated, applied

    kept_samples = bytearray()
    tallies: list[dict[int, int]] = []
    repeated_tallies: list[dict[int, int]] = []
    applied = [np.empty((len(THRESHOLDS), 0))]
    edges = [*np.flatnonzero(changes(offsets[:-1] // BATCH_ROWS)), len(offsets) - 1]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        for samples, batch_tallies, batch_repeated, batch_applied in pool.map(
            build_batch, edges[:-1], edges[1:]
        ):
            kept_samples += samples.data
            tallies += batch_tallies
            repeated_tallies += batch_repeated
            applied.append(batch_applied)

    leading = [labels[min(tally)] for tally in tallies]
    tracks = Tracks(
        np.frombuffer(kept_samples, SAMPLE),
        np.cumsum([0, *(sum(tally.values()) for tally in tallies)], dtype=np.int64),
        _object_ids(leading),
        # An export that repeats positions may still bring a new column, such as a label.
        [
            commonest_attributes(labels, repeated) | commonest_attributes(labels, own)
            for own, repeated in zip(tallies, repeated_tallies, strict=True)
        ],
    )
    values = np.concatenate(applied, axis=1)
    medians = np.median(values, axis=1).tolist() if values.size else []
    thresholds = dict(zip(THRESHOLDS[:1] if options.as_is else THRESHOLDS, medians, strict=False))
    used = [{int(source_of_label[label]) for label in tally} for tally in tallies]
    return BuiltTracks(
        tracks, [label.key for label in leading], used, thresholds, positions, reasons, source_of_label
    )


def _object_ids(labels: list[Label]) -> list[str]:
    """Where different objects have one name, as with two people's "Track 1", each gets its file's too."""
    uses = Counter(name for name, _ in {(label.object_id, label.key) for label in labels})
    names = {
        label.key: f"{label.file}: {label.object_id}"
        if uses[label.object_id] > 1 and label.object_id not in (label.key, label.file)
        else label.object_id
        for label in labels
    }
    names |= names_apart(names)
    return [names[label.key] for label in labels]


def names_apart(names: Mapping[str, str]) -> dict[str, str]:
    """By key, a numbered name for each object whose own belongs to a real id or to an earlier object."""
    in_use, claimed = set(names.values()), {name for key, name in names.items() if key == name}
    last_numbers: dict[str, int] = {}
    renamed = {}
    for key, name in names.items():
        if key != name and name in claimed:
            number = last_numbers.get(name, 1) + 1
            while f"{name} ({number})" in in_use:
                number += 1
            last_numbers[name], renamed[key] = number, f"{name} ({number})"
        claimed.add(name)
    return renamed


def _numbered(values: Sequence[Hashable]) -> Array:
    """Each value's rank among the distinct values."""
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}  # type: ignore[type-var]
    return np.array([ranks[value] for value in values], np.int64)
