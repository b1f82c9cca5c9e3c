"""Cutting recordings into trips: at gaps, at long stops, and where a shuttle turns round."""

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.jumps import leaps
from clustering.tracks.cleaning.motion import DRIFT_SPEED, Motion, Thresholds
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import bounds, changes, covered, latest

LONGEST_BRIDGED_GAP_S = 12 * 3600
SMALLEST_MOVE_M = 10
SHUTTLE_TURNS = 3
# Where a spell is checked: its end, then golden-ratio steps, which laps of a circuit cannot keep time with.
_SPELL_SHARES = (1, *(np.arange(1, 8) * 0.618 % 1))


def split_trips(motion: Motion, thresholds: Thresholds, named_trips: Array) -> tuple[Array, Array]:
    """The `first` mask of the pieces, and each position's `Reason`; the kept pieces are the trips.

    `named_trips` numbers the trip that the file gives each position, 0 for none.
    """
    first = (
        motion.first
        | _gaps(motion, thresholds)
        | _relocations(motion, thresholds)
        | _trip_changes(motion, named_trips)
    )
    still = np.zeros_like(first)
    if not thresholds.chosen.keep_stops:
        still = _still_steps(motion, first, 60 * thresholds.stop_minutes, thresholds.stop_radius)
        if thresholds.chosen.stop_minutes is None:
            still |= _turnarounds(motion, thresholds, first, still)
    # Cutting every still step leaves a stop's first position with the trip before and its last with the next.
    first |= still
    return first, _judge(motion, thresholds, first, still)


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


def _still_steps(motion: Motion, first: Array, seconds: Array, radius: Array) -> Array:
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
    brief = _still_steps(motion, first, 60 * thresholds.stop_minutes / 10, thresholds.stop_radius) | stopped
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


def _judge(motion: Motion, thresholds: Thresholds, first: Array, still: Array) -> Array:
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
