"""A result with its lines, in the formats that GIS programs read."""

import json
import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import polars as pl
import pyogrio
import shapely

from clustering.formats.writers.result_rows import ResultRow, iso_time
from clustering.tracks.arrays import Array

LAYER = "tracks"
KML = "http://www.opengis.net/kml/2.2"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TIME = pl.Datetime("us", "UTC")
TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
SCHEMA = {name: TYPES.get(kind, TIME) for name, kind in ResultRow.__annotations__.items()}


def within_one_world(lines: Array) -> Array:
    """Lines whose longitudes may run on past ±180°, as multilines that are cut there."""
    shapes: Array = shapely.multilinestrings(lines, indices=np.arange(len(lines))) if len(lines) else lines
    bounds = shapely.bounds(lines)
    for i in np.flatnonzero((bounds[:, 0] < -180) | (bounds[:, 2] > 180)):
        shapes[i] = shapely.MultiLineString(_pieces(shapely.get_coordinates(lines[i])))
    return shapes


def _pieces(points: Array) -> list[Array]:
    """Shapely's own clipping would drop any stretch that lies on the cut."""
    path = [points[0]]
    for start, end in pairwise(points):
        west, east = sorted((start[0], end[0]))
        cuts = 360 * np.arange(np.floor(west / 360 + 0.5), np.ceil(east / 360 - 0.5)) + 180
        for lon in cuts if start[0] < end[0] else cuts[::-1]:
            path.append([lon, start[1] + (end[1] - start[1]) * (lon - start[0]) / (end[0] - start[0])])
        path.append(end)
    points = np.array(path)
    turns = np.round((points[1:, 0] + points[:-1, 0]) / 720)
    ends = [0, *np.flatnonzero(np.diff(turns)) + 1, len(turns)]
    return [(points[a : b + 1] - [360 * turns[a], 0]).clip(-180, 180) for a, b in pairwise(ends)]


def write_geopackage(path: Path, rows: Sequence[ResultRow], shapes: Array) -> None:
    table = pl.DataFrame(rows, SCHEMA, orient="row")
    utc = {name: np.full(len(table), 100) for name, kind in SCHEMA.items() if kind == TIME}
    # GDAL would add a layer to a GeoPackage that is already there.
    path.unlink(missing_ok=True)
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        [column.to_numpy() for column in table],
        table.columns,
        layer=LAYER,
        driver="GPKG",
        geometry_type="MultiLineString",
        crs="EPSG:4326",
        gdal_tz_offsets=utc,
    )


def write_geojson(path: Path, rows: Sequence[ResultRow], shapes: Array) -> None:
    """Written here, because GDAL takes several times as long."""
    with path.open("w", encoding="utf-8") as out:
        out.write(f'{{"type": "FeatureCollection", "name": "{LAYER}", "features": [')
        for number, (row, shape) in enumerate(zip(rows, shapes, strict=True)):
            fields, geometry = json.dumps(_fields(row), ensure_ascii=False), shapely.to_geojson(shape)
            out.write(
                f'{"," if number else ""}\n{{"type": "Feature", "properties": {fields}, "geometry": {geometry}}}'
            )
        out.write("\n]}\n")


def write_geoparquet(path: Path, rows: Sequence[ResultRow], shapes: Array) -> None:
    column = {"encoding": "WKB", "geometry_types": ["MultiLineString"]}
    about = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    table = pl.DataFrame(rows, SCHEMA, orient="row")
    geometry = pl.Series("geometry", shapely.to_wkb(shapes).tolist(), pl.Binary)
    table.with_columns(geometry).write_parquet(path, metadata={"geo": json.dumps(about)})


def write_kml(path: Path, rows: Sequence[ResultRow], shapes: Array) -> None:
    """Written here, because GDAL cannot keep users' text out of the balloons, which viewers show as HTML."""
    types = {int: "int", float: "double", bool: "bool"}
    with path.open("w", encoding="utf-8") as out:
        out.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="{KML}"><Document><name>{LAYER}</name>'
        )
        for number, colour in {row.cluster: row.colour for row in rows}.items():
            out.write(
                f'<Style id="cluster-{number}"><LineStyle><color>ff{bytes.fromhex(colour[1:])[::-1].hex()}</color>'
                f"<width>2</width></LineStyle><BalloonStyle><text>Cluster {number}</text></BalloonStyle></Style>"
            )
        out.write(f'<Schema id="{LAYER}" name="{LAYER}">')
        for name, kind in ResultRow.__annotations__.items():
            out.write(f'<SimpleField name="{name}" type="{types.get(kind, "string")}"/>')
        out.write("</Schema>\n")
        # Well-known text has the same numbers, and is made far sooner than Python can format them.
        out.writelines(map(_placemark, rows, map(partial(shapely.to_wkt, rounding_precision=7), shapes)))
        out.write("</Document></kml>\n")


def _placemark(row: ResultRow, wkt: str) -> str:
    data = "".join(
        f'<SimpleData name="{name}">{_xml_text(value) if isinstance(value, str) else +value}</SimpleData>'
        for name, value in _fields(row).items()
        if value is not None
    )
    # Without tessellating, viewers draw a long segment straight through the Earth.
    lines = "".join(
        f"<LineString><tessellate>1</tessellate><coordinates>{points}</coordinates></LineString>"
        for part in re.findall(r"\(([^()]+)\)", wkt)
        for points in [part.replace(" ", ",").replace(",,", " ")]
    )
    return (
        f"<Placemark><name>{_xml_text(row.object_id)}</name><styleUrl>#cluster-{row.cluster}</styleUrl>"
        f'<ExtendedData><SchemaData schemaUrl="#{LAYER}">{data}</SchemaData></ExtendedData>'
        f"<MultiGeometry>{lines}</MultiGeometry></Placemark>\n"
    )


def _xml_text(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text), {"\r": "&#13;"})


def _fields(row: ResultRow) -> dict[str, Any]:
    return row._asdict() | {"start": iso_time(row.start), "end": iso_time(row.end)}


WRITERS = {
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
    ".kml": write_kml,
    ".parquet": write_geoparquet,
}
