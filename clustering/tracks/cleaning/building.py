"""From raw positions to tracks, with what became of every row.

    built = build_tracks([monday, tuesday], CleaningOptions())
    built.tracks              the trips, each of one object
    built.report()            on all rows; `built.report([1])` on Tuesday's alone

Pass an object's positions from all its files, oldest upload first: that is what makes overlapping exports
add nothing twice and joins a trip across files. Given their habits, objects never affect each other, so any
batch of them can be built.
"""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from clustering.tracks.arrays import SAMPLE, Array, Tracks
from clustering.tracks.cleaning.attributes import commonest_attributes, label_tallies, tracks_at
from clustering.tracks.cleaning.habits import Habits
from clustering.tracks.cleaning.learning import habits_of
from clustering.tracks.cleaning.motion import Thresholds
from clustering.tracks.cleaning.options import CleaningOptions, TripRule
from clustering.tracks.cleaning.periods import ALWAYS, Period
from clustering.tracks.cleaning.recordings import Batches, Recordings
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.cleaning.terminals import at_terminals
from clustering.tracks.cleaning.trips import judge_pieces, rests_after, split_at_stops, split_by_range
from clustering.tracks.positions import Label, Positions
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import changes, groups_of

MOST_THREADS = 4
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
    # What a trip was taken to be; None if each id is one track.
    trips: TripRule | None
    # All the rows, source after source, and the `Reason` of each.
    positions: Positions
    reasons: Array
    # See `Batches`.
    moments: Array
    source_of_label: Array

    def rows_from(self, sources: Collection[int] | None) -> Array:
        """The mask of the rows of some sources, or of all."""
        if sources is None:
            return np.ones(len(self.reasons), bool)
        mask: Array = np.isin(self.source_of_label, list(sources))[self.positions.label_of]
        return mask

    def report(self, sources: Collection[int] | None = None) -> ImportReport:
        wanted = None if sources is None else set(sources)
        keys = [k for k, used in zip(self.keys, self.sources, strict=True) if wanted is None or used & wanted]
        report = ImportReport.of(self.positions, self.reasons, self.rows_from(sources))
        return report.model_copy(update={"objects": len(set(keys)), "tracks": len(keys), "trips": self.trips})


def build_tracks(
    sources: Sequence[Positions],
    options: CleaningOptions,
    habits: Sequence[Habits] | None = None,
    periods: Mapping[str, Period] | None = None,
) -> BuiltTracks:
    """Clean and split the positions. With nothing to keep, the tracks are empty and the report says why.

    `habits` are those of each source. Without them, they are learned from all the sources together.
    Trips are also cut where an object's period in `periods` begins and ends.
    """
    habits = habits or [habits_of(sources, options)] * len(sources)
    rule = habits[0].rule if habits and not options.as_is else None
    batches = Batches(sources, options)
    positions, reasons, source_of_label = batches.positions, batches.reasons, batches.source_of_label
    labels = positions.labels

    def build_batch(
        span: tuple[int, int],
    ) -> tuple[Array, list[dict[int, int]], list[dict[int, int]], Array, Array]:
        """For some objects: their tracks' samples, own and repeated labels, thresholds and rests."""
        if (batch := batches.take(span)) is None:
            return positions.samples[:0], [], [], np.empty((len(THRESHOLDS), 0)), np.empty(0)
        rows, objects, samples, label_of = batch.rows, batch.objects, batch.samples, batch.label_of
        order, motion, thresholds = batch.order, batch.motion, batch.thresholds
        if options.as_is:
            first = changes(objects[order])
            rests = np.zeros(np.count_nonzero(first))
        else:
            first, still, thresholds = _split(batch, habits, source_of_label[label_of[order]])
            if periods:
                since, until = np.array([periods.get(key, ALWAYS) for key in batch.keys])[motion.recording].T
                moments = batches.moments[rows[order]]
                first |= changes(moments < since, moments > until)
            reasons[rows[order]] = verdicts = judge_pieces(motion, thresholds, first, still)
            rests = rests_after(motion, thresholds, first, verdicts == 0)
            order, first = order[verdicts == 0], first[verdicts == 0]
        applied = np.array([getattr(thresholds, name)[motion.timed] for name in THRESHOLDS])
        count = int(np.count_nonzero(first))
        repeats = np.flatnonzero(reasons[rows] == Reason.DUPLICATE)
        owners = tracks_at(samples["time"], objects, order, first, repeats)
        own = label_tallies(count, first.cumsum() - 1, label_of[order])
        repeated = label_tallies(count, owners[owners >= 0], label_of[repeats[owners >= 0]])
        return samples.take(order), own, repeated, applied, rests

    kept_samples = bytearray()
    tallies: list[dict[int, int]] = []
    repeated_tallies: list[dict[int, int]] = []
    applied, rests = [np.empty((len(THRESHOLDS), 0))], [np.empty(0)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        for samples, batch_tallies, batch_repeated, batch_applied, batch_rests in pool.map(
            build_batch, batches.spans
        ):
            kept_samples += samples.data
            tallies += batch_tallies
            repeated_tallies += batch_repeated
            applied.append(batch_applied)
            rests.append(batch_rests)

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
        np.concatenate(rests),
    )
    values = np.concatenate(applied, axis=1)
    medians = np.median(values, axis=1).tolist() if values.size else []
    thresholds = dict(zip(THRESHOLDS[:1] if options.as_is else THRESHOLDS, medians, strict=False))
    used = [{int(source_of_label[label]) for label in tally} for tally in tallies]
    return BuiltTracks(
        tracks,
        [label.key for label in leading],
        used,
        thresholds,
        rule,
        positions,
        reasons,
        batches.moments,
        source_of_label,
    )


def _split(batch: Recordings, habits: Sequence[Habits], sources: Array) -> tuple[Array, Array, Thresholds]:
    """`sources` has the source of each position in the batch's motion."""
    motion, rule = batch.motion, habits[0].rule
    if rule != "stops":
        oldest = np.minimum.reduceat(sources, motion.starts).tolist()
        ranges = [
            habits[source].ranges[key]
            for source, key in zip(oldest, batch.keys, strict=True)
            if rule != "day"
        ]
        return split_by_range(motion, batch.thresholds, batch.named_trips, rule, ranges)

    def is_terminal(rows: Array) -> Array:
        """By the habits of each position's own upload, which a later one therefore cannot change."""
        found = np.zeros(len(rows), bool)
        for own in groups_of(np.array([id(habits[source]) for source in sources[rows]])):
            found[own] = at_terminals(motion.points[rows[own]], habits[sources[rows[own[0]]]].terminals)
        return found

    has_terminals = any(each.terminals for each in habits)
    return *split_at_stops(
        motion, batch.thresholds, batch.named_trips, is_terminal if has_terminals else None
    ), batch.thresholds


def _object_ids(labels: list[Label]) -> list[str]:
    """Where different objects have one name, as with two people's "Track 1", each gets its file's too."""
    firsts: dict[str, Label] = {}
    for label in labels:
        firsts.setdefault(label.key, label)
    uses = Counter(label.object_id for label in firsts.values())
    names = {
        label.key: f"{label.file}: {label.object_id}"
        if uses[label.object_id] > 1 and label.object_id not in (label.key, label.file)
        else label.object_id
        for label in firsts.values()
    }
    names |= names_apart(names, {})
    return [names[label.key] for label in labels]


def names_apart(names: Mapping[str, str], numbered: Mapping[str, int]) -> dict[str, str]:
    """By key, a numbered name for each object whose own belongs to a real id or to an earlier object.

    `numbered` has the highest number that other objects of a name have.
    """
    in_use, claimed = set(names.values()), {name for key, name in names.items() if key == name}
    last_numbers = dict(numbered)
    renamed = {}
    for key, name in names.items():
        if key != name and name in claimed:
            number = last_numbers.get(name, 1) + 1
            while f"{name} ({number})" in in_use:
                number += 1
            last_numbers[name], renamed[key] = number, f"{name} ({number})"
        claimed.add(name)
    return renamed
