"""How recordings move from step to step, and the thresholds that follow from it.

Every threshold comes from one recording alone. An object's tracks are therefore the same whichever other
objects are built with it, and one dataset can hold both aircraft and people.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.wandering import wanderers_rests
from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors
from clustering.tracks.spans import bounds, changes, latest, quantiles, spread_ties

# Receivers repeat the last known position for about this long when they hear nothing new.
STALE_SECONDS = 300
DRIFT_SPEED = 0.25
AIRLINER_SPEED = 300
LEAST_MAX_SPEED, FASTEST_JET = 15, 900
# A burst lasts at most this long, and this share of the silence after it.
LONGEST_BURST_S, BURST_SHARE = 300, 0.2


class Motion:
    """Recordings end to end. Per-position arrays describe the step that arrives at the position.

    A recording with times on under half of its positions, or with one time for all, is not `timed`: its
    clock ticks once a step.
    """

    def __init__(self, points: Array, clock: Array, first: Array, timed: Array) -> None:
        self.points, self.clock, self.first, self.timed = points, clock, first, timed
        self.starts, self.ends = bounds(first)
        self.recording = np.repeat(np.arange(len(self.starts)), self.ends - self.starts)
        self.metres = np.where(first, 0, _lengths(np.diff(points, axis=0, prepend=points[:1])))
        self.seconds = np.where(first, 0, np.diff(clock, prepend=0))

        # A move is a step that changes position. Its time runs from when its origin was first reported.
        self.moves = np.flatnonzero(self.metres > 0)
        self.movers = self.recording[self.moves]
        origins = self.moves - 1
        stale = clock[origins] - clock[latest(first | (self.metres > 0))[origins]]
        seconds = self.seconds[self.moves] + np.minimum(stale, STALE_SECONDS)
        # Many clocks are good to a second only, so a shorter step would overstate the speed.
        self.speeds = self.metres[self.moves] / np.maximum(seconds, 1)

    @classmethod
    def of(cls, samples: Array, first: Array) -> Self:
        starts, ends = bounds(first)
        times = samples["time"]
        clock = spread_ties(times, starts)
        missing = np.add.reduceat(np.isnan(clock), starts, dtype=np.int64)
        timed = (2 * missing <= ends - starts) & (
            np.fmax.reduceat(times, starts) > np.fmin.reduceat(times, starts)
        )
        for start, end, has_times in np.column_stack([starts, ends, timed])[(missing > 0) | ~timed]:
            clock[start:end] = _filled(clock[start:end]) if has_times else np.arange(end - start)
        points = unit_vectors(samples["lat"], samples["lon"]) * EARTH_RADIUS_M
        return cls(points, clock, first, timed)

    def keep(self, kept: Array) -> Self:
        """Without some positions; each recording must keep at least one."""
        first = changes(self.recording[kept])
        return type(self)(self.points.compress(kept, axis=0), self.clock[kept], first, self.timed)

    @cached_property
    def milliseconds(self) -> Array:
        """Whole ones since the first recording began: exact, and rising across recordings."""
        clock: Array = np.rint(self.seconds * 1000).astype(np.int64).cumsum()
        return clock

    def reach(self, starts: Array, ends: Array) -> Array:
        """How far each span gets from its start. Two positions in a row must be there, so one stray fix is no trip."""
        sizes = ends - starts
        offsets = sizes.cumsum() - sizes
        origins = np.repeat(starts, sizes)
        away = self.between(origins, origins + np.arange(len(origins)) - np.repeat(offsets, sizes))
        reach: Array = np.maximum.reduceat(np.minimum(away, np.roll(away, 1)), offsets)
        np.maximum(reach, away[offsets + sizes - 1], out=reach)
        return reach

    def between(self, these: Array, those: Array) -> Array:
        """Straight-line metres between the positions at two arrays of indices."""
        return _lengths(self.points.take(these, axis=0) - self.points.take(those, axis=0))

    def nearby_speeds(self, shift: int) -> Array:
        """For each move, the speed `shift` moves later in its recording; NaN where there is none."""
        others: Array = np.roll(self.speeds, -shift)
        others[np.roll(self.movers, -shift) != self.movers] = np.nan
        others[slice(-shift, None) if shift > 0 else slice(-shift)] = np.nan
        return others

    def cruising_speeds(self) -> Array:
        """Each recording's usual speed under way, unaffected by jumps and by any amount of standing still."""
        sustained = np.fmin.reduce([self.speeds, *map(self.nearby_speeds, (-2, -1, 1, 2))])
        # Two sources that take turns make every step fast, so beyond an airliner's speed only headway counts.
        fast = np.flatnonzero((sustained > AIRLINER_SPEED) & self.timed[self.movers])
        sustained[fast] = np.clip(self._headway(self.moves[fast]), AIRLINER_SPEED, sustained[fast])
        under_way = sustained > DRIFT_SPEED
        owners = self.movers[under_way]
        return quantiles(sustained[under_way], owners, len(self.starts), 0.5, weight_cap=AIRLINER_SPEED)

    def _headway(self, steps: Array) -> Array:
        """The straight-line speed over each step and the one before it."""
        before = np.maximum(steps - 2, self.starts[self.recording[steps]])
        speeds: Array = self.between(before, steps) / np.maximum(self.clock[steps] - self.clock[before], 1)
        return speeds

    def intervals(self) -> Array:
        """Each recording's usual seconds between positions: the upper quartile, or those between its bursts."""
        steps, sizes = ~self.first, self.ends - self.starts
        shares = np.where(sizes > 4, 0.75, 0.5)
        usual = quantiles(self.seconds[steps], self.recording[steps], len(sizes), shares)
        intervals: Array = np.maximum(usual, self._burst_schedules(usual))
        return intervals

    def _burst_schedules(self, usual: Array) -> Array:
        """0 unless a recording is brief bursts at regular times, which show less of its way than the silences hide."""
        is_silent = self.seconds > np.maximum(10 * usual, 60)[self.recording]
        starts, ends = bounds(self.first | is_silent)
        followed = np.append(is_silent, False)[ends]
        starts, ends = starts[followed], ends[followed]
        owners, count = self.recording[starts], len(usual)
        silence = quantiles(self.seconds[ends], owners, count, 0.5)
        is_burst = self.clock[ends - 1] - self.clock[starts] <= np.minimum(
            LONGEST_BURST_S, BURST_SHARE * silence[owners]
        )
        is_burst &= np.abs(self.seconds[ends] - silence[owners]) <= silence[owners] / 2
        is_burst &= self.between(starts, ends - 1) <= np.maximum(self.metres[ends] / 3, 50)
        bursts = np.bincount(owners, is_burst, count)
        return np.where((bursts >= 3) & (2 * bursts > np.bincount(owners, minlength=count)), silence, 0)


@dataclass(frozen=True)
class Thresholds:
    """A value for each recording: the one in `chosen`, or else one picked from how the recording moves."""

    chosen: CleaningOptions
    cruise: Array
    interval: Array
    max_speed: Array
    gap_minutes: Array
    stop_minutes: Array
    stop_radius: Array
    min_distance: Array
    # What a stop is to an object that only wanders; NaN for any other.
    rest_seconds: Array
    rest_radius: Array

    @classmethod
    def of(cls, motion: Motion, chosen: CleaningOptions) -> Self:
        def setting(given: float | None, picked: Array) -> Array:
            return picked if given is None else np.full_like(picked, given)

        cruise, minutes = motion.cruising_speeds(), motion.intervals() / 60
        max_speed = setting(
            chosen.max_speed, np.clip(4 * cruise, LEAST_MAX_SPEED, np.maximum(2 * cruise, FASTEST_JET))
        )
        stop_radius = setting(chosen.stop_radius, np.clip(20 * cruise, 50, 1000))
        rest_seconds, rest_radius = wanderers_rests(motion.points, motion.clock, motion.starts, motion.ends)
        smallest_radius = setting(chosen.stop_radius, np.fmin(stop_radius, rest_radius))
        return cls(
            chosen,
            cruise,
            60 * minutes,
            # Without times a long step may just be a straight stretch, so it takes far more to make a jump.
            max_speed=np.where(motion.timed, max_speed, 50 * cruise),
            gap_minutes=setting(chosen.gap_minutes, np.maximum(10 * minutes, 20)),
            stop_minutes=setting(chosen.stop_minutes, np.maximum(4 * minutes, 10)),
            stop_radius=stop_radius,
            min_distance=setting(chosen.min_distance, 3 * smallest_radius),
            rest_seconds=rest_seconds,
            rest_radius=rest_radius,
        )


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def _filled(times: Array) -> Array:
    """Missing times, evenly spaced between the known ones and at the usual step beyond them."""
    index, known = np.arange(len(times)), np.flatnonzero(~np.isnan(times))
    step = np.median(np.diff(times[known]) / np.diff(known))
    filled: Array = np.interp(index, known, times[known]) + step * (index - index.clip(known[0], known[-1]))
    return filled
