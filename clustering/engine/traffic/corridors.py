"""A route's centreline, and the corridor that holds most of its tracks. Needs only NumPy and Shapely."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from clustering.engine.linear_algebra import unit_length
from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import EARTH_RADIUS_M, lat_lon, unit_vectors

STATIONS, POINTS = 48, 64
HELD_SHARE = 0.9
# A track passes a station only within this share of the route's length.
REACH = 0.25


def evenly_spaced(lines: Sequence[Array], count: int = POINTS) -> tuple[Array, Array]:
    """Lines of longitudes and latitudes as unit vectors (n, count, 3) at even distances.

    Also gives their fractional indices (n, count) among the points of all the lines together.
    """
    points, ends = np.concatenate(lines), np.cumsum([*map(len, lines)])
    vectors, starts = unit_vectors(points[:, 1], points[:, 0]), np.r_[0, ends[:-1]]
    along = np.r_[0, np.linalg.norm(np.diff(vectors, axis=0), axis=1).cumsum()]
    indices = np.interp(np.linspace(along[starts], along[ends - 1], count).T, along, np.arange(len(along)))
    indices = indices.clip(starts[:, None], ends[:, None] - 1)
    before = vectors[rows := indices.astype(int)]
    steps = vectors.take(rows + 1, axis=0, mode="clip") - before
    return unit_length(before + (indices - rows)[..., None] * steps), indices


def _frames(stations: Array) -> tuple[Array, Array]:
    """The unit vectors that point ahead, and to the left, at each station."""
    left = np.cross(stations, np.gradient(stations, axis=0))
    left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-300)
    return np.cross(left, stations), left


def passings(stations: Array, paths: Array) -> tuple[Array, Array]:
    """Where each of the paths (n, p, 3) passes each station (s, 3), going the same way. NaN where it does not.

    Gives the metres to the left (n, s), and the fractional index among the path's points (n, s).
    """
    ahead, left = _frames(stations)
    length = np.linalg.norm(np.diff(stations, axis=0), axis=1).sum()
    # Tracks that end just short of a station count there too, or else those that overshoot would bend the ends.
    paths = paths.copy()
    paths[:, [0, -1]] += 2 * (paths[:, [0, -1]] - paths[:, [1, -2]])
    along = paths @ ahead.T
    is_past = along > 0
    passes = is_past[:, 1:] > is_past[:, :-1]
    path, point, station = np.unravel_index(np.flatnonzero(passes), passes.shape)
    before, after = along[path, point, station], along[path, point + 1, station]
    share = before / (before - after)
    places = paths[path, point] + share[:, None] * (paths[path, point + 1] - paths[path, point])
    apart = np.linalg.norm(places - stations[station], axis=1)
    # The nearest passing is written last.
    near = np.argsort(-apart)[np.count_nonzero(apart > REACH * length) :]
    offsets, indices = np.full((2, len(paths), len(stations)), np.nan)
    offsets[path[near], station[near]] = EARTH_RADIUS_M * (places[near] * left[station[near]]).sum(axis=1)
    indices[path[near], station[near]] = (point + share)[near]
    return offsets, indices


def column_quantiles(values: Array, shares: Sequence[float]) -> Array:
    """For each column, of its known values. One with few takes after its neighbours."""
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    columns = np.flatnonzero(counts >= max(counts.max() / 4, 1))
    if not len(columns):
        return np.zeros((len(shares), values.shape[1]))
    ranks = np.outer(shares, counts[columns] - 1)
    low, high = (ordered[edge(ranks).astype(int), columns] for edge in (np.floor, np.ceil))
    return np.array(
        [np.interp(np.arange(len(counts)), columns, row) for row in low + ranks % 1 * (high - low)]
    )


def _smoothed(values: Array) -> Array:
    return np.convolve(np.pad(values, 1, "edge"), [0.25, 0.5, 0.25], "valid")


def facing(paths: Array, model: Array) -> Array:
    """The mask of the paths that lie better on a model of as many points when they are reversed."""
    is_reversed: Array = (paths[:, ::-1] * model).sum(axis=(1, 2)) > (paths * model).sum(axis=(1, 2))
    return is_reversed


class Corridor(NamedTuple):
    """At each station: the centreline's longitude and latitude (s, 2), and the metres to each edge (s,)."""

    centre: Array
    left: Array
    right: Array

    @classmethod
    def of(cls, lines: Sequence[Array], either_direction: bool = False) -> Self:
        """From longitudes and latitudes. The first line is the representative's."""
        paths = evenly_spaced(lines)[0]
        if either_direction:
            paths = np.where(facing(paths, paths[0])[:, None, None], paths[:, ::-1], paths)
        [stations] = evenly_spaced(lines[:1], STATIONS)[0]
        [middle] = column_quantiles(passings(stations, paths)[0], [0.5])
        stations = unit_length(stations + _frames(stations)[1] * _smoothed(middle)[:, None] / EARTH_RADIUS_M)
        right, left = column_quantiles(
            passings(stations, paths)[0], [(1 - HELD_SHARE) / 2, (1 + HELD_SHARE) / 2]
        )
        return cls(_as_line(stations), np.maximum(_smoothed(left), 0), np.maximum(-_smoothed(right), 0))

    @property
    def stations(self) -> Array:
        return unit_vectors(self.centre[:, 1], self.centre[:, 0])

    @property
    def widths(self) -> Array:
        widths: Array = self.left + self.right
        return widths

    def polygon(self) -> Any:
        """A Shapely polygon whose longitudes run on past ±180°, as the centreline's do."""
        across = _frames(stations := self.stations)[1] / EARTH_RADIUS_M
        edges = np.stack(
            [_as_line(stations + across * side[:, None]) for side in (self.left, -self.right)], axis=1
        )
        edges[..., 0] -= 360 * np.round((edges[..., 0] - self.centre[:, :1]) / 360)
        pieces = shapely.convex_hull(shapely.multipoints(np.concatenate([edges[:-1], edges[1:]], axis=1)))
        return shapely.MultiPolygon(
            list(shapely.get_parts(shapely.union_all(pieces[shapely.area(pieces) > 0])))
        )

    def distances_of(self, lon_lat: Array) -> Array:
        """Metres from the centreline, at even steps along another line."""
        points, stations = evenly_spaced([lon_lat])[0][0, :, None], self.stations
        steps, to_points = np.diff(stations, axis=0), points - stations[:-1]
        along = ((to_points * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-300)).clip(0, 1)
        metres: Array = EARTH_RADIUS_M * np.linalg.norm(to_points - along[..., None] * steps, axis=2).min(
            axis=1
        )
        return metres


def _as_line(vectors: Array) -> Array:
    lat, lon = lat_lon(vectors)
    return np.column_stack([np.unwrap(lon, period=360), lat])


def centreline_of(representative: Array, corridor: Corridor | None) -> Array:
    """With no corridor, a cluster's representative stands for it."""
    if corridor:
        return corridor.centre
    line = np.column_stack([np.unwrap(representative[:, 0], period=360), representative[:, 1]])
    return line.repeat(2 if len(line) < 2 else 1, axis=0)


def outline_of(representative: Array, corridor: Corridor | None) -> tuple[Array, Any]:
    """A cluster's centreline, and its polygon if it has one."""
    return centreline_of(representative, corridor), corridor.polygon() if corridor else None
