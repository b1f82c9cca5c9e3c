"""The outlines that tracks are cut at: a circle on the globe, or polygons of longitudes and latitudes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely

from clustering.errors import InputError
from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import EARTH_RADIUS_M, project, unit_vectors
from clustering.units import distance_to_edit, parse_distance

LARGEST_RADIUS_M, MOST_CORNERS = 5_000_000, 100_000
_CIRCLE = re.compile(r"\s*([-+]?\d*\.?\d+)\s*,\s*([-+]?\d*\.?\d+)\s*(?:,(.*))?")


@dataclass(frozen=True)
class Circle:
    lat: float
    lon: float
    radius: float

    @staticmethod
    def is_meant_by(text: str) -> bool:
        return bool(_CIRCLE.fullmatch(text))

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """From "LAT,LON,RADIUS"; None for a text that does not begin with two numbers."""
        if not (found := _CIRCLE.fullmatch(text)):
            return None
        if not found[3]:
            raise ValueError("a circle is LAT,LON,RADIUS, such as 37.62,-122.38,40NM")
        circle = cls(float(found[1]), float(found[2]), parse_distance(found[3]))
        if abs(circle.lat) > 90 or abs(circle.lon) > 180:
            raise ValueError(
                "a circle's latitude comes first and is within ±90, and its longitude is within ±180"
            )
        if not 0 < circle.radius <= LARGEST_RADIUS_M:
            raise ValueError(f"a circle's radius is above 0 and at most {LARGEST_RADIUS_M // 1000:,} km")
        return circle

    def __str__(self) -> str:
        lat, lon = (np.format_float_positional(degrees + 0.0, trim="-") for degrees in (self.lat, self.lon))
        return f"{lat},{lon},{distance_to_edit(self.radius)}"

    def _flat(self, lat: Array, lon: Array) -> Array:
        return project(unit_vectors(lat, lon), unit_vectors(np.array(self.lat), np.array(self.lon)))

    def contains(self, lat: Array, lon: Array) -> Array:
        centre = unit_vectors(np.array(self.lat), np.array(self.lon))
        is_inside: Array = unit_vectors(lat, lon) @ centre >= np.cos(self.radius / EARTH_RADIUS_M)
        return is_inside

    def crossings(self, lat: Array, lon: Array) -> Array:
        """Where a line meets the outline, as fractional indices of its points."""
        flat = self._flat(lat, lon) / self.radius
        starts, steps = flat[:-1], np.diff(flat)
        with np.errstate(invalid="ignore", divide="ignore"):
            nearest = -(starts / steps).real
            half = np.sqrt(1 - np.abs(starts + nearest * steps) ** 2) / np.abs(steps)
        shares = np.stack([nearest - half, nearest + half])
        found: Array = (shares + np.arange(len(steps)))[(shares > 0) & (shares < 1)]
        return found

    def is_on_edge(self, lat: Array, lon: Array) -> Array:
        is_on: Array = np.abs(np.abs(self._flat(lat, lon)) / self.radius - 1) < 0.005
        return is_on

    def rings(self) -> list[Array]:
        """Longitudes and latitudes (n, 2), to draw."""
        bearings, arc, lat = (
            np.linspace(0, 2 * np.pi, 121),
            self.radius / EARTH_RADIUS_M,
            np.radians(self.lat),
        )
        height = np.sin(lat) * np.cos(arc) + np.cos(lat) * np.sin(arc) * np.cos(bearings)
        east = np.arctan2(np.sin(bearings) * np.sin(arc) * np.cos(lat), np.cos(arc) - np.sin(lat) * height)
        return [np.column_stack([self.lon + np.degrees(east), np.degrees(np.arcsin(height))])]


@dataclass(frozen=True)
class Polygons:
    """Their longitudes may run on past ±180°."""

    shape: Any

    def __post_init__(self) -> None:
        shapely.prepare(self.shape)

    def __str__(self) -> str:
        return str(self.shape.wkb_hex)

    def _near(self, lon: Array) -> Array:
        west, _, east, _ = self.shape.bounds
        moved: Array = lon - 360 * np.round((lon - (west + east) / 2) / 360)
        return moved

    def contains(self, lat: Array, lon: Array) -> Array:
        is_inside: Array = shapely.intersects_xy(self.shape, self._near(lon), lat)
        return is_inside

    def crossings(self, lat: Array, lon: Array) -> Array:
        """Where a line meets the outline, as fractional indices of its points."""
        starts, (west, south, east, north) = np.column_stack([self._near(lon), lat])[:-1], self.shape.bounds
        legs = np.column_stack([(np.diff(lon) + 180) % 360 - 180, np.diff(lat)])
        # A step that leaves the polygons' copy of the world also comes into it from the other side.
        shifts = self._near(starts[:, 0] + legs[:, 0]) - starts[:, 0] - legs[:, 0]
        rows = np.r_[np.arange(len(legs)), over := np.flatnonzero(np.abs(shifts) > 180)]
        starts = np.r_[starts, starts[over] + shifts[over, None] * [1, 0]]
        ends = starts + legs[rows]
        is_near = (np.maximum(starts, ends) >= [west, south]) & (np.minimum(starts, ends) <= [east, north])
        near = np.flatnonzero(is_near.all(axis=1) & legs[rows].any(axis=1))
        steps = shapely.linestrings(np.stack([starts[near], ends[near]], axis=1))
        edges = shapely.linestrings(
            np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in self.rings()])
        )
        step, edge = shapely.STRtree(edges).query(steps, "intersects")
        points, pair = shapely.get_coordinates(
            shapely.intersection(steps[step], edges[edge]), return_index=True
        )
        met = near[step[pair]]
        shares = np.hypot(*(points - starts[met]).T) / np.hypot(*legs[rows[met]].T)
        found: Array = (rows[met] + shares)[(shares > 0) & (shares < 1)]
        return found

    def is_on_edge(self, lat: Array, lon: Array) -> Array:
        points = shapely.points(self._near(lon), lat)
        is_on: Array = shapely.dwithin(self.shape.boundary, points, np.sqrt(self.shape.area) / 400)
        return is_on

    def rings(self) -> list[Array]:
        return rings_of(self.shape)


def rings_of(polygons: Any) -> list[Array]:
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(polygons))]


def joined_polygons(shapes: Array) -> Any:
    """The polygons among any geometries, mended and joined as one MultiPolygon, which may be empty."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapely.force_2d(shapes))))
    joined = shapely.union_all(parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON])
    return shapely.MultiPolygon(list(shapely.get_parts(joined)))


def checked_area(shapes: Sequence[Any], name: str) -> Any:
    """As `joined_polygons`, for a user's. `name` is where they came from."""
    corners = shapely.get_coordinates(given := np.array(shapes, object))
    if len(corners) > MOST_CORNERS:
        raise InputError(f"{name} has more than {MOST_CORNERS:,} corners. Simplify it first.")
    if not (np.abs(corners) <= [720, 90]).all():
        raise InputError(f"{name} is not in degrees of longitude and latitude, and names no other system.")
    if (area := joined_polygons(given)).is_empty:
        raise InputError(
            f"{name} has no polygon. An area is a GeoJSON, KML, GeoPackage or zipped Shapefile of polygons."
        )
    return area
