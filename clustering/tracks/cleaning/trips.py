"""Cutting recordings into trips: between stops and terminals, away from home, between ranges, or by the day."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clustering.tracks.arrays import DAY_S, Array
from clustering.tracks.cleaning.habits import Range
from clustering.tracks.cleaning.jumps import leaps
from clustering.tracks.cleaning.motion import DRIFT_SPEED, Motion, Thresholds
from clustering.tracks.cleaning.options import TripRule
from clustering.tracks.cleaning.silences import ending_silences
from clustering.tracks.cleaning.slow_movement import STEADY_M, is_steady, without_slow_movement
from clustering.tracks.cleaning.stops import still_steps, turnarounds
from clustering.tracks.cleaning.terminals import find_turns
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import bounds, changes, latest, soonest

SMALLEST_MOVE_M = 10
# A smooth way of so many metres is a trip wherever it leads. One that a stop begins or ends needs more.
SMOOTH_WAY_M, SMOOTH_WAY_BY_A_STOP_M = 100, 1000
# Measuring a way over so many steps at once leaves out most of its noise.
SMOOTHING_STEPS = 4
# A shorter stay on a migration is a stopover.
RANGE_DAYS = 25
# Tags sleep, and lose the sky, so under these rules only a silence of so many days ends a trip.
SILENT_DAYS = {"colony": 2, "migration": 60, "day": 1}


def split_at_stops(
    motion: Motion,
    thresholds: Thresholds,
    named_trips: Array,
    is_terminal: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """The `first` mask of the pieces, and the mask of the steps that lie in a stop.

    `named_trips` numbers the trip that the file gives each position, 0 for none. `is_terminal` judges positions.
    """
    first = _breaks(motion, thresholds, named_trips, ending_silences(motion, thresholds))
    still = np.zeros_like(first)
    if not thresholds.chosen.keep_stops:
        still = still_steps(motion, first, 60 * thresholds.stop_minutes, thresholds.stop_radius)
    if thresholds.chosen.cuts_at_turns:
        still |= turnarounds(motion, thresholds, first, still)
        if thresholds.chosen.stop_radius is None:
            still = without_slow_movement(motion, thresholds, first, still)
    # Cutting every still step leaves a stop's first position with the trip before and its last with the next.
    first |= still
    if is_terminal:
        turns = find_turns(motion, thresholds, first).rows
        first[turns[is_terminal(turns) & (named_trips[turns] == 0)] + 1] = True
    return first, still


def split_by_range(
    motion: Motion, thresholds: Thresholds, named_trips: Array, rule: TripRule, ranges: Sequence[Range]
) -> tuple[Array, Array, Thresholds]:
    """As `split_at_stops`, for the other rules, with the thresholds that they apply. `ranges` are by recording."""
    owners, chosen = motion.recording, thresholds.chosen
    if chosen.gap_minutes is None:
        thresholds = replace(
            thresholds, gap_minutes=np.maximum(thresholds.gap_minutes, SILENT_DAYS[rule] * 24 * 60)
        )
    first = _breaks(
        motion,
        thresholds,
        named_trips,
        motion.timed[owners] & (motion.seconds > 60 * thresholds.gap_minutes[owners]),
    )
    if rule == "day":
        # Midnight by the sun needs no time zone.
        sun = motion.clock / DAY_S + np.arctan2(motion.points[:, 1], motion.points[:, 0]) / (2 * np.pi)
        # Crossing 180° changes the date by a day, which is not a midnight.
        nights = np.diff(np.floor(sun), prepend=0) - np.round(np.diff(sun - motion.clock / DAY_S, prepend=0))
        return first | (motion.timed[owners] & (nights > 0)), np.zeros_like(first), thresholds
    radius = (
        thresholds.stop_radius if chosen.stop_radius else np.array([each.radius for each in ranges], float)
    )
    least = 3 * radius if chosen.min_distance is None else thresholds.min_distance
    # With the shortest trip fixed, a stroll at home is never kept for being steady.
    thresholds = replace(
        thresholds,
        chosen=chosen.model_copy(update={"min_distance": 0}),
        stop_radius=radius,
        min_distance=least,
    )
    if rule == "colony":
        centres = np.array([each.centre for each in ranges])
        at_home = np.linalg.norm(motion.points - centres[owners], axis=1) <= radius[owners]
        at_home &= motion.timed[owners]
        still = at_home & np.roll(at_home, 1) & ~first
        # One fix at home is enough to end a trip.
        first |= np.roll(at_home & ~still, 1)
    else:
        if chosen.stop_minutes is None:
            thresholds = replace(thresholds, stop_minutes=np.full_like(radius, RANGE_DAYS * 24 * 60))
        still = still_steps(motion, first, 60 * thresholds.stop_minutes, radius)
    return first | still, still, thresholds


def _breaks(motion: Motion, thresholds: Thresholds, named_trips: Array, gaps: Array) -> Array:
    breaks: Array = (
        motion.first | gaps | _relocations(motion, thresholds) | _trip_changes(motion, named_trips)
    )
    return breaks


def _relocations(motion: Motion, thresholds: Thresholds) -> Array:
    """Long leaps that the object never comes back from, as when two share an id."""
    relocated = np.zeros_like(motion.first)
    if not thresholds.chosen.keep_jumps:
        steps = leaps(motion, thresholds, isolated=True)
        owners = motion.recording[steps]
        relocated[steps] = motion.timed[owners] & (motion.metres[steps] > 20 * thresholds.stop_radius[owners])
    return relocated


def _trip_changes(motion: Motion, named_trips: Array) -> Array:
    current = named_trips[latest(motion.first | (named_trips > 0))]
    changed: Array = changes(current) & (np.roll(current, 1) > 0)
    return changed


def judge_pieces(motion: Motion, thresholds: Thresholds, first: Array, still: Array) -> Array:
    """Each position's `Reason`. The pieces that are kept are the trips."""
    starts, ends = bounds(first)
    sizes, owners = ends - starts, motion.recording[starts]
    reach = motion.reach(starts, ends)
    moved = reach >= thresholds.min_distance[owners]
    by_a_stop = still[starts] | np.append(still, False)[ends]
    if thresholds.chosen.min_distance is None:
        seconds = motion.clock[ends - 1] - motion.clock[starts]
        dawdle = seconds * np.maximum(DRIFT_SPEED, thresholds.cruise[owners] / 4) * motion.timed[owners]
        # A trip may stay close to its start and still be all movement: a walk across a square, or laps.
        moved |= ~by_a_stop & (reach >= SMALLEST_MOVE_M) & (reach > dawdle)
        path = np.add.reduceat(np.where(first, 0, motion.metres), starts)
        moved |= (reach > thresholds.stop_radius[owners]) & (
            path > np.maximum(dawdle, 5 * thresholds.min_distance[owners])
        )
        left = np.flatnonzero(~moved & (reach >= STEADY_M) & (sizes > SMOOTHING_STEPS))
        way = _smoothed_way(motion, starts[left], ends[left])
        least = np.where(by_a_stop[left], SMOOTH_WAY_BY_A_STOP_M, SMOOTH_WAY_M)
        moved[left] = (way > np.max([least, path[left] / 2, DRIFT_SPEED * seconds[left]], axis=0)) | (
            ~by_a_stop[left] & is_steady(motion, starts[left], ends[left])
        )
    ever_moved = np.bincount(owners[moved], minlength=len(motion.starts))[owners] > 0
    reasons = np.select(
        [
            (moved | (sizes == 1) & ~by_a_stop) & (sizes >= thresholds.chosen.min_positions),
            (sizes == 1) & ~by_a_stop,
            ~ever_moved,
            by_a_stop & ~moved,
        ],
        [Reason.KEPT, Reason.LONE, Reason.NEVER_MOVED, Reason.STOPPED],
        Reason.SHORT_TRIP,
    )
    return np.repeat(reasons.astype(np.uint8), sizes)


def rests_after(motion: Motion, thresholds: Thresholds, first: Array, is_kept: Array) -> Array:
    """For each trip, the seconds for which the rows set aside after it show its object to be still there."""
    starts, ends = bounds(first)
    lasts = ends[is_kept[starts]] - 1
    heard = np.append(soonest(is_kept | motion.first), len(first))[lasts + 1] - 1
    owners = motion.recording[lasts]
    stays = motion.timed[owners] & (motion.between(lasts, heard) < 2 * thresholds.stop_radius[owners])
    return np.where(stays, motion.clock[heard] - motion.clock[lasts], 0)


def _smoothed_way(motion: Motion, starts: Array, ends: Array) -> Array:
    counts = -(-(ends - 1 - starts) // SMOOTHING_STEPS)
    piece = np.repeat(np.arange(len(starts)), counts)
    marks = starts[piece] + SMOOTHING_STEPS * (np.arange(len(piece)) - (counts.cumsum() - counts)[piece])
    chords = motion.between(marks, np.minimum(marks + SMOOTHING_STEPS, ends[piece] - 1))
    return np.bincount(piece, chords, len(starts))
