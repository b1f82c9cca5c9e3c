"""A line in 52 bytes, which is enough to tell for nearly all of a million lines whether they touch a shape."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely

from clustering.tracks.arrays import Array, picked
from clustering.tracks.lines import TOLERANCE

POINTS, LEVELS = 16, 255
# In degrees: its box, and the length between two of its even points, which are in steps across that box.
SKELETON = np.dtype(
    [("corner", "<f4", 2), ("size", "<f4", 2), ("step", "<f4"), ("points", "u1", (2, POINTS))]
)
# The most degrees that single precision moves a point.
ROUNDING = 2e-4
FEWEST_CELLS, MOST_CELLS = 16, 160
AT_ONCE = 10_000


def skeletons_of(lines: Array) -> Array:
    """Of Shapely lines."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    firsts = owners.searchsorted(np.arange(len(lines)))
    # The lines are laid end to end, a degree apart.
    along = np.r_[0, np.where(np.diff(owners), 1, np.hypot(*np.diff(points, axis=0).T)).cumsum()]
    starts, ends = along[firsts], along[np.r_[firsts[1:], len(points)] - 1]
    even = np.linspace(starts, ends, POINTS, axis=1)
    low, high = np.hsplit(shapely.bounds(lines), 2)
    skeletons = np.zeros(len(lines), SKELETON)
    skeletons["corner"], skeletons["size"], skeletons["step"] = (
        low,
        high - low,
        (ends - starts) / (POINTS - 1),
    )
    for axis in range(2):
        shares = (np.interp(even, along, points[:, axis]) - low[:, axis, None]) / np.maximum(
            high - low, 1e-12
        )[:, axis, None]
        skeletons["points"][:, axis] = (LEVELS * shares.clip(0, 1)).round()
    return skeletons


def sift(skeletons: Array, shapes: Iterable[Any]) -> Iterator[tuple[Array, Array]]:
    """For each Shapely geometry, the rows whose tracks and lines surely touch it, and those where either may."""
    (x, y), (width, height) = (np.ascontiguousarray(skeletons[name].T) for name in ("corner", "size"))
    slack = np.maximum(width, height) * np.float32(1.01 * TOLERANCE + 1 / LEVELS) + np.float32(ROUNDING)
    lows, highs = (x - slack, y - slack), (x + width + slack, y + height + slack)
    for shape in shapes:
        west, south, east, north = shape.bounds
        is_near = (lows[0] <= east) & (highs[0] >= west) & (lows[1] <= north) & (highs[1] >= south)
        yield _sifted(skeletons, np.flatnonzero(is_near), slack, shape)


def _sifted(skeletons: Array, rows: Array, slack: Array, shape: Any) -> tuple[Array, Array]:
    if not len(rows):
        return rows, rows
    field = _DistanceField(shape, len(rows), float(np.median(skeletons["step"][rows[:1000]])))
    sure, doubtful = [], []
    for some in np.array_split(rows, len(rows) // AT_ONCE + 1):
        # One point settles most of the lines that are inside.
        is_inside = (
            field.bounds(picked(skeletons, some), slice(POINTS // 2, POINTS // 2 + 1))[1] < -slack[some]
        )
        sure.append(some[is_inside])
        least, most = field.bounds(own := picked(skeletons, some := some[~is_inside]), slice(None))
        sure.append(some[is_inside := most < -slack[some]])
        doubtful.append(some[~is_inside & (least <= own["step"] / 2 + slack[some])])
    return np.concatenate(sure), np.concatenate(doubtful)


class _DistanceField:
    """The distance to a shape from each cell of a grid around it, which is negative inside."""

    def __init__(self, shape: Any, lines: int, margin: float) -> None:
        bounds = np.reshape(shape.bounds, (2, 2)) + np.array([[-1], [1]]) * (margin + ROUNDING)
        self.count = int(np.clip(np.sqrt(lines) / 4, FEWEST_CELLS, MOST_CELLS))
        self.corner, self.cell = (
            bounds[0].astype(np.float32),
            ((bounds[1] - bounds[0]) / self.count).astype(np.float32),
        )
        centres = np.meshgrid(
            *(self.corner[:, None] + self.cell[:, None] * (np.arange(self.count) + 0.5)), indexing="ij"
        )
        parts = shapely.get_parts(shapely.get_parts(shape))
        edges = shapely.geometrycollections(
            np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
        )
        distances = shapely.distance(edges, shapely.points(*centres))
        self.distances = (
            np.where(shapely.contains_xy(shape, *centres), -distances, distances).astype(np.float32).ravel()
        )

    def bounds(self, skeletons: Array, points: slice) -> tuple[Array, Array]:
        """The least and the most that the nearest of each one's points can be from the shape."""
        cells = []
        for axis in range(2):
            scale = skeletons["size"][:, axis, None] / (LEVELS * self.cell[axis])
            start = (skeletons["corner"][:, axis, None] - self.corner[axis]) / self.cell[axis]
            # A point beyond the grid is no nearer than the grid's edge, which is outside the shape.
            cells.append(
                (start + scale * skeletons["points"][:, axis, points])
                .clip(0, self.count - 1)
                .astype(np.int32)
            )
        nearest = self.distances[cells[0] * self.count + cells[1]].min(axis=1)
        return nearest - np.hypot(*self.cell) / 2, nearest + np.hypot(*self.cell) / 2
