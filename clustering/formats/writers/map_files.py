"""A result with its lines, in the formats that GIS programs read."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise, repeat
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import polars as pl
import pyogrio
import shapely
from shapely.affinity import translate

from clustering.formats.writers.result_rows import iso_time
from clustering.palette import EVENT_COLOUR
from clustering.tracks.arrays import Array
from clustering.tracks.regions import joined_polygons

KML = "http://www.opengis.net/kml/2.2"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TIME = pl.Datetime("us", "UTC")
TYPES: dict[Any, Any] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    float | None: pl.Float64,
    bool: pl.Boolean,
}
Columns = dict[str, Any]
Rows = Sequence[tuple[Any, ...]]
# Rows with their shapes.
Batches = Iterable[tuple[Rows, Array]]
ROW_GROUP = 10_000


def within_one_world(given: Array) -> Array:
    """Lines and multipolygons whose longitudes may run on past ±180°, cut there. The lines become multilines."""
    shapes, is_line = given.copy(), shapely.get_dimensions(given) == 1
    if is_line.any():
        shapes[is_line] = shapely.multilinestrings(given[is_line], indices=np.arange(is_line.sum()))
    bounds = shapely.bounds(given)
    for i in np.flatnonzero((bounds[:, 0] < -180) | (bounds[:, 2] > 180)):
        if is_line[i]:
            shapes[i] = shapely.MultiLineString(_pieces(shapely.get_coordinates(given[i])))
        else:
            copies = [translate(given[i], shift) for shift in (-360, 0, 360)]
            shapes[i] = joined_polygons(shapely.intersection(copies, shapely.box(-180, -90, 180, 90)))
    return shapes


def _table(columns: Columns, rows: Rows) -> pl.DataFrame:
    return pl.DataFrame(rows, {name: TYPES.get(kind, TIME) for name, kind in columns.items()}, orient="row")


def _types(shapes: Array) -> list[str]:
    return ["MultiLineString"] + ["MultiPolygon"] * bool((shapely.get_dimensions(shapes) == 2).any())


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


def write_geopackage(path: Path, layer: str, columns: Columns, batches: Batches) -> None:
    # GDAL would add a layer to a GeoPackage that is already there.
    path.unlink(missing_ok=True)
    for number, (rows, shapes) in enumerate(batches):
        table = _table(columns, rows)
        pyogrio.raw.write(
            path,
            shapely.to_wkb(shapes),
            [column.to_numpy() for column in table],
            table.columns,
            layer=layer,
            driver="GPKG",
            geometry_type="MultiLineString" if _types(shapes) == ["MultiLineString"] else "Unknown",
            crs="EPSG:4326",
            gdal_tz_offsets={
                name: np.full(len(table), 100) for name, kind in table.schema.items() if kind == TIME
            },
            append=number > 0,
        )


def write_geojson(path: Path, layer: str, columns: Columns, batches: Batches) -> None:
    """Written here, because GDAL takes several times as long."""
    features = (
        pair for rows, shapes in batches for pair in zip(rows, shapely.to_geojson(shapes), strict=True)
    )
    with path.open("w", encoding="utf-8") as out:
        out.write(f'{{"type": "FeatureCollection", "name": "{layer}", "features": [')
        for number, (row, geometry) in enumerate(features):
            fields = json.dumps(_fields(columns, row), ensure_ascii=False)
            out.write(
                f'{"," if number else ""}\n{{"type": "Feature", "properties": {fields}, "geometry": {geometry}}}'
            )
        out.write("\n]}\n")


def write_geoparquet(path: Path, layer: str, columns: Columns, batches: Batches) -> None:
    with TemporaryDirectory(prefix="trajsite-") as folder:
        files, types = [], set()
        for number, (rows, shapes) in enumerate(batches):
            geometry = pl.Series("geometry", shapely.to_wkb(shapes).tolist(), pl.Binary)
            files.append(Path(folder, f"{number}.parquet"))
            _table(columns, rows).with_columns(geometry).write_parquet(files[-1], compression="uncompressed")
            types.update(_types(shapes))
        column = {"encoding": "WKB", "geometry_types": sorted(types)}
        about = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        pl.scan_parquet(files).sink_parquet(
            path, metadata={"geo": json.dumps(about)}, row_group_size=ROW_GROUP
        )


def write_kml(path: Path, layer: str, columns: Columns, batches: Batches) -> None:
    """Written here, because GDAL cannot keep users' text out of the balloons, which viewers show as HTML."""
    types: dict[Any, str] = {int: "int", float: "double", float | None: "double", bool: "bool"}
    # The styles have to come first, and are known only at the end.
    with TemporaryFile("w+", encoding="utf-8") as placemarks, path.open("w", encoding="utf-8") as out:
        colours: dict[int, str] = {}
        for rows, shapes in batches:
            records = [_fields(columns, row) for row in rows]
            colours |= {each["cluster"]: each.get("colour", EVENT_COLOUR) for each in records}
            placemarks.writelines(map(partial(_placemark, layer), records, shapes))
        out.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="{KML}"><Document><name>{layer}</name>'
        )
        for number, colour in colours.items():
            blue_first = bytes.fromhex(colour[1:])[::-1].hex()
            out.write(
                f'<Style id="cluster-{number}"><LineStyle><color>ff{blue_first}</color>'
                f"<width>2</width></LineStyle><PolyStyle><color>40{blue_first}</color></PolyStyle>"
                f"<BalloonStyle><text>Cluster {number}</text></BalloonStyle></Style>"
            )
        out.write(f'<Schema id="{layer}" name="{layer}">')
        for name, kind in columns.items():
            out.write(f'<SimpleField name="{name}" type="{types.get(kind, "string")}"/>')
        out.write("</Schema>\n")
        placemarks.seek(0)
        shutil.copyfileobj(placemarks, out)
        out.write("</Document></kml>\n")


def _placemark(layer: str, fields: dict[str, Any], shape: Any) -> str:
    data = "".join(
        f'<SimpleData name="{name}">{_xml_text(value) if isinstance(value, str) else +value}</SimpleData>'
        for name, value in fields.items()
        if value is not None
    )
    title = fields["object_id" if "object_id" in fields else "cluster_name"]
    return (
        f"<Placemark><name>{_xml_text(title)}</name><styleUrl>#cluster-{fields['cluster']}</styleUrl>"
        f'<ExtendedData><SchemaData schemaUrl="#{layer}">{data}</SchemaData></ExtendedData>'
        f"<MultiGeometry>{_kml_geometry(shape)}</MultiGeometry></Placemark>\n"
    )


def _kml_geometry(shape: Any) -> str:
    def coordinates(part: Any) -> Iterator[str]:
        # Well-known text has the same numbers, and is made far sooner than Python can format them.
        for points in re.findall(r"\(([^()]+)\)", shapely.to_wkt(part, rounding_precision=7)):
            yield f"<coordinates>{points.replace(' ', ',').replace(',,', ' ')}</coordinates>"

    if isinstance(shape, shapely.MultiLineString):
        # Without tessellating, viewers draw a long segment straight through the Earth.
        return "".join(
            f"<LineString><tessellate>1</tessellate>{each}</LineString>" for each in coordinates(shape)
        )
    polygons = (
        "".join(
            f"<{side}BoundaryIs><LinearRing>{ring}</LinearRing></{side}BoundaryIs>"
            for side, ring in zip(chain(["outer"], repeat("inner")), coordinates(polygon), strict=False)
        )
        for polygon in shape.geoms
    )
    return "".join(f"<Polygon>{each}</Polygon>" for each in polygons)


def _xml_text(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text), {"\r": "&#13;"})


def _fields(columns: Columns, row: tuple[Any, ...]) -> dict[str, Any]:
    fields = dict(zip(columns, row, strict=True))
    return fields | {name: iso_time(fields[name]) for name in ("start", "end") if name in fields}


WRITERS = {
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
    ".kml": write_kml,
    ".parquet": write_geoparquet,
}
