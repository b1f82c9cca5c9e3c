"""Learns a dataset's habits from its positions: which rule its trips follow, and that rule's terminals or homes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.cleaning.habits import Habits, Range
from clustering.tracks.cleaning.options import CleaningOptions, TripRule
from clustering.tracks.cleaning.ranges import home_of, range_of
from clustering.tracks.cleaning.recordings import Batches, Recordings
from clustering.tracks.cleaning.stops import still_steps
from clustering.tracks.cleaning.terminals import count_within, find_terminals, find_turns
from clustering.tracks.cleaning.trips import judge_pieces, split_at_stops, split_by_range
from clustering.tracks.positions import Positions
from clustering.tracks.spans import bounds, changes, latest, soonest

# Gives the positions of some objects, oldest upload first.
Loader = Callable[[list[str]], Sequence[Positions]]

# The rule is picked from about this many rows, of whole objects, and the rest are read this many at a time.
SAMPLE_ROWS, LOADED_ROWS = 100_000, 300_000
# Terminals are sought only if the objects that turn back repeatedly do so this often for each trip in the sample.
TURNING_SHARE = 0.05
LAYOVER_S = 90
# A migrant reports at most this often, over at least this long, and is in a range for this share of the time.
MIGRANT_INTERVAL_S, MIGRANT_RECORD_S, RESIDENT_SHARE = 600, 120 * DAY_S, 0.4
# A forager is at home for this share of its time, and at most this share of its stops elsewhere are at places
# that other outings stop at too. Ships and vehicles have a base as well, but their other stops recur.
HOME_SHARE, RECURRING_SHARE, FEWEST_OUTINGS = 0.25, 0.3, 3


def learn_habits(
    sizes: Mapping[str, int], load: Loader, options: CleaningOptions, earlier: Sequence[Habits] = ()
) -> Habits:
    """`sizes` are the objects' numbers of rows. What the dataset's `earlier` uploads have settled is kept."""
    if options.as_is or not sizes:
        return Habits()
    keys = sorted(sizes)
    sampled = keys[:: -(-sum(sizes.values()) // SAMPLE_ROWS)]
    sample = list(Batches(load(sampled), options))

    def everything() -> Iterator[Recordings]:
        yield from sample
        rest = np.array(sorted(set(keys) - set(sampled)), object)
        loads = np.cumsum([sizes[key] for key in rest], dtype=int) // LOADED_ROWS
        for start, end in zip(*bounds(changes(loads)), strict=True):
            yield from Batches(load(rest[start:end].tolist()), options)

    rule = (
        options.trips if options.trips != "auto" else earlier[0].rule if earlier else _likeliest_rule(sample)
    )
    if rule in ("colony", "migration"):
        known = {
            key: each for habits in reversed(earlier) for key, each in habits.ranges.items() if key in sizes
        }
        found = {
            key: each
            for batch in everything()
            for key, each in zip(batch.keys, _ranges(batch, rule), strict=True)
        }
        return Habits(rule=rule, ranges=found | known)
    terminals = [*{each for habits in earlier for each in habits.terminals}]
    if rule == "stops" and options.cuts_at_turns and sample and (terminals or _has_shuttles(sample)):
        turns, legs, layovers = map(np.concatenate, zip(*map(_visits, everything()), strict=True))
        return Habits(terminals=find_terminals(turns, legs, layovers, terminals))
    return Habits(rule=rule)


def habits_of(
    sources: Sequence[Positions], options: CleaningOptions, earlier: Sequence[Habits] = ()
) -> Habits:
    """For positions that are all in memory."""
    if options.as_is:
        return Habits()
    rows = [source.rows_of_objects() for source in sources]
    sizes: Counter[str] = Counter()
    for each in rows:
        sizes.update({key: len(own) for key, own in each.items()})

    def load(keys: list[str]) -> list[Positions]:
        wanted = ([each[key] for key in keys if key in each] for each in rows)
        return [source.take(np.concatenate(own)) for source, own in zip(sources, wanted, strict=True) if own]

    return learn_habits(sizes, load, options, earlier)


def _ranges(batch: Recordings, rule: TripRule) -> list[Range]:
    motion = batch.motion
    # A silence says little about where its time was spent.
    seconds = np.minimum(motion.seconds, 60 * batch.thresholds.gap_minutes[motion.recording]) + 1e-3
    spans = map(slice, motion.starts, motion.ends)
    return [
        home_of(motion.points[own], seconds[own]) if rule == "colony" else range_of(motion.points[own])
        for own in spans
    ]


def _has_shuttles(sample: Iterable[Recordings]) -> bool:
    turns = trips = 0
    for batch in sample:
        first, _ = split_at_stops(batch.motion, batch.thresholds, batch.named_trips)
        counts = np.bincount(batch.motion.recording[find_turns(batch.motion, batch.thresholds, first).rows])
        turns += int(counts[counts > 1].sum())
        trips += int(np.count_nonzero(first[:-1] & ~first[1:]))
    return turns > TURNING_SHARE * trips


def _visits(batch: Recordings) -> tuple[Array, Array, Array]:
    """Where objects turn back, the legs that lead there, and where they lay over."""
    motion, thresholds = batch.motion, batch.thresholds
    first, still = split_at_stops(motion, thresholds, batch.named_trips)
    turns = find_turns(motion, thresholds, first)
    still |= still_steps(motion, first, np.full(len(motion.starts), LAYOVER_S), thresholds.stop_radius)
    # Feeds often fall silent during a layover.
    stays = (still & changes(still)) | (np.roll(first, -1) & ~np.roll(still, -1) & ~still)
    return motion.points[turns.rows], turns.legs, motion.points[stays]


def _likeliest_rule(sample: Sequence[Recordings]) -> TripRule:
    if (
        not sample
        or not sample[0].thresholds.chosen.cuts_at_turns
        or any(batch.named_trips.any() for batch in sample)
    ):
        return "stops"
    sizes = np.concatenate([batch.motion.ends - batch.motion.starts for batch in sample])
    if np.average(np.concatenate([*map(_migrates, sample)]), weights=sizes) > 0.5:
        return "migration"
    return "colony" if _forage(sample) else "stops"


def _migrates(batch: Recordings) -> Array:
    motion = batch.motion
    record = np.bincount(motion.recording, motion.seconds)
    could: Array = motion.timed & (record >= MIGRANT_RECORD_S) & (motion.intervals() >= MIGRANT_INTERVAL_S)
    if not could.any():
        return could
    first, still, thresholds = split_by_range(
        motion, batch.thresholds, batch.named_trips, "migration", _ranges(batch, "migration")
    )
    trips = np.bincount(motion.recording, first & (judge_pieces(motion, thresholds, first, still) == 0))
    is_resident = np.bincount(motion.recording, motion.seconds * still) >= RESIDENT_SHARE * record
    found: Array = could & is_resident & (trips > 0)
    return found


def _forage(sample: Sequence[Recordings]) -> bool:
    """Whether most trips are part of an outing from home and back, and stop on the way at ever new places."""
    stops, outings, radii, is_outing = [], [], [], []
    for number, batch in enumerate(sample):
        motion, owners = batch.motion, batch.motion.recording
        _, still = split_at_stops(motion, batch.thresholds, batch.named_trips)
        rests = np.flatnonzero(still & changes(still))
        is_outing.append(np.zeros(len(rests), bool))
        # Most data has so few stops that seeking homes would be a waste.
        if len(rests) < len(motion.starts):
            continue
        homes = _ranges(batch, "colony")
        away = np.linalg.norm(motion.points - np.array([each.centre for each in homes])[owners], axis=1)
        at_home = away <= np.array([each.radius for each in homes])[owners]
        is_based = np.bincount(owners, at_home) >= HOME_SHARE * np.bincount(owners)
        rests = rests[~at_home[rests]]
        left, back = latest(at_home)[rests], soonest(at_home)[rests]
        returns = (left >= motion.starts[owners[rests]]) & (back < motion.ends[owners[rests]])
        is_outing[-1] = is_based[owners[rests]] & returns
        stops.append(motion.points[rests])
        outings.append((at_home | motion.first).cumsum()[rests] + (number << 32))
        radii.append(batch.thresholds.stop_radius[owners[rests]])
    if not stops or len(np.unique(outing := np.concatenate(outings))) < FEWEST_OUTINGS:
        return False
    points, radius = np.concatenate(stops), np.concatenate(radii)
    # A fourth coordinate keeps outings apart, so that the second count is of an outing's own stops.
    apart = np.column_stack([points, 1e4 * np.unique(outing, return_inverse=True)[1]])
    recurs = count_within(points, radius, points) > count_within(apart, radius, apart)
    return bool(np.concatenate(is_outing).mean() > 0.5 and recurs.mean() <= RECURRING_SHARE)
