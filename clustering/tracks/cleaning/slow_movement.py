"""Real movement that the thresholds would take for a stop: a hike between two drives, a buoy's drift, or a wander."""

from itertools import pairwise

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.motion import Motion, Thresholds
from clustering.tracks.cleaning.stops import still_steps
from clustering.tracks.spans import bounds, changes, covered, spans_of

# An object is under way where four legs in a row, of one of these durations, are this fast and long, and hardly turn.
LEG_SECONDS, WALKING_PACE, SHORTEST_LEG_M, STRAIGHTNESS = (5, 30), 0.4, 10, 0.7
# Noise does not keep that up for so many seconds.
SUSTAINED_S = 20
# Arriving and leaving account for two stop radii of the way that is made within a stop.
WAY_RADII = 3
# No ship swings further at anchor.
WIDEST_STOP_M = 1000
# A steady span makes headway all along. It needs these metres if it is this straight, and otherwise more than a
# boat swings at anchor, while it bends this little from part to part.
STEADY_M, STRAIGHT, WINDING_M, SMOOTH = 30, 0.85, 220, 0.85
STEADY_PARTS = (8, 30, 100)
# Moves at up to this many times the pace that a stop allows belong to a creep.
CREEPING = 1.5
# In twice the time, a meander gets at least this many times as far. Noise gets no further.
LEADS_ON = 1.4


def without_slow_movement(motion: Motion, thresholds: Thresholds, first: Array, still: Array) -> Array:
    """The mask `still`, less the steps that show movement."""
    if not still.any():
        return still
    still = _without_walks(motion, thresholds, still)
    # At about the pace that a stop allows, short stops and short moves take turns.
    starts, ends = bounds(changes(still) | first | np.roll(first, 1))
    owners, metres, seconds = (
        motion.recording[starts],
        *(np.add.reduceat(each, starts) for each in (motion.metres, motion.seconds)),
    )
    pace = np.minimum(CREEPING * thresholds.stop_radius / (60 * thresholds.stop_minutes), WALKING_PACE / 2)
    is_slow = metres < thresholds.stop_radius[owners] + pace[owners] * seconds
    starts, ends = spans_of(still | np.repeat(is_slow, ends - starts) & ~first)
    has_stop = np.add.reduceat(still, starts) > 0 if len(starts) else starts > 0
    if len(starts := starts[has_stop]):
        ends = ends[has_stop]
        radii = thresholds.stop_radius[motion.recording[starts]]
        creeps = motion.reach(starts - 1, ends) > np.maximum(WIDEST_STOP_M, WAY_RADII * radii)
        creeps |= is_steady(motion, starts - 1, ends)
        for start, end in zip(starts[creeps].tolist(), ends[creeps].tolist(), strict=True):
            own = motion.recording[start]
            scales = 60 * thresholds.stop_minutes[own], thresholds.stop_radius[own]
            still[start:end] = _rests(motion, slice(start - 1, end), *scales)
    if (wanders := ~np.isnan(thresholds.rest_radius)).any():
        rests = still_steps(motion, first, np.nan_to_num(thresholds.rest_seconds), thresholds.rest_radius)
        still &= rests | ~wanders[motion.recording]
    return still


def is_steady(motion: Motion, starts: Array, ends: Array) -> Array:
    """Whether each span keeps going, however slowly, on some scale at which noise does not hide that."""
    steady = np.zeros(len(starts), bool)
    for count in STEADY_PARTS:
        tried = np.flatnonzero(ends - starts > count)
        # The ends are left out, where a stop has its arrival and its departure.
        marks = starts[tried] + np.arange(1, count + 2)[:, None] * (ends - 1 - starts)[tried] // (count + 2)
        points = motion.points[marks]
        parts, chords = (np.linalg.norm(points[lag:] - points[:-lag], axis=2) for lag in (1, 2))
        away, way = np.linalg.norm(points - points[0], axis=2), parts.sum(axis=0)
        is_straight = away[-1] >= np.maximum(STEADY_M, STRAIGHT * way)
        is_smooth = (away.max(axis=0) >= WINDING_M) & (
            chords.sum(axis=0) >= SMOOTH * (parts[1:] + parts[:-1]).sum(axis=0)
        )
        steady[tried] |= (is_straight | is_smooth) & (4 * count * np.sort(parts, axis=0)[count // 10] >= way)
    return steady


def _without_walks(motion: Motion, thresholds: Thresholds, still: Array) -> Array:
    """Where an object makes way within a stop, only the rests that are long enough by themselves stay."""
    under_way, clock = np.zeros_like(still), motion.clock
    tried = np.flatnonzero(still & (motion.metres > WALKING_PACE * motion.seconds))
    for seconds in LEG_SECONDS:
        under_way[tried[_is_under_way(motion, tried, seconds)]] = True
    starts, ends = spans_of(under_way)
    is_sustained = clock[ends - 1] - clock[starts - 1] >= SUSTAINED_S
    under_way = covered(starts[is_sustained], ends[is_sustained], len(still))

    starts, ends = spans_of(still)
    owners = motion.recording[starts]
    walked = np.add.reduceat(motion.metres * under_way, starts) > WAY_RADII * thresholds.stop_radius[owners]
    in_walk = covered(starts[walked], ends[walked], len(still))
    starts, ends = spans_of(in_walk & ~under_way)
    is_rest = clock[ends - 1] - clock[starts - 1] >= 30 * thresholds.stop_minutes[motion.recording[starts]]
    found: Array = still & ~in_walk | covered(starts[is_rest], ends[is_rest], len(still))
    return found


def _is_under_way(motion: Motion, rows: Array, seconds: int) -> Array:
    clock, owners, marks = motion.milliseconds, motion.recording[rows], [rows]
    for _ in range(2):
        earlier = clock.searchsorted(clock[marks[0]] - 1000 * seconds, "right") - 1
        later = clock.searchsorted(clock[marks[-1]] + 1000 * seconds)
        marks = [
            np.maximum(earlier, motion.starts[owners]),
            *marks,
            np.minimum(later, motion.ends[owners] - 1),
        ]
    legs = np.array([motion.between(these, those) for these, those in pairwise(marks)])
    least = np.maximum(SHORTEST_LEG_M, WALKING_PACE * np.diff(motion.clock[np.array(marks)], axis=0))
    chords = sum(motion.between(these, those) for these, those in zip(marks, marks[2:], strict=False))
    found: Array = (legs >= least).all(axis=0) & (chords >= STRAIGHTNESS * (legs[1:] + legs[:-1]).sum(axis=0))
    return found


def _rests(motion: Motion, rows: slice, seconds: float, radius: float) -> Array:
    """A creeping span's still steps, on the time scale at which it mostly moves in strides of several radii."""
    clock, points = motion.clock[rows], motion.points[rows]
    while seconds < (clock[-1] - clock[0]) / 2:
        marks = clock.searchsorted(np.arange(clock[0], clock[-1], seconds))
        strides = np.linalg.norm(np.diff(points[marks], axis=0), axis=1)
        if strides[strides > WAY_RADII * radius].sum() > strides.sum() / 2:
            alone = Motion(points, clock, first := np.arange(len(clock)) == 0, np.ones(1, bool))
            still = still_steps(alone, first, np.array([seconds]), np.array([radius]))
            return _without_meanders(alone, still, radius)[1:]
        seconds *= 2
    return np.zeros(len(clock) - 1, bool)


def _without_meanders(motion: Motion, still: Array, radius: float) -> Array:
    """The mask `still`, less the spans in which an object keeps its pace and only winds about one place."""

    def headway(rows: Array, steps: int) -> float:
        return float(np.median(motion.between(np.maximum(rows - steps, 0), rows)))

    moving, steps = np.flatnonzero(~still), 1
    if not still.any():
        return still
    # Over so many steps, the object's usual headway stands out from noise.
    while (usual := headway(moving, steps)) < radius / 4 and steps < len(still):
        steps *= 2
    for start, end in zip(*spans_of(still), strict=True):
        if len(rows := np.arange(start - 1 + 2 * steps, end)):
            own = headway(rows, steps)
            still[start:end] = own < usual / 2 or headway(rows, 2 * steps) < LEADS_ON * own
    return still
