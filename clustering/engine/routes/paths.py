"""Tracks as short lines in metres from the Earth's centre, and the distances between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from clustering.engine.linear_algebra import squared_distances
from clustering.engine.preprocessing.batch import PATH_STEPS, paths_and_velocities
from clustering.tracks.arrays import Array, Tracks

# Lengths divide, so a track that never moves counts as this long, in metres.
SHORTEST = 0.01
MOST_WINDING = 1.3
HEADINGS = 7
AT_ONCE = 20_000


@dataclass(frozen=True)
class Paths:
    """Some `rows` of a pool of lines, so that taking a million in another order copies none of their points."""

    pool: Array  # (m, points, 3), about equally far apart
    rows: Array  # (n,)
    paces: Array  # (n, 2) the speed at the start and at the end, over the cruising speed
    lengths: Array  # (n,)

    @classmethod
    def of(cls, points: Array, paces: Array) -> Self:
        return cls(np.ascontiguousarray(points), np.arange(len(points)), paces, lengths_of(points))

    @classmethod
    def of_tracks(cls, tracks: Tracks) -> Self:
        points, velocity = paths_and_velocities(tracks)
        return cls.of(points, end_paces(velocity))

    @classmethod
    def joined(cls, parts: Iterable[Self], count: int) -> Self:
        """Of `count` tracks in all. Only one part is held at a time."""
        pool, paces, lengths, end = (
            np.empty((count, len(PATH_STEPS), 3)),
            np.empty((count, 2)),
            np.empty(count),
            0,
        )
        for part in parts:
            own = slice(end, end := end + len(part))
            pool[own], paces[own], lengths[own] = part.points, part.paces, part.lengths
        return cls(pool, np.arange(count), paces, lengths)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def points(self) -> Array:
        return np.ascontiguousarray(self.pool[self.rows])

    @property
    def ends(self) -> Array:
        """(n, 2, 3) the first and the last point."""
        ends: Array = self.pool[self.rows[:, None], [0, -1]]
        return ends

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.pool, self.rows[rows], self.paces[rows], self.lengths[rows])

    def reversed(self) -> Self:
        return type(self)(self.pool[:, ::-1], self.rows, self.paces[:, ::-1].copy(), self.lengths)

    def with_reverses(self) -> Self:
        """Track `i`, and then its reverse as `i + n`."""
        blocks = [slice(start, start + AT_ONCE) for start in range(0, len(self), AT_ONCE)]
        return self.joined(
            (way.take(rows) for way in (self, self.reversed()) for rows in blocks), 2 * len(self)
        )

    def steady_order(self, seed: int) -> Array:
        """A random order in which any two tracks come the same way round, whichever others there are."""
        bits = np.ascontiguousarray(self.pool).view(np.uint64).reshape(len(self.pool), -1)
        factors = np.random.default_rng(seed).integers(0, 2**64, bits.shape[1], np.uint64)
        return np.argsort((bits @ (factors | np.uint64(1)))[self.rows], kind="stable")

    def separations(self) -> Array:
        """(n, n) the root mean square distance between two tracks, point by point."""
        flat = (self.points - self.points[0, 0]).reshape(len(self), -1)
        distances: Array = np.sqrt(squared_distances(flat, flat) / self.points.shape[1])
        return distances


def end_paces(velocity: Array) -> Array:
    speeds = np.abs(velocity)
    paces: Array = speeds[:, [0, -1]] / np.maximum(np.quantile(speeds, 0.75, axis=1, keepdims=True), 1e-9)
    return paces


def headings_of(points: Array) -> Array:
    """(n, d) unit vectors, so that the product of two is the mean cosine between those tracks' headings."""
    # Long steps, between the means of several points, rise above GPS noise.
    steps = np.diff([part.mean(axis=1) for part in np.array_split(points, HEADINGS + 1, axis=1)], axis=0)
    units = steps / np.maximum(np.linalg.norm(steps, axis=2, keepdims=True), 1e-9)
    headings: Array = units.swapaxes(0, 1).reshape(len(points), -1) / np.sqrt(HEADINGS)
    return headings


def lengths_of(points: Array) -> Array:
    """Metres along each track, but little more than its extent, or a scribble would be allowed to match anything."""
    steps, offsets = np.diff(points, axis=1), points - points.mean(axis=1, keepdims=True)
    along = np.sqrt(np.einsum("npd,npd->np", steps, steps)).sum(axis=1)
    extents = 2 * np.sqrt(np.einsum("npd,npd->np", offsets, offsets).max(axis=1))
    lengths: Array = np.maximum(np.minimum(along, MOST_WINDING * extents), SHORTEST)
    return lengths
