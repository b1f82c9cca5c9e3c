"""The result of a clustering as a file."""

import csv
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clustering.formats.writers.layers import Layer
from clustering.formats.writers.result_rows import iso_time
from clustering.formats.writers.spreadsheet_cells import inert_cell

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


class Format(NamedTuple):
    title: str
    extension: str
    media_type: str


FORMATS = {
    "csv": Format("CSV", ".csv", "text/csv; charset=utf-8"),
    "geojson": Format("GeoJSON", ".geojson", "application/geo+json"),
    "gpkg": Format("GeoPackage", ".gpkg", "application/geopackage+sqlite3"),
    "kml": Format("KML", ".kml", "application/vnd.google-earth.kml+xml"),
    "parquet": Format("GeoParquet", ".parquet", "application/vnd.apache.parquet"),
}


def save_layer(path: Path, parts: Iterable[Layer]) -> None:
    """Writes the format that the extension names. The layer comes in one part or more, and one is held at a time."""
    extension, parts = path.suffix.lower(), iter(parts)
    if extension == ".csv":
        with path.open("w", encoding="utf-8", newline="") as out:
            return write_csv(parts, out)
    # Imported here, because GDAL takes a while to load and CSV does not need it.
    from clustering.formats.writers import map_files

    first = next(parts)
    columns, rows, shapes = first.mapped()
    batches = chain([(rows, shapes)], (each.mapped()[1:] for each in parts))
    return map_files.WRITERS[extension](
        path, first.name, columns, ((rows, map_files.within_one_world(shapes)) for rows, shapes in batches)
    )


def write_csv(parts: Iterable[Layer], out: "SupportsWrite[str]") -> None:
    writer = csv.writer(out, lineterminator="\n")
    for number, layer in enumerate(parts):
        if not number:
            writer.writerow(layer.columns)
        decimals = [6 if name in ("lat", "lon") else 3 for name in layer.columns]
        writer.writerows(map(_cell, row, decimals) for row in layer.rows)


def _cell(value: object, decimals: int) -> object:
    match value:
        case str():
            return inert_cell(value)
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.{decimals}f}"
        case datetime():
            return iso_time(value)
    return value
