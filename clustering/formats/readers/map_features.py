"""Map features to rows, one for each vertex. KML, GeoJSON and GIS layers all pass through here."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clustering.formats.options import Role
from clustering.formats.parsing.numbers import parse_numbers
from clustering.formats.schema.column_roles import candidates
from clustering.formats.table import FAULT, LINE, PART, Table, as_text, text_frame, visible_columns
from clustering.tracks.arrays import Array
from clustering.tracks.reasons import Reason
from clustering.tracks.spans import changes

X, Y, Z, TIME = "geometry x", "geometry y", "geometry z", "geometry time"
POINT, PATH, OTHER = range(3)


class Feature(NamedTuple):
    line: int
    kind: int
    properties: Mapping[str, Any]
    # Each is x, y and perhaps z.
    vertices: Sequence[Sequence[Any]]
    times: Sequence[Any] = ()
    # What groups a point with others, where no property names its object.
    group: str | None = None


def feature_table(name: str, features: Sequence[Feature], crs: str | None = None) -> Table:
    properties = text_frame([{LINE: f.line, PART: f.group, **f.properties} for f in features])
    sizes = [max(len(feature.vertices), 1) for feature in features]
    rows = []
    for feature in features:
        # With a time missing from the list, there is no knowing which vertex has which.
        matched = len(feature.times) == len(feature.vertices)
        fault = Reason.MALFORMED.value if feature.times and feature.vertices and not matched else 0
        for index, vertex in enumerate(feature.vertices or [()]):
            row = dict(zip((X, Y, Z), vertex, strict=False))
            rows.append(
                row | {TIME: feature.times[index] if feature.times and matched else None, FAULT: fault}
            )
    kinds = np.array([feature.kind for feature in features])
    owners = np.repeat(np.arange(len(features)), sizes)
    return vertex_table(name, properties, kinds, text_frame(rows, [X, Y, Z, TIME, FAULT]), owners, crs)


def lines_are_the_tracks(untimed_vertices: int, timed_points: int) -> bool:
    """Whether to read the lines, not the points. Points are only markers unless they are the lines' timed fixes."""
    return untimed_vertices > 2 * timed_points


def vertex_table(
    name: str, properties: pl.DataFrame, kinds: Array, vertices: pl.DataFrame, owners: Array, crs: str | None
) -> Table:
    """Join each vertex to the properties of the feature that `owners` gives for it."""
    if not len(properties):
        return Table(name, list)
    columns = visible_columns(properties)
    clocks = [column for role in ("time", "date") for column in candidates(role, columns)]
    timed = (
        vertices[TIME].is_not_null().to_numpy() if TIME in vertices.columns else np.zeros(len(owners), bool)
    )
    dated = timed | np.any([properties[c].is_not_null().to_numpy()[owners] for c in clocks], axis=0)
    on_path, at_point = kinds[owners] == PATH, kinds[owners] == POINT
    paths = (timed & on_path).any() or lines_are_the_tracks(on_path.sum(), (dated & at_point).sum())
    wanted = on_path if paths else at_point
    in_steps = paths and np.median(np.unique(owners[on_path], return_counts=True)[1]) <= 2
    if in_steps and candidates("lat", columns) and candidates("lon", columns):
        # A feature for each step, whose properties are the position that it starts from.
        return Table(name, lambda: [properties.drop(PART, strict=False)])

    if paths:
        properties = properties.with_columns(
            pl.Series(PART, _path_names(properties, kinds == PATH), pl.String)
        )
    elif PART in properties.columns and properties[PART].null_count() == len(properties):
        properties = properties.drop(PART)
    geometry: dict[Role, str] = {"lon": X, "lat": Y}
    if (timed & wanted).any():
        geometry["time"] = TIME
        properties = properties.drop(clocks)
    # Programs that have no altitudes write zeros.
    has_heights = (parse_numbers(vertices[Z]).fill_nan(None).filter(wanted) != 0).any()
    if has_heights and (paths or not candidates("altitude", columns)):
        geometry["altitude"] = Z
    faults = vertices[FAULT].to_numpy() if FAULT in vertices.columns else 0
    frame = properties[owners].with_columns(
        *vertices.select(geometry.values()),
        pl.Series(FAULT, np.where(wanted, faults, Reason.NOT_A_POSITION.value), pl.UInt8),
    )
    if paths and "time" not in geometry:
        # A time given for a whole line applies to its first vertex.
        frame = frame.with_columns(frame[column].set(pl.Series(~changes(owners)), None) for column in clocks)
    return Table(name, lambda: [frame], geometry=geometry, crs=crs)


def distinct_names(names: Iterable[str | None]) -> list[str]:
    """A name for each of a file's tracks: its own, numbered if it has none or shares it."""
    tidy = [" ".join((name or "").split()) for name in names]
    uses = Counter(tidy)
    return [
        name if name and uses[name] == 1 else f"{name or 'track'} {number}"
        for number, name in enumerate(tidy, 1)
    ]


def _path_names(properties: pl.DataFrame, is_path: Array) -> Array:
    named = candidates("id", visible_columns(properties))
    own = as_text(properties[named[0]]).filter(is_path) if named else [None] * int(is_path.sum())
    names = np.full(len(properties), "", object)
    names[is_path] = distinct_names(own)
    return names.astype(str)
