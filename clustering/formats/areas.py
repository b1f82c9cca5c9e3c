"""Reads the polygons of a GeoJSON, KML, GeoPackage or zipped Shapefile as one area."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely

from clustering.errors import InputError
from clustering.formats.limits import Limits, check_bytes
from clustering.formats.options import ReadOptions
from clustering.formats.parsing.projections import to_degrees
from clustering.formats.readers import geojson, gis_layers, gpx_tcx
from clustering.formats.table import Source
from clustering.formats.unpacking import Member, Unpacker
from clustering.tracks.arrays import Array
from clustering.tracks.regions import checked_area

MOST_BYTES = 20_000_000
_LIMITS = Limits(file_bytes=MOST_BYTES, unpacked_bytes=MOST_BYTES, document_bytes=MOST_BYTES)


def read_area(path: Path, name: str) -> Any:
    """A MultiPolygon in degrees. `name` is what the user calls the file."""
    if not path.is_file():
        raise InputError(f"{name} is neither a circle, as LAT,LON,RADIUS, nor a file.")
    check_bytes(path.stat().st_size, MOST_BYTES, name)
    shapes = []
    with TemporaryDirectory(prefix="trajsite-") as folder:
        for member in Unpacker(name, Path(folder), _LIMITS, lambda share: None, glimpse=False).members(
            Member(path, name)
        ):
            try:
                for found, crs in _layers(
                    Source(member.path, member.name, ReadOptions(), _LIMITS, member.archived)
                ):
                    shapes += list(_in_degrees(found, crs))
            except (ValueError, TypeError, AttributeError, RecursionError, shapely.errors.ShapelyError):
                raise InputError(f"{member.name} is damaged, so its polygons cannot be read.") from None
    return checked_area(shapes, name)


def _layers(source: Source) -> Iterator[tuple[Array, str | None]]:
    """Geometries, with their coordinate system."""
    content = source.path.read_bytes()
    if content.startswith((b"SQLite", b"\0\0\x27\x0a")):
        yield from ((shapely.from_wkb(layer.geometries), layer.crs) for layer in gis_layers.layers_of(source))
    elif (first := content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]) == b"{":
        document = json.loads(content)
        shapes = (each.get("geometry", each) for each in document.get("features", [document]))
        yield (
            np.array([shapely.from_geojson(json.dumps(each)) for each in shapes if each]),
            geojson.crs_of(document),
        )
    elif first == b"<":
        yield np.array([*map(_kml_polygon, gpx_tcx.root_of(source).iter("{*}Polygon"))]), None


def _kml_polygon(polygon: Any) -> Any:
    outer, inner = (
        [
            [vertex.split(",")[:2] for vertex in ring.text.replace(", ", ",").split()]
            for ring in polygon.iterfind(f"{{*}}{side}BoundaryIs//{{*}}coordinates")
        ]
        for side in ("outer", "inner")
    )
    [shell] = outer
    return shapely.Polygon(np.array(shell, float), [np.array(ring, float) for ring in inner])


def _in_degrees(shapes: Array, crs: str | None) -> Array:
    if not (crs and len(shapes)):
        return shapes
    moved: Array = shapely.transform(
        shapes, lambda points: np.column_stack(to_degrees(points[:, 0], points[:, 1], crs))
    )
    return moved
