"""GeoJSON, with the usual ways of giving each vertex a time, and OGC Moving Features JSON."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from clustering.formats.readers.map_features import OTHER, PATH, POINT, Feature, feature_table
from clustering.formats.table import Table

_TIME_LISTS = ("coordTimes", "times", "timestamps", "datetimes", "time")


def is_geojson(document: Any) -> bool:
    kinds = (
        "Feature",
        "FeatureCollection",
        "LineString",
        "MultiLineString",
        "MovingPoint",
        "GeometryCollection",
    )
    return isinstance(document, dict) and (document.get("type") in kinds or "temporalGeometry" in document)


def geojson_table(documents: Sequence[tuple[int, Any]]) -> Table:
    """From (line, document) pairs. In a file of one document, features are counted instead of lines."""
    items = [(line, item) for line, one in documents for item in _list(_dict(one).get("features", [one]))]
    features = [
        _feature(line if len(documents) > 1 else number, _dict(item))
        for number, (line, item) in enumerate(items, 1)
    ]
    moving = any("temporalGeometry" in _dict(item) for _, item in items)
    return feature_table("MF-JSON" if moving else "GeoJSON", features, crs_of(documents[0][1]))


def crs_of(document: Any) -> str | None:
    crs = str(_dict(_dict(_dict(document).get("crs")).get("properties")).get("name"))
    code = re.search(r"EPSG\D+(?:\d[\d.]*[:/])?(\d+)$", crs)
    return f"EPSG:{code[1]}" if code else None


def _dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _leaves(values: Any) -> Iterator[Any]:
    for value in _list(values):
        yield from _leaves(value) if isinstance(value, list) else [value]


def _feature(line: int, item: dict[str, Any]) -> Feature:
    given = _dict(item.get("properties"))
    shapes = list(_shapes(item.get("temporalGeometry") or item.get("geometry", item)))
    properties = {"id": item["id"]} if isinstance(item.get("id"), str) else {}
    properties |= {name: value for name, value in given.items() if not isinstance(value, list | dict)}
    lists = _dict(given.get("coordinateProperties")) | given
    times = next((list(_leaves(lists[name])) for name in _TIME_LISTS if _list(lists.get(name))), [])

    if paths := [shape for shape in shapes if shape["type"] in ("LineString", "MovingPoint")]:
        vertices = [_list(vertex) for shape in paths for vertex in _list(shape.get("coordinates"))]
        times = times or [time for shape in paths for time in _list(shape.get("datetimes"))]
        if not times and vertices and all(len(vertex) == 4 for vertex in vertices):
            times = [vertex[3] for vertex in vertices]
        return Feature(line, PATH, properties, vertices, times)
    points = [_list(shape.get("coordinates")) for shape in shapes if shape["type"] == "Point"]
    return Feature(line, POINT if points or not shapes else OTHER, properties, points, times)


def _shapes(geometry: Any) -> Iterator[dict[str, Any]]:
    """The simple geometries in any geometry."""
    geometry = _dict(geometry)
    kind = str(geometry.get("type", ""))
    if kind.endswith("Collection"):
        for inner in _list(geometry.get("geometries") or geometry.get("prisms")):
            yield from _shapes(inner)
    elif kind.startswith("Multi"):
        for coordinates in _list(geometry.get("coordinates")):
            yield {"type": kind.removeprefix("Multi"), "coordinates": coordinates}
    elif kind:
        yield geometry
