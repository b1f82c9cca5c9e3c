"""Guesses the time zone that tracks lie in."""

from collections.abc import Iterable

from clustering.engine.naming.gazetteer import nearest
from clustering.engine.naming.places import agreed

# Further than this from any town is the open sea.
ZONE_REACH_M = 300_000


def zone_around(places: Iterable[tuple[float, float]]) -> str:
    """The time zone of most of these longitudes and latitudes, or else UTC."""
    towns = [nearest("town", lat, lon, ZONE_REACH_M) for lon, lat in places]
    return agreed([town.zone if town else "" for town in towns] or [""]) or "UTC"
