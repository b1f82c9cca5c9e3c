"""Tracks thinned to the steps that events are judged on. Arrays describe the step that arrives at each point."""

from typing import NamedTuple

import numpy as np

from clustering.engine.events.comparing import returns
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import EARTH_RADIUS_M, unit_vectors
from clustering.tracks.spans import changes, spread_ties

# A track keeps about so many points at most, and one in so many seconds unless that would leave fewer than the least.
MOST_POINTS, SHORTEST_STEP_S, LEAST_POINTS = 250, 20, 40
# A way back on itself counts if it reaches this far, in metres and as a share of the track's length.
SMALLEST_LOOP_M, SMALLEST_LOOP_SHARE = 200, 0.002


class Loops(NamedTuple):
    # The first and last point of each, its middle, its length, and how many degrees it turns.
    rows: Array
    middles: Array
    ways: Array
    turns: Array


class Steps:
    def __init__(self, tracks: Tracks) -> None:
        sizes, starts = np.diff(tracks.offsets), tracks.offsets[:-1]
        owners, clock = np.repeat(np.arange(len(tracks)), sizes), spread_ties(tracks.samples["time"], starts)
        began, ended = np.fmin.reduceat(clock, starts), np.fmax.reduceat(clock, starts)
        self.is_timed = ended > began
        tick = np.maximum(
            (ended - began) / MOST_POINTS, np.minimum(SHORTEST_STEP_S, (ended - began) / LEAST_POINTS)
        )
        by_count = (
            (np.arange(len(clock)) - starts[owners]) * MOST_POINTS // np.maximum(sizes, MOST_POINTS)[owners]
        )
        ticks = np.where(
            self.is_timed[owners], (clock - began[owners]) // np.maximum(tick, 1e-3)[owners], by_count
        )
        is_kept = changes(owners, ticks)
        is_kept[tracks.offsets[1:] - 1] = True
        # The samples that the points are.
        self.rows = rows = np.flatnonzero(is_kept & ~np.isnan(ticks))
        self.tracks, self.owners, self.time = (
            tracks,
            owners[rows],
            np.where(self.is_timed[owners[rows]], clock[rows], np.nan),
        )
        self.offsets, self.first = self.owners.searchsorted(np.arange(len(tracks) + 1)), changes(self.owners)
        samples = tracks.samples.take(rows)
        self.altitude, self.points = (
            samples["altitude"],
            EARTH_RADIUS_M * unit_vectors(samples["lat"], samples["lon"]),
        )
        self.metres = (
            np.linalg.norm(np.diff(self.points, axis=0, prepend=self.points[:1]), axis=1) * ~self.first
        )
        self.seconds = np.where(self.first, np.nan, np.maximum(np.diff(self.time, prepend=0), 1e-3))
        self.speed = self.metres / self.seconds
        self.climb = np.diff(self.altitude, prepend=0) / self.seconds
        # The longest silence within each step.
        silences = np.where(changes(owners), 0, np.diff(clock, prepend=0))
        self.silence = np.fmax.reduceat(silences[: rows[-1] + 1], np.r_[0, rows[:-1] + 1])
        self.travelled = self.metres.cumsum()
        self.lengths = np.add.reduceat(self.metres, self.offsets[:-1])

    def loops(self, closed: float) -> Loops:
        """The stretches that end within a share of their length from where they began."""
        least = np.maximum(SMALLEST_LOOP_M, SMALLEST_LOOP_SHARE * self.lengths)
        rows = returns(self.points, self.travelled, self.offsets, least, closed)
        middles = np.array([self.points[first : last + 1].mean(axis=0) for first, last in rows]).reshape(
            -1, 3
        )
        turns = np.array([self._turning(first, last) for first, last in rows])
        return Loops(rows, middles, np.diff(self.travelled[rows])[:, 0], turns)

    def _turning(self, first: int, last: int) -> float:
        """The widest change of heading, in degrees, from the step before a stretch to the step after it."""
        start, end = self.offsets[self.owners[first]], self.offsets[self.owners[first] + 1]
        legs = np.diff(self.points[max(first - 1, start) : min(last + 2, end)], axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->i", legs, legs))
        legs, up = legs[lengths > lengths.mean() / 5], self.points[first] / EARTH_RADIUS_M
        left = legs @ np.array([[0, up[2], -up[1]], [-up[2], 0, up[0]], [up[1], -up[0], 0]])
        headings = np.arctan2((legs[1:] * left[:-1]).sum(axis=1), (legs[1:] * legs[:-1]).sum(axis=1)).cumsum()
        return float(np.degrees(headings.max(initial=0) - headings.min(initial=0)))

    def seconds_near(self, place: Array, radius: float) -> Array:
        """For each track, its time in steps that have both ends within a radius."""
        is_near = np.linalg.norm(self.points - place, axis=1) < radius
        return np.bincount(
            self.owners, np.nan_to_num(self.seconds) * (is_near & np.roll(is_near, 1)), len(self.tracks)
        )
