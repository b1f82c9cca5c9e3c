"""Finds and names the places where routes start and end."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from clustering.engine.linear_algebra import unit_length
from clustering.engine.naming.gazetteer import nearest
from clustering.engine.routes.rules import RouteRules
from clustering.tracks.arrays import Array
from clustering.tracks.compass import compass_point
from clustering.tracks.geodesy import EARTH_RADIUS_M, lat_lon, project, unit_vectors

# An aircraft has reached an airport within these metres, below this speed and this height.
AIRPORT_M, APPROACH_MPS, APPROACH_M = 12_000, 115, 4500
# A place is named after a port within the first of these, and else a town within the second.
PORT_M, TOWN_M = 3000, 40_000
SAME_PLACE_M = 200


@dataclass(eq=False)
class Place:
    name: str
    lat: float
    lon: float

    def offset_of(self, lat: float, lon: float) -> complex:
        """East + i·north metres."""
        return complex(project(*unit_vectors(np.array([lat, self.lat]), np.array([lon, self.lon]))))


class PlaceFinder:
    """It adds to `places`, those known so far. The first to be found near a town gets its plain name."""

    def __init__(self, places: list[Place]) -> None:
        self.places = places

    def at(self, ends: Array, speed: float, length: float, is_flying: bool, given: str) -> Place | None:
        """The place of the samples `ends`, which are passed at a `speed`; None if they are scattered.

        `given` is the user's own name for it, if any.
        """
        vectors = unit_vectors(ends["lat"], ends["lon"])
        middle = unit_length(np.median(vectors, axis=0))
        lat, lon = map(float, lat_lon(middle))
        scatter = EARTH_RADIUS_M * np.median(np.linalg.norm(vectors - middle, axis=1))
        radius = float(RouteRules().place_radius(np.array(length)))
        if is_flying:
            is_low = speed < APPROACH_MPS and not np.fmin.reduce(ends["altitude"]) > APPROACH_M
            airport = nearest("airport", lat, lon, AIRPORT_M) if is_low and scatter < AIRPORT_M else None
            if airport is None:
                return None
            return self._known(airport.lat, airport.lon, SAME_PLACE_M) or self._add(
                given or airport.name, *airport[1:3]
            )
        if scatter > max(2 * radius, SAME_PLACE_M):
            return None
        if known := self._known(lat, lon, max(min(SAME_PLACE_M, 2 * radius), 2 * scatter, 0.75 * radius)):
            return known
        if given:
            return self._add(given, lat, lon)
        town, port = nearest("town", lat, lon, TOWN_M), nearest("port", lat, lon, PORT_M)
        here = Place("", lat, lon)
        if not (entries := [each for each in (port, town) if each]):
            return self._add(f"{abs(lat):.2f}°{'NS'[lat < 0]} {abs(lon):.2f}°{'EW'[lon < 0]}", lat, lon)
        entry = min(entries, key=lambda each: abs(here.offset_of(each.lat, each.lon)) / each.weight)
        return self._add(entry.name, lat, lon, compass_point(-here.offset_of(entry.lat, entry.lon)))

    def _known(self, lat: float, lon: float, reach: float) -> Place | None:
        others = np.reshape([(each.lat, each.lon) for each in self.places], (-1, 2))
        apart = np.linalg.norm(unit_vectors(*others.T) - unit_vectors(np.array(lat), np.array(lon)), axis=1)
        return self.places[apart.argmin()] if (EARTH_RADIUS_M * apart <= reach).any() else None

    def _add(self, name: str, lat: float, lon: float, side: str = "") -> Place:
        taken, longer = {each.name for each in self.places}, f"{name} {side}".strip()
        spellings = chain([name, longer], (f"{longer} {number}" for number in count(2)))
        self.places.append(Place(next(each for each in spellings if each not in taken), lat, lon))
        return self.places[-1]


def agreed(values: list[str]) -> str:
    """What most of them say, or nothing."""
    [(value, times)] = Counter(values).most_common(1)
    return value if times > len(values) / 2 else ""
