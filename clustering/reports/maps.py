"""A still map of routes as SVG paths, in Web Mercator, over Natural Earth's coastlines."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import EARTH_RADIUS_M
from clustering.units import Units

LAND = Path(__file__).with_name("world-atlas") / "land-10m.json"
FILLED_SHARE = 0.88
# Of the world's width: about 40 m.
SMALLEST_SPAN = 1e-6
BAR_PIXELS = 110
LETTER_PIXELS, LINE_PIXELS = 6.5, 15


class Stroke(NamedTuple):
    path: str
    colour: str
    width: float


class Label(NamedTuple):
    text: str
    x: float
    y: float


def _mercator(lon_lat: Array) -> Array:
    """Where the world is 1 wide, and y grows southwards."""
    lats = np.radians(lon_lat[:, 1].clip(-85, 85))
    return np.column_stack(
        [np.unwrap(lon_lat[:, 0], period=360) / 360, -np.arcsinh(np.tan(lats)) / (2 * np.pi)]
    )


@cache
def _coasts() -> tuple[list[Array], Array]:
    """The rings of land and of its lakes, and the corners (n, 2, 2) of each."""
    from pyogrio.raw import read

    rings = shapely.get_rings(shapely.get_parts(shapely.from_wkb(read(LAND)[2])))
    coasts = [_mercator(shapely.get_coordinates(ring)) for ring in rings]
    # Antarctica's coast circles the pole, and is closed through it.
    coasts = [
        np.r_[each, [[each[-1, 0], 1], [each[0, 0], 1]]] if abs(each[-1, 0] - each[0, 0]) > 0.5 else each
        for each in coasts
    ]
    return coasts, np.array([(each.min(axis=0), each.max(axis=0)) for each in coasts])


def _path(pixels: Array) -> str:
    points = shapely.get_coordinates(
        shapely.simplify(shapely.LineString(pixels), 0.4, preserve_topology=False)
    )
    return "M" + "L".join(f"{x:g},{y:g}" for x, y in points.round(1).tolist())


class StillMap:
    """Fitted to some lines of longitudes and latitudes."""

    def __init__(self, lines: Sequence[Array], width: int, height: int) -> None:
        self.width, self.height = width, height
        lons = np.radians([line[len(line) // 2, 0] for line in lines])
        self.middle = np.array([np.angle(np.exp(1j * lons).sum()) / (2 * np.pi), 0])
        points = np.concatenate([self._in_view(line) for line in lines])
        low, high = points.min(axis=0), points.max(axis=0)
        self.middle = (low + high) / 2
        self.scale = FILLED_SHARE * float(((width, height) / np.maximum(high - low, SMALLEST_SPAN)).min())

    def _in_view(self, line: Array) -> Array:
        points = _mercator(line)
        points[:, 0] -= round(points[len(points) // 2, 0] - self.middle[0])
        return points

    def _pixels(self, points: Array) -> Array:
        pixels: Array = (points - self.middle) * self.scale + (self.width / 2, self.height / 2)
        return pixels

    def pixels(self, line: Array) -> Array:
        return self._pixels(self._in_view(line))

    def land(self) -> str:
        """To be filled by the even-odd rule."""
        (coasts, corners), size, paths = _coasts(), np.array([self.width, self.height]), []
        for turn in ((-1, 0), (0, 0), (1, 0)):
            low, high = self._pixels(corners + turn).transpose(1, 0, 2)
            for i in np.flatnonzero(
                (high > 0).all(axis=1) & (low < size).all(axis=1) & (high - low > 2).any(axis=1)
            ):
                # Pressing the far points against a box around the view leaves what is inside it the same.
                pixels = self._pixels(coasts[i] + turn)
                is_near = (np.abs(pixels - size / 2) < size).all(axis=1)
                is_far = ~(is_near | np.roll(is_near, 1) | np.roll(is_near, -1))
                pixels[is_far] = pixels[is_far].clip(-size, 2 * size)
                paths.append(_path(pixels[np.r_[True, np.diff(pixels[:-1], axis=0).any(axis=1), True]]))
        return "".join(paths)

    def strokes(
        self, lines: Sequence[Array], colours: Sequence[str], trips: Sequence[int], widest: float
    ) -> list[Stroke]:
        """As wide as the root of their traffic, with the busiest on top."""
        busiest = max(trips)
        return [
            Stroke(
                _path(self.pixels(lines[i])),
                colours[i],
                round(widest * (0.12 + 0.88 * (trips[i] / busiest) ** 0.5), 2),
            )
            for i in np.argsort(trips, kind="stable")
        ]

    def labels(self, named: Sequence[tuple[str, Array]]) -> list[Label]:
        """Each text once, at its longitude and latitude. One that would cover another, or be cut, is left out."""
        kept: dict[str, Label] = {}
        for text, point in named:
            [[x, y]] = self.pixels(point[None]).round(1).tolist()
            is_covering = (
                abs(y - each.y) < LINE_PIXELS
                and -LETTER_PIXELS * len(text) - 12 < x - each.x < LETTER_PIXELS * len(each.text) + 12
                for each in kept.values()
            )
            is_inside = (
                0 < x < self.width - LETTER_PIXELS * len(text)
                and LINE_PIXELS / 2 < y < self.height - LINE_PIXELS / 2
            )
            if text and text not in kept and is_inside and not any(is_covering):
                kept[text] = Label(text, x, y)
        return [*kept.values()]

    def scale_bar(self, units: Units) -> tuple[str, float]:
        """A round distance, and its pixels."""
        metres_a_pixel = 2 * np.pi * EARTH_RADIUS_M / np.cosh(2 * np.pi * self.middle[1]) / self.scale
        unit = units.unit_for(metres_a_pixel * BAR_PIXELS)
        most = metres_a_pixel * BAR_PIXELS / unit.size
        power = 10 ** np.floor(np.log10(most))
        metres = unit.size * next(step * power for step in (5, 2, 1) if step * power <= most)
        return unit.words(metres), round(float(metres / metres_a_pixel), 1)
