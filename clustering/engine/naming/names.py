"""Names clusters: a route "Origin → Destination", and a shape or a behaviour by a few words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from clustering.engine.naming.descriptions import are_flying, describe_behaviour, describe_shape, step_speeds
from clustering.engine.naming.gazetteer import nearest
from clustering.engine.naming.places import Place, PlaceFinder, agreed
from clustering.engine.naming.spelling import Name
from clustering.engine.settings import Settings
from clustering.engine.traffic.corridors import evenly_spaced, facing
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.compass import compass_point
from clustering.tracks.geodesy import lat_lon, project, unit_vectors
from clustering.tracks.lines import lengths
from clustering.tracks.segments import Clip
from clustering.units import Units

# A name is taken from a random sample of so many tracks.
NAMING_TRACKS = 15
# The user's own columns, in lower case and with letters only.
END_COLUMNS = (
    r"(est)?(origin|orig|from|departure|dep|adep|start)(airport|port|station|stop|place)?(name|icao|iata)?",
    r"(est)?(destination|dest|to|arrival|arr|ades|end)(airport|port|station|stop|place)?(name|icao|iata)?",
)
LONGEST_END = 60


class Named(NamedTuple):
    name: Name
    origin: Place | None = None
    destination: Place | None = None


def name_clusters(
    clusters: Iterable[Tracks],
    settings: Settings,
    clip: Clip,
    units: Units,
    places: list[Place],
    taken: Collection[Name],
) -> list[Named]:
    """Each cluster is a sample of its tracks, the representative first. The busiest should come first.

    New places are added to `places`. No two names are the same, or the same as one that is `taken`.
    """
    if settings.by == "route":
        found = _route_names(clusters, settings.either_direction, clip, PlaceFinder(places), taken)
    else:
        words = (
            describe_shape(each) if settings.by == "shape" else describe_behaviour(each, units)
            for each in clusters
        )
        found = [Named(Name("", "", each)) for each in words]
    used = set(taken)
    for i, named in enumerate(found):
        name = named.name
        numbered = (name._replace(detail=f"{name.detail} ({number})".strip()) for number in count(2))
        used.add(name := next(each for each in chain([name], numbered) if each not in used))
        found[i] = named._replace(name=name)
    return found


def _route_names(
    clusters: Iterable[Tracks],
    either_direction: bool,
    clip: Clip,
    finder: PlaceFinder,
    taken: Collection[Name],
) -> list[Named]:
    found, paths, spans, alike = [], [], [], defaultdict(list)
    for i, tracks in enumerate(clusters):
        paths.append((own := evenly_spaced(tracks.lines(), 33)[0])[0])
        spans.append(float(np.median(lengths(tracks))))
        found.append(_ends(tracks, own, spans[i], either_direction, clip, finder))
        alike[found[i].name[:2]].append(i)
    earlier = {name[:2] for name in taken}
    for ends, rows in alike.items():
        # The busiest needs no more than its ends, unless it is a round trip.
        for i in rows if ends in earlier or ends[0] == ends[1] else rows[1:]:
            others = [] if ends[0] == ends[1] else [paths[j] for j in rows[:4] if j != i]
            found[i] = found[i]._replace(name=Name(*ends, _via(paths[i], others, spans[i], ends)))
    return found


def _ends(
    tracks: Tracks, paths: Array, length: float, either_direction: bool, clip: Clip, finder: PlaceFinder
) -> Named:
    """An end that is no place, such as the edge of the coverage, goes by its direction from the other."""
    rows, given = (
        np.column_stack([tracks.offsets[:-1], tracks.offsets[1:] - 1]),
        np.array([*map(_given_ends, tracks.attributes)]),
    )
    # The speeds are those of each track's first and last step.
    steps = (rows - [0, 1]).clip(0)
    speeds = np.nan_to_num(np.r_[step_speeds(tracks.samples), 0][steps])
    if either_direction:
        is_reversed = facing(paths, paths[0])
        for values in (rows, given, speeds):
            values[is_reversed] = values[is_reversed, ::-1]
    ends, is_flying = tracks.samples[rows], are_flying(tracks)
    start, finish = np.median(unit_vectors(ends["lat"], ends["lon"]), axis=0)
    ahead = complex(project(finish, start))

    def each_end() -> Iterator[tuple[str, Place | None]]:
        for end, direction in enumerate((-ahead, ahead)):
            own, speed = agreed(given[:, end].tolist()), float(np.median(speeds[:, end]))
            is_cut = clip.is_on_edge(ends[:, end]).mean() > 0.5
            place = None if is_cut else finder.at(ends[:, end], speed, length, is_flying, own)
            yield place.name if place else own or compass_point(direction).capitalize(), place

    (origin, origin_place), (destination, destination_place) = each_end()
    return Named(Name(origin, destination), origin_place, destination_place)


def _given_ends(attributes: dict[str, str]) -> list[str]:
    """A ship's destination alone is often that of its whole day, so it takes both columns."""
    # A date is no name, though its column may be called "start".
    named = {
        re.sub("[^a-z]", "", name.lower()): value
        for name, value in sorted(attributes.items())
        if not re.match(r"\d+[-/:.]\d", value)
    }
    ends = [
        next((value for name, value in named.items() if re.fullmatch(pattern, name)), "")
        for pattern in END_COLUMNS
    ]
    return [" ".join(each.split())[:LONGEST_END] for each in ends] if all(ends) else ["", ""]


def _via(path: Array, others: Sequence[Array], length: float, ends: Collection[str]) -> str:
    """By the town where it lies furthest from the other routes, or from its own ends if there are none."""
    flat = project(path, path[len(path) // 2])
    theirs = project(np.concatenate(others), path[len(path) // 2]) if others else flat[[0, -1]]
    offsets = flat[:, None] - theirs
    away = offsets[np.arange(len(flat)), np.abs(offsets).argmin(axis=1)]
    at = int(np.abs(away).argmax())
    lat, lon = map(float, lat_lon(path[at]))
    town = nearest("town", lat, lon, max(length / 5, 1000))
    if town and not any(town.name in end for end in ends):
        return f"via {town.name}"
    return f"by the {compass_point(complex(away[at]))}"
