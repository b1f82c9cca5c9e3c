"""Cutting recordings into trips: between stops and terminals, away from home, between ranges, or by the day."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.habits import Range
from clustering.tracks.cleaning.jumps import leaps
from clustering.tracks.cleaning.motion import DRIFT_SPEED, Motion, Thresholds
from clustering.tracks.cleaning.options import TripRule
from clustering.tracks.cleaning.terminals import find_turns
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import bounds, changes, covered, latest

LONGEST_BRIDGED_GAP_S = 12 * 3600
SMALLEST_MOVE_M = 10
SHUTTLE_TURNS = 3
DAY_S = 86_400
# A shorter stay on a migration is a stopover.
RANGE_DAYS = 25
# Tags sleep, and lose the sky, so under these rules only a silence of so many days ends a trip.
SILENT_DAYS = {"colony": 2, "migration": 60, "day": 1}
# Where a spell is checked: its end, then golden-ratio steps, which laps of a circuit cannot keep time with.
_SPELL_SHARES = (1, *(np.arange(1, 8) * 0.618 % 1))


def split_at_stops(
    motion: Motion,
    thresholds: Thresholds,
    named_trips: Array,
    is_terminal: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """The `first` mask of the pieces, and the mask of the steps that lie in a stop.

    `named_trips` numbers the trip that the file gives each position, 0 for none. `is_terminal` judges positions.
    """
    first = _breaks(motion, thresholds, named_trips, _gaps(motion, thresholds))
    still = np.zeros_like(first)
    if not thresholds.chosen.keep_stops:
        still = still_steps(motion, first, 60 * thresholds.stop_minutes, thresholds.stop_radius)
    if thresholds.chosen.cuts_at_turns:
        still |= _turnarounds(motion, thresholds, first, still)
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


def _gaps(motion: Motion, thresholds: Thresholds) -> Array:
    owners = motion.recording
    silent: Array = motion.timed[owners] & (motion.seconds > 60 * thresholds.gap_minutes[owners])
    if thresholds.chosen.gap_minutes is None:
        # An aircraft over the ocean is out of range, but where it reappears shows that it kept going.
        steps = np.flatnonzero(silent & (motion.seconds <= LONGEST_BRIDGED_GAP_S))
        cruise = thresholds.cruise[owners[steps]]
        pace = motion.metres[steps] / motion.seconds[steps]
        silent[steps[(pace > 0.6 * cruise) & (pace < 2 * cruise)]] = False
    return silent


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


def still_steps(motion: Motion, first: Array, seconds: Array, radius: Array) -> Array:
    """The steps inside any spell of `seconds` spent within `radius` of where the spell began."""
    owners = motion.recording
    # Whole milliseconds since the first recording began: exact, and rising across recordings.
    clock = np.rint(motion.seconds * 1000).astype(np.int64).cumsum()
    starts, ends = bounds(first)
    begin = np.flatnonzero(motion.timed[owners] & (np.roll(motion.metres, -1) < radius[owners]))
    finish = clock.searchsorted(clock[begin] + np.ceil(1000 * seconds[owners[begin]]).astype(np.int64))
    inside = finish < np.repeat(ends, ends - starts)[begin]
    begin, finish = begin[inside], finish[inside]
    for share in _SPELL_SHARES:
        near = motion.between(begin, begin + ((finish - begin) * share).astype(int)) < radius[owners[begin]]
        begin, finish = begin[near], finish[near]
    return covered(begin + 1, finish + 1, len(first))


def _turnarounds(motion: Motion, thresholds: Thresholds, first: Array, stopped: Array) -> Array:
    """The steps of shorter stops that an object leaves the way it came."""
    brief = still_steps(motion, first, 60 * thresholds.stop_minutes / 10, thresholds.stop_radius) | stopped
    starts, ends = bounds(changes(brief))
    arrive, leave = starts[brief[starts]] - 1, ends[brief[starts]] - 1
    owners = motion.recording[arrive]
    travelled = np.rint(motion.metres * 1000).astype(np.int64).cumsum()
    reach = (5000 * thresholds.stop_radius[owners]).astype(np.int64)
    before = np.maximum(travelled.searchsorted(travelled[arrive] - reach) - 1, motion.starts[owners])
    after = np.minimum(travelled.searchsorted(travelled[leave] + reach), motion.ends[owners] - 1)
    came, went = motion.between(before, arrive), motion.between(leave, after)
    # By the law of cosines, the way out is within 60° of the way in.
    turned = came**2 + went**2 - motion.between(before, after) ** 2 > came * went
    turned &= np.minimum(came, went) > 2 * thresholds.stop_radius[owners]
    habitual = np.bincount(owners[turned], minlength=len(motion.starts))[owners] >= SHUTTLE_TURNS
    turned &= habitual | (
        motion.clock[leave] - motion.clock[arrive] >= 60 * thresholds.stop_minutes[owners] / 2
    )
    return covered(arrive[turned] + 1, leave[turned] + 1, len(first))


def judge_pieces(motion: Motion, thresholds: Thresholds, first: Array, still: Array) -> Array:
    """Each position's `Reason`. The pieces that are kept are the trips."""
    starts, ends = bounds(first)
    sizes, owners = ends - starts, motion.recording[starts]
    away = motion.between(np.repeat(starts, sizes), np.arange(len(first)))
    # Two positions in a row must be far away, or one stray fix would make a moored boat's voyage.
    reach = np.maximum(np.maximum.reduceat(np.minimum(away, np.roll(away, 1)), starts), away[ends - 1])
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
